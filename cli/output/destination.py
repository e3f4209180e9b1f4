"""The --format, --output and --json flags of the commands that write reports."""

from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import PurePath
from typing import Any, NamedTuple

import click

from crawlyard.cli import flags
from crawlyard.reports.export.formats import TEXT_FORMATS
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.files import check_writable, write_pieces

from .terminal import say, show_table


class Destination(NamedTuple):
    """A report's format and file. Without a path, the report goes to standard output."""

    format: str
    path: str | None

    def write_rows(self, rows: Iterable[dict[str, Any]], fields: list[str], columns: list[str] | None = None) -> None:
        """Writes these `fields` of each row. The text format prints a table, with only the `columns` if given."""
        if self.format == "text":
            names = fields if columns is None else columns
            show_table(names, ([row[name] for name in names] for row in rows))
        else:
            write_pieces(self.path, TEXT_FORMATS[self.format].encode(rows, fields))

    def confirm(self) -> None:
        """Says which file was written, if any."""
        if self.path not in (None, "-"):
            say(f"Wrote {self.path}.")


def destination_flags(*extra_formats: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Adds the three flags to a command, which receives them as one argument, `destination`."""
    formats = ["text", *TEXT_FORMATS, *extra_formats]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @flags.format_flag(formats, "text")
        @click.option("--output", metavar="FILE", help="Write to this file. Its extension sets the format.")
        @flags.json_flag
        @wraps(command)
        def with_destination(file_format: str | None, output: str | None, as_json: bool, **rest: Any) -> None:
            extension = PurePath(output or "").suffix.lower().removeprefix(".")
            implied = {"": "text", "txt": "text", "htm": "html"}.get(extension, extension)
            chosen = "json" if as_json else file_format or implied
            if chosen not in formats or (chosen == "text" and output not in (None, "-")):
                cause = (
                    "The text format cannot be saved" if chosen == "text" else f'Unknown file extension ".{extension}"'
                )
                raise UsageError(
                    f"{cause}. Use --format, or a file extension, to choose from {', '.join(formats[1:])}."
                )
            check_writable(output or "-")
            command(destination=Destination(chosen, output), **rest)

        return with_destination

    return decorate
