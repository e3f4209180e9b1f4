"""Parses start URLs as users type them."""

import re
from urllib.parse import unquote

import upa_url

from crawlyard.crawling.http.addresses import as_address
from crawlyard.runtime.errors import UsageError

from .urls import MAX_URL_LENGTH, host_of, normalise, without_secrets

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.I)
_BARE_HOST = re.compile(
    r"(?:localhost|\[[0-9a-f:.]+\]|(?:\d+\.){3}\d+|(?:[\w-]+\.)+(?:[^\W\d_]{2,}|xn--[\w-]+)\.?)$", re.I
)
_FILE_NAME = re.compile(r"[^/]*\.(?:txt|csv|tsv|xlsx?|jsonl?|xml|html?|php|pdf|png|jpe?g)", re.I)
PADDING = " \t\r\n\ufeff\u200b\u00a0\u202f\u3000"
_QUOTES = ('""', "''", "<>", "\u201c\u201d", "\u2018\u2019")
_SEPARATOR = re.compile(r"(\s(?:-+>|=>|→)\s+|[\s,;|]+)")
_HOST_ONLY = re.compile(r"(?:https?://)?[\w.-]+(?::\d+)?/?", re.I)
_WORD = re.compile(r"[\w-]+(?::\d+)?")
_ENDS_IN_URL_PARAMETER = re.compile(r"=https?(?::|%3A)[^&=]*$", re.I)
_DOCUMENT = re.compile(r"[^/]*\.(?:html?|php|docx?|pptx?|aspx?|jsp|gif|svg|webp|zip|js|css)", re.I)


def parse_seed(text: str, *, from_list: bool = False) -> str:
    """Normalizes a start URL. The default scheme is https, or http if the host or port suggests a local site."""
    text = _unwrapped(text)
    if re.fullmatch(r"[-+]?\d+([.,]\d+)?", text):
        raise UsageError(f"{quoted(text)} is a number, not a URL. To limit the depth, use --depth {text}.")
    if _SCHEME.match(text):
        if not text.lower().startswith(("http:", "https:")):
            raise UsageError(f"{quoted(text)} cannot be crawled. Use an http:// or https:// URL.")
        url = normalise(text)
    elif _FILE_NAME.fullmatch(text):
        raise UsageError(f"{quoted(text)} looks like a file, not a URL. To crawl the URLs in a file, use --seeds.")
    else:
        url = _with_scheme(text.removeprefix("//"), needs_dot=from_list)
    if not url and "@" in text:
        remedy = "In a password, write / as %2F, # as %23 and ? as %3F"
        raise UsageError(f"The URL for {quoted(text)} is not valid. {remedy}.")
    if not url:
        raise UsageError(f"{quoted(text)} is not a URL. Use a URL such as https://example.com/.")
    if len(url) > MAX_URL_LENGTH:
        raise UsageError(f"{quoted(text)} is too long. A URL can have at most {MAX_URL_LENGTH:,} characters.")
    return url


def parse_base_url(text: str) -> str:
    """Normalizes the value of --base-url as the URL of a folder."""
    try:
        return parse_seed(text).partition("?")[0].removesuffix("/") + "/"
    except UsageError:
        message = f"--base-url must be a URL such as https://example.com/, not {quoted(text)}."
        raise UsageError(message, "base_url") from None


def password_in(text: str) -> str | None:
    """Returns the USER:PASSWORD in a start URL as it was typed. Normalizing the URL removes it."""
    url = upa_url.URL.parse(_unwrapped(text)) if "@" in text else None
    if url is None or not (url.username or url.password):
        return None
    return f"{unquote(url.username)}:{unquote(url.password)}"


def is_url(text: str) -> bool:
    """Checks whether a cell of a list is a URL, with or without a scheme."""
    if not re.search(r"[.:]|localhost", text, re.I):  # Most other cells end here, which is faster than an exception.
        return False
    try:
        return bool(parse_seed(text, from_list=True))
    except UsageError:
        return False


def is_path(text: str) -> bool:
    """Checks whether a text is a path from the root of a site, such as /about."""
    return text.startswith("/") and not text.startswith("//")


def split_urls(text: str) -> list[str]:
    """Splits text into URLs at line breaks and tabs, and at the spaces, commas, semicolons and pipes between two URLs.

    A separator that is not followed by another URL is part of the URL, as in /wiki/Paris,_Texas.
    """
    urls = []
    for line in re.split(r"[\n\t]", text):
        current, *rest = _SEPARATOR.split(line.strip(PADDING + ",;|"))
        for separator, following in zip(rest[::2], rest[1::2], strict=True):
            if len(current) > MAX_URL_LENGTH or _separates_urls(current, separator, following):
                urls.append(current)
                current = following
            else:
                current += separator + following
        urls.append(current)
    return list(filter(None, urls))


def _separates_urls(before: str, separator: str, after: str) -> bool:
    """Checks whether `before` is a complete URL and `after` starts another one."""
    has_space = bool(separator.strip(",;|"))
    if after.lstrip("\"'<").lower().startswith(("http://", "https://")):
        is_complete = is_url(before) or is_path(before) or bool(_WORD.fullmatch(before))
        return is_complete and (has_space or not _ENDS_IN_URL_PARAMETER.search(before))
    if is_path(after):
        return has_space and (is_url(before) or is_path(before))
    if "," in separator and _WORD.fullmatch(before) and _WORD.fullmatch(after):  # hosts with no dot: web1,web2
        return True
    if _DOCUMENT.fullmatch(after) or not (is_url(after) and is_url(before)):
        return False
    if has_space or _HOST_ONLY.fullmatch(before):
        return True
    # A path or query can list domains, as in https://example.com/compare/a.com,b.com.
    return "?" not in before and ("://" not in before or "/" in after or after.startswith("www."))


def quoted(text: str) -> str:
    """Quotes a start URL for a message, without secrets. In a mistyped URL, a password may be anywhere before the last @."""
    text = re.sub(r"^(\w+:/+)?[^:@]*:.*@", r"\1", text[:MAX_URL_LENGTH], flags=re.S)
    text = re.sub(r"^(\w+://[^:/\[]*:)(?!\d*(?:/|$)).*", r"\1***", text)  # a URL that was truncated in its password
    return repr(without_secrets(text)[:100])


def _unwrapped(text: str) -> str:
    text = text.strip(PADDING)
    return text[1:-1].strip(PADDING) if text[:1] + text[-1:] in _QUOTES else text


def _with_scheme(text: str, *, needs_dot: bool) -> str | None:
    authority = re.split(r"[/?#]", text, maxsplit=1)[0]
    name = re.sub(r":\d+$", "", authority)
    if not (_BARE_HOST.match(name) or (not needs_dot and re.fullmatch(r"[a-z][\w-]*", name, re.I))):
        return None
    if not (url := normalise(f"https://{text}")):
        return None
    host, port = host_of(url), authority[len(name) + 1 :]
    is_local = port not in ("443", "8443") if port else "." not in host or as_address(host) is not None
    return normalise(f"http://{text}") if is_local else url
