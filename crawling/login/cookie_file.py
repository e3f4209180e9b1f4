"""Reads cookies.txt, the format in which browser extensions, curl and wget export cookies."""

import time
from collections.abc import Collection
from http.cookiejar import Cookie
from pathlib import Path

from crawlyard.crawling.http.addresses import domain_of

MAX_FILE_BYTES = 5_000_000
_HTTP_ONLY = "#HttpOnly_"
_REMEDY = "export the cookies from the browser in the Netscape format"


def read_cookie_file(path: str) -> str:
    """Return a file's cookie lines. The crawl carries those, so text with a tab is taken for the lines themselves."""
    if "\t" in path:
        return cookie_lines(path)
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            return cookie_lines(file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise ValueError(f"cannot read the file ({error.strerror}); {_REMEDY}") from None


def cookie_lines(text: str) -> str:
    """Return a cookie file's lines without its comments, or raise ValueError."""
    if len(text) > MAX_FILE_BYTES:
        raise ValueError(f"the file is over {MAX_FILE_BYTES:,} bytes; export only the cookies of the site")
    lines = [line.lstrip() for line in text.splitlines()]
    lines = [line for line in lines if line and not line.removeprefix(_HTTP_ONLY).startswith("#")]
    if not lines or not all(map(_cookie, lines)):
        raise ValueError(f"it is not lines of seven fields with tabs between them; {_REMEDY}")
    return "\n".join(lines)


def for_domains(lines: str, domains: Collection[str]) -> str:
    """Keep the lines of these domains' cookies that have not expired."""
    cookies = [(line, cookie) for line in lines.splitlines() if (cookie := _cookie(line))]
    fresh = [(line, cookie) for line, cookie in cookies if not cookie.is_expired(int(time.time()))]
    return "\n".join(line for line, _ in fresh if domain_of(_host(line)) in domains)


def cookies_in(lines: str) -> list[Cookie]:
    return [cookie for line in lines.splitlines() if (cookie := _cookie(line))]


def _host(line: str) -> str:
    return line.removeprefix(_HTTP_ONLY).partition("\t")[0].lstrip(".").lower()


def _cookie(line: str) -> Cookie | None:
    fields = line.removeprefix(_HTTP_ONLY).split("\t")
    if len(fields) == 6:  # an editor has trimmed the tab before an empty value
        fields.append("")
    if len(fields) != 7 or not all(field.isprintable() for field in fields):
        return None
    _, subdomains, path, secure, expiry, name, value = fields
    seconds = expiry.partition(".")[0] or "0"
    if not seconds.removeprefix("-").isdecimal() or len(seconds) > 18:
        return None
    host, is_shared = _host(line), subdomains.upper() == "TRUE"
    if "." not in host:
        host, is_shared = f"{host}.local", False  # the name under which http.cookiejar keeps such a host
    expires = int(seconds) if int(seconds) > 0 else None
    return Cookie(
        version=0, name=name, value=value.encode().decode("latin-1"), port=None, port_specified=False,
        domain=f".{host}" if is_shared else host, domain_specified=is_shared, domain_initial_dot=is_shared,
        path=path, path_specified=True, secure=secure.upper() == "TRUE", expires=expires, discard=expires is None,
        comment=None, comment_url=None, rest={"HttpOnly": ""} if line.startswith(_HTTP_ONLY) else {},
    )  # fmt: skip
