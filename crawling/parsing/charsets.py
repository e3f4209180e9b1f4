"""Finds a page's charset in the HTML standard's order: BOM, header, meta, then detection."""

import codecs
import re

import chardet
import webencodings
from selectolax.lexbor import LexborHTMLParser

_BOMS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16le"), (codecs.BOM_UTF16_BE, "utf-16be"))
_CHARSET_PARAMETER = re.compile(r"""charset\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s;"'][^\s;]*))""", re.I | re.ASCII)
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([^"']+)""")
_MENTIONS_CHARSET = re.compile(rb"<meta[^<]{0,500}?charset", re.I)
# A page whose declaration could be read as ASCII cannot really be in one of these encodings.
_META_CORRECTIONS = {"utf-16le": "utf-8", "utf-16be": "utf-8", "x-user-defined": "windows-1252"}
# Browsers read these labels as supersets of what Python's codecs of the same name cover.
_WIDER_CODECS = {"gbk": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949", "iso-2022-jp": "iso2022_jp_ext"}
# The encodings that browsers detect, by chardet's names for them. Allowing rarer ones makes guesses worse.
_DETECTABLE = {f"cp{number}": f"windows-{number}" for number in (874, *range(1250, 1259))}
_DETECTABLE |= {f"iso8859-{part}": f"iso-8859-{part}" for part in (2, 5, 6, 7, 8)}
_DETECTABLE |= {"cp866": "ibm866", "koi8-u": "koi8-u", "gb18030": "gbk", "big5hkscs": "big5", "cp949": "euc-kr"}
_DETECTABLE |= {"cp932": "shift_jis", "euc_jis_2004": "euc-jp", "iso2022_jp_2": "iso-2022-jp", "utf-8": "utf-8"}


def decode(body: bytes, content_type: str | None) -> tuple[str, str]:
    """Returns the body's text and its charset's standard name. Bad bytes become U+FFFD."""
    for bom, name in _BOMS:
        if body.startswith(bom):
            return body[len(bom) :].decode(name, "replace"), name
    name = _from_parameter(content_type or "") or _from_document(body) or detect(body)
    if name == "replacement":
        return "\ufffd", name
    codec = codecs.lookup(_WIDER_CODECS[name]) if name in _WIDER_CODECS else webencodings.lookup(name).codec_info
    return codec.decode(body, "replace")[0], name


def _standard_name(label: str) -> str | None:
    encoding = webencodings.lookup(label) if label.isascii() else None
    return str(encoding.name) if encoding else None


def _from_parameter(value: str) -> str | None:
    found = _CHARSET_PARAMETER.search(value)
    return _standard_name(found[1] or found[2] or found[3] or "") if found else None


def _from_document(body: bytes) -> str | None:
    """Finds the charset in a meta tag or the XML declaration. Tags in comments and scripts are ignored."""
    name = _first_declared(body[:1024])
    if not name and len(body) > 1024 and (mention := _MENTIONS_CHARSET.search(body)):
        name = _first_declared(body[: mention.end() + 1024]) or _first_declared(body)
    if not name and (declared := _XML_DECLARATION.match(body[:200])):
        name = _standard_name(declared[1].decode("latin-1"))
    return _META_CORRECTIONS.get(name, name) if name else None


def _first_declared(markup: bytes) -> str | None:
    for meta in LexborHTMLParser(markup.decode("latin-1")).tags("meta"):
        attributes = meta.attributes
        name = _standard_name(attributes.get("charset") or "")
        if not name and (attributes.get("http-equiv") or "").lower() == "content-type":
            name = _from_parameter(attributes.get("content") or "")
        if name:
            return name
    return None


def detect(body: bytes) -> str:
    if body.isascii() and b"\x1b" not in body:
        return "windows-1252"
    text = body.decode("utf-8", "replace")
    # A few invalid bytes among many valid sequences indicate corrupt UTF-8, not another charset.
    bad = text.count("\ufffd")
    if not body.isascii() and len(text) - len(text.encode("ascii", "ignore")) > 5 * bad:
        return "utf-8"
    guess = chardet.detect(_evidence(body), include_encodings=_DETECTABLE, compat_names=False)["encoding"]
    return _DETECTABLE.get(guess or "", "windows-1252")


def _evidence(body: bytes) -> bytes:
    """Returns the parts of a page that show its charset. Kilobytes of markup and scripts would outweigh them."""
    if body.isascii():
        return body[body.index(b"\x1b") :]  # ISO-2022-JP starts with this escape character.
    return b" ".join(run for run in re.split(rb"[<>\n]", body[:1_000_000]) if not run.isascii())
