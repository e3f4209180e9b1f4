"""Reads cookies.txt, the format in which browser extensions, curl and wget export cookies."""

import io
import re
from collections.abc import Collection
from http.cookiejar import Cookie, MozillaCookieJar
from pathlib import Path

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.urls import host_of, normalise
from crawlyard.runtime.errors import UsageError

MAX_FILE_BYTES = 5_000_000
_HTTP_ONLY = "#HttpOnly_"
_REMEDY = "Export the cookies from the browser in the Netscape format, as UTF-8 text"
# Real exports have negative and fractional expiry times, and editors trim the tab before an empty value.
_LINE = re.compile(
    r"(?P<prefix>#HttpOnly_|)(?P<dot>\.*)[^\t]*\t(?P<subdomains>[^\t]*)\t(?P<path>[^\t]*)\t(?P<secure>[^\t]*)"
    r"\t(?P<expiry>-?\d{1,18}|)(\.[^\t]*)?\t(?P<name>[^\t]*)\t?(?P<value>[^\t]*)\t*"
)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# Some exporters, and copying from a terminal, turn the tabs into spaces.
_SPACED_LINE = re.compile(r"(\S+) +(TRUE|FALSE) +(\S+) +(TRUE|FALSE) +(\S+) +(\S+) *([^\t]*)", re.I)


def read_cookie_file(path: str) -> str:
    """Returns the cookie lines of a file. A `path` that contains a tab is treated as the lines themselves."""
    if "\t" in path:
        return cookie_lines(path)
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            return cookie_lines(file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise ValueError(f"the file cannot be read ({error.strerror}). {_REMEDY}") from None


def cookie_lines(text: str) -> str:
    """Returns the lines of a cookie file without its comments. Raises ValueError if it is not a cookie file."""
    if len(text) > MAX_FILE_BYTES:
        raise ValueError(f"the file is larger than {MAX_FILE_BYTES:,} bytes. Export only the cookies for this site")
    lines = [line.lstrip() for line in re.split(r"[\r\n]", text)]
    lines = [line for line in lines if line and not line.removeprefix(_HTTP_ONLY).startswith("#")]
    lines = ["\t".join(spaced.groups()) if (spaced := _SPACED_LINE.fullmatch(line)) else line for line in lines]
    if not any(map(_parse, lines)):
        raise ValueError(f"it has no cookie, which is a line of seven fields that are separated by tabs. {_REMEDY}")
    return "\n".join(lines)


def for_domains(lines: str, domains: Collection[str]) -> str:
    """Returns the lines of the unexpired cookies that belong to these domains. Only their lines must be valid."""
    own = [line for line in lines.split("\n") if (host := _host(line)) and domain_of(host) in domains]
    if invalid := next((line for line in own if not _parse(line)), None):
        cause = f"A line for {_host(invalid)} in --cookie-file is not valid"
        rule = "It must have seven printable fields that are separated by tabs, with a Unix time in the fifth"
        raise UsageError(f"{cause}. {rule}. Remove that line, or export the cookies again.", "cookie_file")
    return "\n".join(filter(cookies_in, own))


def cookies_in(lines: str) -> list[Cookie]:
    """Parses cookie lines, and leaves out expired cookies."""
    standard = map(_standard_line, filter(None, map(_parse, lines.split("\n"))))
    jar, file = MozillaCookieJar(), io.StringIO("\n".join(["# Netscape HTTP Cookie File", *standard]))
    # The public `load` takes only a file name, and the cookies must not be written to disk.
    jar._really_load(file, "cookies.txt", ignore_discard=True, ignore_expires=False)  # type: ignore[attr-defined]
    return list(jar)


def _parse(line: str) -> re.Match[str] | None:
    return None if _CONTROL_CHARACTER.search(line) else _LINE.fullmatch(line)


def _host(line: str) -> str:
    """Returns a line's host as URLs spell it, or "" if it has none. wget adds a port, which browsers ignore."""
    host = re.split(r"\s", line.removeprefix(_HTTP_ONLY).lstrip("."), maxsplit=1)[0]
    url = normalise(f"http://{host}/") or normalise(f"http://[{host}]/")  # curl writes IPv6 without brackets
    return host_of(url) if url else ""


def _standard_line(line: re.Match[str]) -> str:
    """Rewrites a line in the strict form that MozillaCookieJar requires. That class treats an expiry of 0 as expired."""
    host, subdomains = _host(line[0]), "FALSE"
    if "." not in host:
        host += ".local"  # http.cookiejar stores a host without a dot under this name
    elif line["dot"] or line["subdomains"].upper() == "TRUE":  # some exporters set only one of the two
        host, subdomains = f".{host}", "TRUE"
    expiry = line["expiry"] if int(line["expiry"] or 0) > 0 else ""
    name, value = (line[field].encode().decode("latin-1") for field in ("name", "value"))
    return "\t".join([line["prefix"] + host, subdomains, line["path"], line["secure"].upper(), expiry, name, value])
