"""Prints data to stdout and messages to stderr, escaping any terminal control sequences in crawled text."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain, islice

from rich.cells import cell_len, set_cell_size

from crawlyard.reports.export.encoding import to_json

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def with_program_name(message: str) -> str:
    """Makes the commands that a message suggests use the program name that the user typed, such as ./manage."""
    program = os.environ.get("CRAWLYARD_PROGRAM", "crawlyard")
    return re.sub(r"(?<=[`\n])( *)crawlyard ", rf"\g<1>{program} ", "\n" + message)[1:]


def say(message: str = "") -> None:
    """Prints a message to stderr."""
    print(escape_controls(with_program_name(message)), file=sys.stderr, flush=True)


def show(text: str = "") -> None:
    """Prints data to stdout."""
    sys.stdout.buffer.write(escape_controls(text).encode(sys.stdout.encoding or "utf-8", "replace") + b"\n")
    if sys.stdout.isatty():
        sys.stdout.buffer.flush()


def show_json(content: object) -> None:
    sys.stdout.buffer.write(to_json(content) + b"\n")


def as_text(content: object) -> str:
    if content is None:
        return ""
    if isinstance(content, bool):
        return str(content).lower()
    if isinstance(content, datetime):
        return content.strftime("%Y-%m-%d %H:%M:%S")
    if isinstance(content, float):
        return f"{content:.6g}" if abs(content) < 1e5 else f"{content:.0f}"
    if isinstance(content, list):
        return ", ".join(map(as_text, content))
    return escape_controls(re.sub(r"[\t\n]", " ", str(content)))


def show_table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a table, truncated to fit on a terminal. The first 1,000 rows set the column widths."""
    rows = iter(rows)
    first = list(islice(rows, 1000))
    is_number = [any(type(row[index]) in (int, float) for row in first) for index in range(len(names))]
    widths = [min(max(cell_len(as_text(row[index])) for row in [names, *first]), 100) for index in range(len(names))]
    fits = sys.stdout.isatty()
    while fits and sum(widths) + 2 * len(widths) > shutil.get_terminal_size().columns + 2 and max(widths) > 12:
        widths[widths.index(max(widths))] -= 1
    for row in chain([names], first, rows):
        cells = []
        for text, width, to_the_right in zip(map(as_text, row), widths, is_number, strict=True):
            if fits and cell_len(text) > width and not to_the_right:
                text = set_cell_size(text, width - 1) + "…"
            padding = " " * (width - cell_len(text))
            cells.append(padding + text if to_the_right else text + padding)
        show("  ".join(cells).rstrip())


def show_records(rows: Sequence[object], names: Sequence[str], if_empty: str, as_json: bool = False) -> None:
    """Prints the rows as JSON, or these attributes of them as a table. An empty table is replaced by `if_empty`."""
    if as_json:
        show_json(rows)
    elif rows:
        show_table(names, ([getattr(row, name) for name in names] for row in rows))
    else:
        say(if_empty)
