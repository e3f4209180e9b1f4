"""Tells a table from a plain list of URLs, and finds the table's delimiter.

URLs can contain commas, semicolons and pipes, so a CSV sniffer on its own would cut a plain list into columns. The
sniffer may therefore choose only among the characters that also appear outside a URL.
"""

import csv
import re
from contextlib import suppress

from crawlyard.crawling.policy.typed_urls import is_path, is_url, split_urls
from crawlyard.runtime.errors import UsageError

from .headings import role_of
from .options import ListOptions

# A tie goes to the earlier one, because cells often contain commas and rarely contain tabs.
DELIMITERS = "\t;,|"
_ANY_DELIMITER = re.compile(f"[{DELIMITERS}]")


def find_delimiter(lines: list[str], name: str, options: ListOptions) -> str | None:
    """Returns the delimiter of a table, or None for a plain list. `lines` are its first lines, without comments."""
    start = next((index for index, line in enumerate(lines) if _has_url(line)), 0)
    above, body = lines[:start], lines[start:]
    for line in reversed(above):
        cells = _cells(line)
        if len(cells) > 1 and any(map(role_of, cells)):
            return _sniff([line, *body], [each for each in DELIMITERS if each in line])
    if above and role_of(above[-1]):  # the heading of the only column
        return None

    common = [each for each in DELIMITERS if 2 * sum(each in line.rstrip(",;| ") for line in body) > len(body)]
    if not above and "\t" not in common and _are_only_urls(body):
        return None  # `split_urls` separates these without cutting at the commas inside them.
    if certain := [each for each in common if _appears_outside_urls(each, above[-1:], body)]:
        return _sniff(body, certain)
    if common and options.names_columns:
        return _sniff(body, common)
    if len(body) > 1 and all(re.fullmatch(r"[^?]*[,;|][\d.]+", line) for line in body):
        raise UsageError(
            f"Every line of {name} ends in a number that could be a second column or part of the URL. "
            "Use --url-column 1 if it is a column. Otherwise, add the heading URL as the first line."
        )
    return None


def _cells(line: str) -> list[str]:
    return [cell.strip('" ') for cell in _ANY_DELIMITER.split(line)]


def _has_url(line: str) -> bool:
    return any(is_url(cell) or is_path(cell) for cell in _cells(line))


def _are_only_urls(lines: list[str]) -> bool:
    """Returns whether every line consists of two or more URLs, with no other cells among them."""
    # A single line was probably typed, so its commas are trusted unless a redirect's status code follows.
    other_cell = r'["\s]|[,;|]30\d$' if len(lines) == 1 else r'["\s]|[,;|](?!_)'
    return all(
        len(urls) > 1 and all(is_url(url) and not re.search(other_cell, url) for url in urls)
        for urls in map(split_urls, lines)
    )


def _appears_outside_urls(delimiter: str, above: list[str], body: list[str]) -> bool:
    """Returns whether a character separates cells, in the heading line or the rows, rather than being part of URLs."""
    mark = re.escape(delimiter)
    # A title has a space after its comma, and a row of headings does not.
    if delimiter == "\t" or any(re.search(rf"{mark}[^\s{mark}]", line) for line in above):
        return True
    lines = [line.rstrip(",;| ") for line in body if delimiter in line.rstrip(",;| ")]
    # A table has a real delimiter on every line, and no cell starts as the end of /wiki/Paris,_Texas does.
    if any(not re.search(rf"{mark}(?!_|%20)", line) for line in lines):
        return False
    # No URL has a quote or a space.
    if any(not is_url(line) or re.search(rf'"{mark}|{mark}(?:"|[^\s{mark}]*\s)', line) for line in lines):
        return True
    # Some URLs do have a delimiter next to a slash, another delimiter or a second URL, but seldom equally many each.
    boundaries = [re.search(rf"/{mark}(?!\w+=)|{mark}(?:[/{mark}]|https?://)", line) for line in lines]
    is_regular = len({line.count(delimiter) for line in body}) == 1
    return all(boundaries) or (is_regular and any(boundaries))


def _sniff(lines: list[str], candidates: list[str]) -> str:
    """Returns the candidate that divides the lines most consistently."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    # Quoted cells are removed, because the sniffer counts the delimiters in them and takes apostrophes for quotes.
    sample = re.sub(r""""[^"]*"|["']""", "", "\n".join(lines))
    with suppress(csv.Error):
        return sniffer.sniff(sample, "".join(candidates)).delimiter
    return max(candidates, key=lines[0].count)  # The rows differ in length, so the first one decides.
