"""Data goes to stdout and messages to stderr. Crawled text never reaches a terminal as a control sequence."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain, islice

from rich.cells import cell_len, set_cell_size

from crawlyard.reports.export.encoding import to_json

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """Escapes the characters that a terminal would act on."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def say(message: str = "") -> None:
    """Prints a message to stderr."""
    program = os.environ.get("CRAWLYARD_PROGRAM", "crawlyard")
    print(
        harmless(re.sub(r"(?<=[`\n])( *)crawlyard ", rf"\g<1>{program} ", "\n" + message)[1:]),
        file=sys.stderr,
        flush=True,
    )


def show(text: str = "") -> None:
    """Prints data to stdout."""
    sys.stdout.buffer.write(harmless(text).encode(sys.stdout.encoding or "utf-8", "replace") + b"\n")
    if sys.stdout.isatty():
        sys.stdout.buffer.flush()


def show_json(content: object) -> None:
    sys.stdout.buffer.write(to_json(content) + b"\n")


def command_line(*words: object) -> str:
    return shlex.join(["crawlyard", *map(str, words)])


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
    return harmless(re.sub(r"[\t\n]", " ", str(content)))


def show_table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a table, cut to fit only on a terminal.

    Columns are sized by the first thousand rows, so any number may follow.
    """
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


def show_records(rows: Sequence[object], names: Sequence[str], if_none: str) -> None:
    """Prints these attributes of each row as a table, or says `if_none`."""
    if rows:
        show_table(names, ([getattr(row, name) for name in names] for row in rows))
    else:
        say(if_none)
