"""Resolves URLs as a browser does (WHATWG). Functions that take a `url` expect a normalized one."""

import re
from functools import lru_cache
from urllib.parse import quote, quote_from_bytes, unquote_to_bytes

import upa_url
import webencodings

MAX_URL_LENGTH = 8192

# Only names that never select a page. `sid`, `sessionid` and `utm_zone`, for example, do on some sites.
TRACKING_PARAMETERS = (
    "utm_source", "utm_medium", "utm_campaign", "utm_term", "utm_content", "utm_id", "utm_source_platform",
    "utm_creative_format", "utm_marketing_tactic",
    "gclid", "gclsrc", "gbraid", "wbraid", "dclid", "fbclid", "msclkid", "yclid", "twclid", "ttclid",
    "igshid", "srsltid", "mc_cid", "mc_eid", "mkt_tok", "_ga", "_gl", "_hsenc", "_hsmi",
    "phpsessid", "jsessionid", "aspsessionid*", "cftoken", "oscsid", "zenid",
)  # fmt: skip
# Matches a secret in a URL, even if that URL is itself a parameter's value. Group 1 is the text before the secret.
# Postgres also runs this pattern.
SECRET_IN_URL = (
    r"((?:[?&;#]|%3F|%26)(?:[\w.-]{0,40}(?:token|key|secret|passw(?:or)?d|pwd|sig(?:nature)?|nonce|auth|credential|jwt|otp"
    r"|ticket|hmac|csrf|xsrf|sess(?:ion)?[_-]?id)|sid|(?:auth_?)?code(?=(?:=|%3D)[\w.%-]{16}))(?:=|%3D))[^&;#\s\"<>]+"
)
_SECRET_IN_URL = re.compile(SECRET_IN_URL, re.I)
_PASSWORD_IN_URL = re.compile(r"(://[^:/@\s]*:)[^/@\s]+(?=@)")
_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_QUERIES_IN_UTF8 = {"utf-8", "utf-16le", "utf-16be", "replacement"}


def resolve(base: str, reference: str, charset: str = "utf-8") -> str | None:
    """Resolves a reference to an HTTP URL without a fragment or password. Returns None if that is not possible."""
    if charset not in _QUERIES_IN_UTF8 and not reference.isascii():
        reference = _encode_query(reference, charset)
    try:
        parsed = upa_url.URL.parse(reference, base)
    except TypeError:  # a lone surrogate
        return None
    url: str = parsed.href.partition("#")[0] if parsed else ""
    if not url.startswith(("http://", "https://")):
        return None
    if "@" in url:
        scheme, _, authority, rest = url.split("/", 3)
        url = f"{scheme}//{authority.rpartition('@')[2]}/{rest}"
    return url


def resolve_with_fragment(base: str, reference: str) -> str | None:
    """Resolves a reference and keeps its fragment, for a link that a person will follow."""
    url, fragment = resolve(base, reference), reference.strip().partition("#")[2]
    return f"{url}#{fragment}" if url and fragment else url


def normalise(text: str) -> str | None:
    return resolve("about:blank", text)


def standard_url(url: str) -> str:
    """Returns the spelling that all equivalent URLs share, for comparing them. The SQL function `standard_url` agrees.

    As in RFC 3986, escapes are in upper case, and letters, digits and `-._~` are not escaped.
    """
    return _ESCAPE.sub(lambda found: _standard_escape(found[0]), url) if "%" in url else url


@lru_cache(maxsize=512)
def _standard_escape(escape: str) -> str:
    return quote(unquote_to_bytes(escape), safe="")


def _encode_query(reference: str, charset: str) -> str:
    codec = webencodings.lookup(charset).codec_info

    def escape(run: re.Match[str]) -> str:
        encoded = codec.encode(run[0], "xmlcharrefreplace")[0]
        return quote_from_bytes(encoded, safe="!$()*+,/:=?@[\\]^`{|}%")

    path, mark, query = reference.partition("#")[0].partition("?")
    return path + mark + _NON_ASCII.sub(escape, query)


def origin_of(url: str) -> str:
    return url[: url.index("/", 8)]


def host_of(url: str) -> str:
    """Returns the host, without a port."""
    authority = url.split("/", 3)[2]
    return authority[: authority.index("]") + 1] if authority[0] == "[" else authority.partition(":")[0]


def host_without_www(url: str) -> str:
    return host_of(url).removeprefix("www.")


def target_of(url: str) -> str:
    """Returns the request target: the path and the query."""
    return url[url.index("/", 8) :]


def folder_of(url: str) -> str:
    return url[: url.partition("?")[0].rindex("/") + 1]


def without_secrets(text: str) -> str:
    """Masks passwords, and parameters that are named like secrets, in a URL or in text that contains URLs."""
    return _SECRET_IN_URL.sub(r"\1***", _PASSWORD_IN_URL.sub(r"\1***", text) if "@" in text else text)


def strip_parameters(url: str, names: tuple[str, ...]) -> str:
    """Removes the named parameters (`*` is a wildcard), and leaves the rest of the URL unchanged."""
    if not names or ("?" not in url and ";" not in url):
        return url
    if "cftoken" in names and "cftoken=" in url.lower():  # a ColdFusion session; `cfid` alone may be any id
        names = (*names, "cfid")
    is_unwanted = _parameter_matcher(names).fullmatch
    path, mark, query = url.partition("?")
    if ";" in path:
        origin, target = origin_of(path), target_of(path)
        target = re.sub(r";([^;/]*)", lambda found: "" if is_unwanted(found[1]) else found[0], target)
        path = normalise(origin + target) or path  # `/..;sid=1` has just become a dot segment
    parts = query.split("&")
    kept = [part for part in parts if not is_unwanted(part)]
    return path + mark + "&".join(kept) if kept == parts or any(kept) else path


def _wildcard_pattern(name: str) -> str:
    """Converts a name with wildcards to a regular expression. Atomic groups prevent backtracking."""
    first, *rest = map(re.escape, name.split("*"))
    return first + "".join(f"(?>[^=]*?{piece})" for piece in rest[:-1]) + "".join(f"[^=]*{last}" for last in rest[-1:])


@lru_cache(maxsize=64)
def _parameter_matcher(names: tuple[str, ...]) -> re.Pattern[str]:
    choices = "|".join(map(_wildcard_pattern, names))
    return re.compile(f"(?:{choices})(?:=.*)?", re.IGNORECASE)
