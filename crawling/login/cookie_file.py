"""Reads cookies.txt, the format in which browser extensions, curl and wget export cookies."""

import io
import re
from collections.abc import Collection
from http.cookiejar import Cookie, MozillaCookieJar
from pathlib import Path

from crawlyard.crawling.http.addresses import domain_of

MAX_FILE_BYTES = 5_000_000
_HTTP_ONLY = "#HttpOnly_"
_REMEDY = "Export the cookies from the browser in the Netscape format"
# Real exports have negative and fractional expiry times, and editors trim the tab before an empty value.
_LINE = re.compile(
    r"(?P<prefix>#HttpOnly_|)\.*(?P<host>[^\t]*)\t(?P<subdomains>[^\t]*)\t(?P<path>[^\t]*)\t(?P<secure>[^\t]*)"
    r"\t(?P<expiry>-?\d{1,18}|)(\.[^\t]*)?\t(?P<name>[^\t]*)\t?(?P<value>[^\t]*)"
)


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
    """Returns the lines of a cookie file without its comments. Raises ValueError if the file is not valid."""
    if len(text) > MAX_FILE_BYTES:
        raise ValueError(f"the file is larger than {MAX_FILE_BYTES:,} bytes. Export only the cookies for this site")
    lines = [line.lstrip() for line in text.splitlines()]
    lines = [line for line in lines if line and not line.removeprefix(_HTTP_ONLY).startswith("#")]
    if not lines or not all(_LINE.fullmatch(line) and line.replace("\t", "").isprintable() for line in lines):
        raise ValueError(f"each line must have seven fields, separated by tabs. {_REMEDY}")
    return "\n".join(lines)


def for_domains(lines: str, domains: Collection[str]) -> str:
    """Returns the lines of the unexpired cookies that belong to these domains."""
    found = filter(None, map(_LINE.fullmatch, lines.splitlines()))
    return "\n".join(line[0] for line in found if domain_of(line["host"].lower()) in domains and cookies_in(line[0]))


def cookies_in(lines: str) -> list[Cookie]:
    """Parses cookie lines, and leaves out expired cookies."""
    standard = map(_standard_line, filter(None, map(_LINE.fullmatch, lines.splitlines())))
    jar, file = MozillaCookieJar(), io.StringIO("\n".join(["# Netscape HTTP Cookie File", *standard]))
    # The public `load` takes only a file name, and the cookies must not be written to disk.
    jar._really_load(file, "cookies.txt", ignore_discard=True, ignore_expires=False)  # type: ignore[attr-defined]
    return list(jar)


def _standard_line(line: re.Match[str]) -> str:
    """Rewrites a line in the strict form that MozillaCookieJar requires. That class treats an expiry of 0 as expired."""
    host, subdomains = line["host"].lower(), "FALSE"
    if "." not in host:
        host += ".local"  # http.cookiejar stores a host without a dot under this name
    elif line["subdomains"].upper() == "TRUE":
        host, subdomains = f".{host}", "TRUE"
    expiry = line["expiry"] if int(line["expiry"] or 0) > 0 else ""
    secure, value = line["secure"].upper(), line["value"].encode().decode("latin-1")
    return "\t".join([line["prefix"] + host, subdomains, line["path"], secure, expiry, line["name"], value])
