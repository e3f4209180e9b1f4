"""Parses seeds as people type them, and lists of seeds as people save them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import unquote

import upa_url

from crawlyard.crawling.http.addresses import as_address
from crawlyard.crawling.parsing.charsets import decode
from crawlyard.runtime.errors import UsageError

from .urls import MAX_URL_LENGTH, host_of, normalise, origin_of, resolve, target_of, without_secrets

MAX_LIST_BYTES = 200 * 1024**2
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.I)
_BARE_HOST = re.compile(
    r"(?:localhost|\[[0-9a-f:.]+\]|(?:\d+\.){3}\d+|(?:[\w-]+\.)+(?:[^\W\d_]{2,}|xn--[\w-]+)\.?)$", re.I
)
_FILE_NAME = re.compile(r"[^/]*\.(?:txt|csv|tsv|xlsx?|jsonl?|xml|html?|php|pdf|png|jpe?g)", re.I)
_URL_WORDS = ("", " url", " urls", " address", " page", " link", " path")
_OLD_URL_HEADINGS = [
    side + word for side in ("old", "source", "from", "original", "legacy", "redirect from") for word in _URL_WORDS
]
_URL_HEADINGS = (
    "url", "urls", "address", "seed", "seeds", "loc", "link", "page", "website", "site", "domain", *_OLD_URL_HEADINGS,
)  # fmt: skip
_EXPECTED_HEADINGS = ("expected", "expected url")
# These may head something else, so they count only over a URL or a path, and their column is kept.
_NEW_URL_HEADINGS = [
    side + word for side in ("new", "target", "destination", "to", "redirect to") for word in _URL_WORDS
]
_PADDING = " \t\r\n\ufeff\u200b\u00a0\u202f\u3000"
_QUOTES = ('""', "''", "<>", "\u201c\u201d", "\u2018\u2019")


def parse_seed(text: str, *, from_list: bool = False) -> str:
    """Normalise a seed. With no scheme it is https, or http for an address or a port that suggests a local site."""
    text = _unwrapped(text)
    if re.fullmatch(r"[-+]?\d+([.,]\d+)?", text):
        raise UsageError(f"{_quoted(text)} is a number, not a URL: to limit the depth, write --depth {text}.")
    if _SCHEME.match(text):
        if not text.lower().startswith(("http:", "https:")):
            raise UsageError(f"{_quoted(text)} cannot be crawled: give an http:// or https:// URL.")
        url = normalise(text)
    elif _FILE_NAME.fullmatch(text):
        raise UsageError(f"{_quoted(text)} looks like a file, not a URL: to crawl the URLs in a file, use --seeds.")
    else:
        url = _with_scheme(text.removeprefix("//"), needs_dot=from_list)
    if not url and "@" in text:
        raise UsageError(
            f"The URL for {_quoted(text)} is not valid. In a password, write / as %2F, # as %23 and ? as %3F."
        )
    if not url:
        raise UsageError(f"{_quoted(text)} is not a URL: write it like https://example.com/.")
    if len(url) > MAX_URL_LENGTH:
        raise UsageError(f"{_quoted(text)} is too long: a URL may have {MAX_URL_LENGTH} characters.")
    return url


def password_in(text: str) -> str | None:
    """Return the USER:PASSWORD in a seed's text. The normalised URL does not have it."""
    url = upa_url.URL.parse(_unwrapped(text)) if "@" in text else None
    if url is None or not (url.username or url.password):
        return None
    return f"{unquote(url.username)}:{unquote(url.password)}"


def _unwrapped(text: str) -> str:
    text = text.strip(_PADDING)
    return text[1:-1].strip(_PADDING) if text[:1] + text[-1:] in _QUOTES else text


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


@dataclass
class ListRow:
    url: str
    expected: str | None  # where it should end up
    columns: dict[str, str]  # the row's other cells


@dataclass
class SeedList:
    urls: list[str] = field(default_factory=list)
    rows: list[ListRow] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    passwords: dict[str, str] = field(default_factory=dict)  # the USER:PASSWORD from the URLs, by origin

    def add(self, text: str, *, from_list: bool = False) -> None:
        """Add a seed. If several seeds of one origin have a password, the first counts."""
        self.urls.append(url := parse_seed(text, from_list=from_list))
        if password := password_in(text):
            self.passwords.setdefault(origin_of(url), password)


def read_seed_list(content: bytes, name: str, *, with_columns: bool = False) -> SeedList:
    """Read one URL a line, or a table with a column of URLs. Other rows are reported with their line."""
    if len(content) > MAX_LIST_BYTES:
        raise UsageError(f"{name} is over {MAX_LIST_BYTES // 1024**2} MiB: split it, and use `crawlyard add`.")
    if content.startswith((b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"%PDF")):
        raise UsageError(f"{name} is an .xls, locked or other binary file: save it as .xlsx with no password, or CSV.")
    rows = _sheet_of_urls(content, name) if content.startswith(b"PK\x03\x04") else _rows(_text(content))
    column, first_row = _url_column(rows, name)
    found = SeedList()
    for line, cells in rows[first_row:]:
        # A row of one cell is a bare URL or a stray note, whatever the table around it.
        cell = cells[column] if column < len(cells) else cells[0]
        try:
            found.add(cell, from_list=True)
            if not unicodedata.is_normalized("NFC", cell):
                found.problems.append(
                    f"{name}, line {line}: {_quoted(cell)} has a separate accent; it is requested as written."
                )
            if with_columns:
                found.rows.append(_list_row(found.urls[-1], cells, column, rows[first_row - 1][1] if first_row else []))
        except UsageError:
            found.problems.append(f"{name}, line {line}: {_quoted(cell)} is not an http(s) URL; skipped.")
    found.problems[:0] = [
        f"{name}, line {line}: {_quoted(cells[0])} is not an http(s) URL; skipped."
        for line, cells in rows[: max(first_row - 1, 0)]
    ]
    found.urls = list(dict.fromkeys(found.urls))
    return found


def _quoted(text: str) -> str:
    """Quote the start of a seed for a message. A mistyped URL may have a password anywhere before its last @."""
    return repr(without_secrets(re.sub(r"^(\w+:/+)?[^:@]*:.*@", r"\1", text[:MAX_URL_LENGTH], flags=re.S))[:100])


def _sheet_of_urls(content: bytes, name: str) -> list[tuple[int, list[str]]]:
    """Return the rows of the workbook's one sheet that has URLs."""
    from .workbooks import read_sheets  # openpyxl is slow to import

    sheets = {
        title: [
            (number, stripped) for number, cells in rows if any(stripped := [cell.strip(_PADDING) for cell in cells])
        ]
        for title, rows in read_sheets(content, name).items()
    }
    titles = [
        title for title, rows in sheets.items() if any(_is_url(cell) for _, cells in rows[:1000] for cell in cells)
    ]
    if len(titles) > 1:
        raise UsageError(f"{name} has URLs on the sheets {titles[0]!r} and {titles[1]!r}: hide or remove all but one.")
    return sheets[titles[0]] if titles else next(iter(sheets.values()), [])


def _plain(heading: str) -> str:
    """Spell `Old_URL`, `old-url:` and `Old URL (live)` alike."""
    return " ".join(re.split(r"(?:\([^()]*\)|[\W_])+", heading.lower())).strip()


def _list_row(url: str, cells: list[str], column: int, headings: list[str]) -> ListRow:
    row = ListRow(url, None, {})
    for index, cell in enumerate(cells if column < len(cells) else []):
        heading = headings[index] if index < len(headings) else ""
        if _plain(heading) in _EXPECTED_HEADINGS and index != column:
            row.expected = _expectation(url, cell) or row.expected
        elif index != column and (cell or heading):
            if _plain(heading) in _NEW_URL_HEADINGS and (cell.startswith("/") or _is_url(cell)):
                row.expected = row.expected or _expectation(url, cell)
            row.columns[heading if heading and heading not in row.columns else f"column_{index + 1}"] = cell
    return row


def _expectation(url: str, cell: str) -> str | None:
    """Parse where a URL should end up. A path stays a path, because it may end up on any host."""
    if cell.startswith("/") and not cell.startswith("//"):
        return target_of(resolve(url, cell) or url)
    return parse_seed(cell, from_list=True) if _is_url(cell) else cell or None


def _text(content: bytes) -> str:
    start = content[:200]
    if start.count(0) > len(start) / 4 and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = content.decode("utf-16le" if start[1::2].count(0) > start[::2].count(0) else "utf-16be", "replace")
    else:
        text = decode(content, None)[0]
    return text.replace("\x00", "").replace("\x1a", "").replace("\r\n", "\n").replace("\r", "\n")


def _rows(text: str) -> list[tuple[int, list[str]]]:
    lines = text.split("\n")
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0], re.I):
        lines[0] = ""
    lines = ["" if line.lstrip(_PADDING).startswith("# ") or line.startswith("#http") else line for line in lines]
    separator = declared[1] if declared else _separator([line for line in lines if line.strip(_PADDING)][:200])
    rows = [(number, [line]) for number, line in enumerate(lines, 1)]
    if separator:
        reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            rows = [(reader.line_num, cells) for cells in reader]
        except csv.Error:  # a stray quote must not swallow the rows after it
            rows = [(number, line.split(separator)) for number, line in enumerate(lines, 1)]
    rows = [(number, [cell.strip(_PADDING) for cell in cells]) for number, cells in rows]
    return [(number, cells) for number, cells in rows if any(cells)]


def _separator(lines: list[str]) -> str | None:
    """Guess the column separator. URLs hold commas too, so it must be in most lines, and regular or outside URLs."""
    best, best_count = None, 0
    for separator in "\t;,|":
        holding = [line for line in lines if separator in line]
        counts = Counter(re.sub(r'"[^"]*"', "", line).count(separator) for line in holding)
        counts.pop(0, None)
        if not counts or 2 * counts.total() < len(lines):
            continue
        is_outside_urls = any(
            not _is_url(line) or re.search(rf"\s|[{separator}](?:https?:|$)|\"", line.strip(" ")) for line in holding
        )
        is_regular = len(counts) == 1 and len(holding) == len(lines) > 1 and not all("?" in line for line in lines)
        if (is_outside_urls or is_regular) and (count := max(counts.values())) > best_count:
            best, best_count = separator, count
    return best


def _is_url(cell: str) -> bool:
    try:
        return bool(parse_seed(cell, from_list=True))
    except UsageError:
        return False


def _refuse_old_paths(rows: list[tuple[int, list[str]]], name: str) -> None:
    """Refuse a sheet whose old addresses have no host, or else its new ones would be crawled in their place."""
    for row, (_, cells) in enumerate(rows[:10]):
        if any(_plain(cell) in _URL_HEADINGS and _plain(cell) not in _OLD_URL_HEADINGS for cell in cells):
            return
        for column in (index for index, cell in enumerate(cells) if _plain(cell) in _OLD_URL_HEADINGS):
            below = [each[column] for _, each in rows[row + 1 :] if column < len(each)]
            if any(cell.startswith("/") for cell in below) and not any(map(_is_url, below)):
                raise UsageError(f"In {name}, {cells[column]!r} holds paths: put https:// and the host before each.")


def _url_column(rows: list[tuple[int, list[str]]], name: str) -> tuple[int, int]:
    """Find the column of URLs, and the index of the first row below any heading."""
    sample = rows[:1000]
    _refuse_old_paths(sample, name)
    places = [
        (row, column) for row, (_, cells) in enumerate(sample) for column, cell in enumerate(cells) if _is_url(cell)
    ]
    if not places:
        return 0, 0
    counts = Counter(column for _, column in places)
    for row, (_, cells) in enumerate(sample[: places[0][0]]):
        headings = list(map(_plain, cells))
        for heading in _URL_HEADINGS:
            if heading in headings and counts[headings.index(heading)]:
                return headings.index(heading), row + 1
        expected = {
            index for index, heading in enumerate(headings) if heading in (*_EXPECTED_HEADINGS, *_NEW_URL_HEADINGS)
        }
        if expected and len(others := counts.keys() - expected) == 1:
            return others.pop(), row + 1
    full = Counter(column for row, column in places if "://" in sample[row][1][column]) or counts
    columns = sorted(column for column, count in full.items() if 2 * count > max(full.values()))
    if len(columns) > 1:
        numbers = " and ".join(str(column + 1) for column in columns)
        raise UsageError(f"{name} has URLs in columns {numbers}: head the one to crawl with `url`.")
    above = places[0][0] - 1
    has_heading = above >= 0 and len(sample[above][1]) == len(sample[above + 1][1]) > 1
    return columns[0], above + 1 if has_heading else 0
