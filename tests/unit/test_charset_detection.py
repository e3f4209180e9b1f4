"""Detecting the charset of a page that declares none."""

import pytest

from crawlyard.crawling.parsing.charsets import decode

JAPANESE = "フェリーは毎朝七時に港を出発します。切符は窓口でお求めください。"


@pytest.mark.parametrize(
    ("text", "codec", "name"),
    [
        ("Die Fähre fährt täglich – außer an Feiertagen.", "cp1252", "windows-1252"),
        ("Prom odpływa z przystani każdego ranka o siódmej, również w święta.", "cp1250", "windows-1250"),
        ("Паром отходит от причала каждое утро в семь часов.", "koi8-r", "koi8-u"),
        ("渡轮每天早上七点从码头出发，请在售票处购买船票。", "gbk", "gbk"),
        ("여객선은 매일 아침 일곱 시에 항구를 출발합니다.", "euc-kr", "euc-kr"),
        (JAPANESE, "cp932", "shift_jis"),
        (JAPANESE, "euc-jp", "euc-jp"),
        (JAPANESE, "iso-2022-jp", "iso-2022-jp"),
        ("Caf\ufffd au lait, s’il vous pla\ufffdt", "utf-8", "utf-8"),
    ],
)
def test_one_sentence_after_a_long_script_is_enough(text, codec, name):
    page = f"<script>{'var count = items.length; ' * 10_000}</script><p>{text}</p>"
    found, charset = decode(page.encode(codec), "text/html")
    assert (found[-len(text) - 4 : -4], charset) == (text, name)
