"""Reads the ISO 4217 code of the currency that a text names with a code, a sign or a word."""

import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from babel.numbers import list_currencies

from .amounts import UNMISTAKABLE_CODES
from .languages import local_currency

MAX_LENGTH = 2000
_CODES = frozenset(list_currencies()) - {"XXX", "XTS"}  # These two mean "no currency" and "for testing".
_DOLLARS = "USD AUD BBD BMD BND BSD BZD CAD FJD GYD HKD JMD KYD LRD NAD NZD SBD SGD SRD TTD TWD XCD"
_PESOS = "ARS CLP COP CUP DOP MXN UYU"
# The currencies that each sign or word may mean. XXX means none, since Ft is also feet, and TL a teaspoon in German.
_SIGNS = {
    "$": f"{_DOLLARS} {_PESOS}", "£": "GBP EGP FKP GIP LBP SHP SSP SYP", "¥": "JPY CNY", "元": "CNY TWD HKD MOP",
    "₨": "INR PKR LKR NPR MUR SCR", "€": "EUR", "₹": "INR", "₽": "RUB", "₩": "KRW", "원": "KRW", "円": "JPY",
    "₺": "TRY", "₪": "ILS", "₫": "VND", "₴": "UAH", "₦": "NGN", "₱": "PHP", "฿": "THB", "₸": "KZT", "₾": "GEL",
    "₼": "AZN", "₡": "CRC", "₲": "PYG", "₵": "GHS", "₭": "LAK", "₮": "MNT", "֏": "AMD", "৳": "BDT",
}  # fmt: skip
_WORDS = {
    "euro": "EUR", "euros": "EUR", "dollar": _DOLLARS, "dollars": _DOLLARS, "kr": "SEK NOK DKK ISK", "zł": "PLN",
    "zl": "PLN", "Kč": "CZK", "Ft": "HUF XXX", "lei": "RON MDL", "Rs": _SIGNS["₨"], "Rp": "IDR", "RM": "MYR", "TL": "TRY XXX",
    "Fr": "CHF XAF XOF XPF", "R": "ZAR BRL", "KD": "KWD", "лв": "BGN", "руб": "RUB BYN", "грн": "UAH", "đ": "VND",
}  # fmt: skip
_WORDS |= {word.capitalize(): codes for word, codes in _WORDS.items() if word.islower()}
# The letters before a sign, as in US$ or CN¥.
_PREFIXED = {
    "US$": "USD", "U$": "USD", "A$": "AUD", "AU$": "AUD", "C$": "CAD NIO", "CA$": "CAD", "CDN$": "CAD", "NZ$": "NZD",
    "HK$": "HKD", "S$": "SGD", "SG$": "SGD", "NT$": "TWD", "R$": "BRL", "MX$": "MXN", "AR$": "ARS", "RD$": "DOP",
    "EC$": "XCD", "TT$": "TTD", "J$": "JMD", "N$": "NAD", "CN¥": "CNY", "JP¥": "JPY", "E£": "EGP",
}  # fmt: skip
# These signs mean their best-known currency, except in a country that uses them for its own.
_USUAL = {"£": "GBP", "C$": "CAD"}
_WIDE_SIGNS = str.maketrans("＄￥￡￦", "$¥£₩")

_LETTER = r"[^\W\d]"
_AMOUNT = r"\d[\d.,'’ ]*"
# "Vitamin C $10" has no prefix, so a single letter may be set apart from its sign only at the start of the text.
_MENTION = re.compile(
    rf"(?P<prefixed>(?<![A-Za-z])(?:(?:US|AU|CA|CDN|NZ|HK|SG|MX|NT|^[CRS]) \$|[A-Z]{{1,3}}[$£¥]))"
    rf"|(?P<sign>(?<![美欧歐日港韩韓澳加])元|[{''.join(_SIGNS).replace('元', '')}])"
    rf"|(?<![A-Za-z])(?P<code>{UNMISTAKABLE_CODES})(?![A-Za-z])"
    rf"|(?<!{_LETTER})(?P<word>{'|'.join(_WORDS)}|eur|usd|gbp|chf)(?!{_LETTER})"
)
_AMOUNT_BEFORE = re.compile(r"\d(?:[.,:][-–]+)? ?$")
_AMOUNT_AFTER = re.compile(rf"[.:]? ?[-−–]?\d[\d.,]*+(?:[A-Z]{{3}}|(?!{_LETTER}))")
_WORD_AFTER_SIGN = re.compile(rf" ?(?:{_AMOUNT})?([A-Za-z]{{1,3}})(?![A-Za-z])")
_SAME_AMOUNT = re.compile(rf"\.? ?(?:{_AMOUNT})?\(?")


class _Mention(NamedTuple):
    """A code, a sign or a word in a text, and the currencies that it may mean."""

    start: int
    end: int
    codes: frozenset[str]
    usual: str | None = None


def has_currency(text: str) -> bool:
    """Checks whether a text names a currency, even if it is unclear which one."""
    return bool(_mentions(text[:MAX_LENGTH]))


def read_currency(text: str, language: str | None = None, declared: Set[str] = frozenset()) -> str | None:
    """Returns the code of the only currency in a text. The page's language may decide what a sign such as $ means.

    `declared` are the currencies in the page's structured data. The language decides nothing if they contradict it.
    """
    if len(text) > MAX_LENGTH:
        return None
    codes = {_code_of(mention, language, declared) for mention in _mentions(text)}
    return codes.pop() if len(codes) == 1 else None


def _code_of(mention: _Mention, language: str | None, declared: Set[str]) -> str | None:
    if len(mention.codes) <= 1:
        return next(iter(mention.codes & _CODES), None)
    code = local_currency(language, mention.codes & _CODES) or mention.usual
    return None if (declared & mention.codes) - {code} else code


def _mentions(text: str) -> list[_Mention]:
    """Lists the currencies in a text. A sign and a code around one amount, as in "$19.99 CAD", count as one."""
    if text in _CODES or (text.islower() and text.upper() in _CODES and re.fullmatch(UNMISTAKABLE_CODES, text.upper())):
        return [_Mention(0, len(text), frozenset({text.upper()}))]
    text = text.translate(_WIDE_SIGNS)
    mentions: list[_Mention] = []
    for mention in _each_mention(text):
        if mentions and _belong_together(mentions[-1], mention, text):
            first = mentions.pop()
            mention = _Mention(first.start, mention.end, first.codes & mention.codes)
        mentions.append(mention)
    return mentions


def _each_mention(text: str) -> Iterator[_Mention]:
    for found in _MENTION.finditer(text):
        name = found[0].replace(" ", "")
        if found["prefixed"]:  # The letters may be a code, as in CAD$. Others leave the currency unknown.
            codes = name[:-1] if name[:-1] in _CODES else _PREFIXED.get(name, "")
        else:
            codes = _SIGNS.get(name) or _WORDS.get(name) or name.upper()
        # Letters such as "AMD" or "Ft" have other meanings, so they count only beside an amount or a sign.
        if found["prefixed"] or found["sign"] or _is_money(found):
            is_unknown = found["sign"] and " " in codes and _has_unknown_qualifier(found)
            yield _Mention(*found.span(), frozenset(() if is_unknown else codes.split()), _USUAL.get(name))


def _has_unknown_qualifier(sign: re.Match[str]) -> bool:
    """Checks for letters that may say which currency a sign means, as in "5 $ US", "Mex$ 5" or "$5 cad"."""
    before, after = sign.string[: sign.start()], sign.string[sign.end() :]
    if (word := _WORD_AFTER_SIGN.match(after)) and not re.fullmatch(f"{UNMISTAKABLE_CODES}|eur|usd|gbp|chf", word[1]):
        return word.start(1) == 0 or word[1].upper() in _CODES or f"{word[1]}$" in _PREFIXED
    return bool(re.search(r"(?<![A-Za-z])[A-Za-z]{1,3}$", before[-4:]))


def _is_money(found: re.Match[str]) -> bool:
    text, (start, end) = found.string, found.span()
    if text.rstrip(".") == found[0] or (found["code"] and any(sign in text for sign in _SIGNS)):
        return True
    return bool(_AMOUNT_BEFORE.search(text, max(start - 6, 0), start) or _AMOUNT_AFTER.match(text, end))


def _belong_together(first: _Mention, second: _Mention, text: str) -> bool:
    if not _SAME_AMOUNT.fullmatch(text, first.end, second.start):
        return False
    has_own_amount = any(map(str.isdecimal, text[first.start : second.start])) and _AMOUNT_AFTER.match(text, second.end)
    is_after_amount = _AMOUNT_BEFORE.search(text, max(first.start - 6, 0), first.start)
    return not has_own_amount and not (is_after_amount and any(map(str.isdecimal, text[first.end : second.start])))
