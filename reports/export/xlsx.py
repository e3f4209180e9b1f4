"""Writes Excel workbooks one row at a time."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from itertools import chain, count, islice
from typing import Any, NamedTuple

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from crawlyard.runtime.files import replacing

from .encoding import as_one_value

# Excel's limits.
MAX_ROWS = 1_048_576
MAX_CELL_LENGTH = 32_767
MAX_TITLE_LENGTH = 31
MAX_DIGITS = 15
_CUT = " … (truncated)"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BOLD = Font(bold=True)


class Sheet(NamedTuple):
    """A worksheet. `preface` has the lines of text above its table."""

    title: str
    headings: Sequence[str]
    rows: Iterable[Sequence[object]]
    preface: Sequence[str] = ()


def write_workbook(path: str | None, sheets: Iterable[Sheet]) -> None:
    """Writes each table with a filter and a frozen header row. A table that is too long continues on more sheets."""
    workbook = Workbook(write_only=True)
    for sheet in sheets:
        rows = iter(sheet.rows)
        for number in count(1):
            sample = list(islice(rows, min(100, MAX_ROWS - len(sheet.preface) - 1)))
            if number > 1 and not sample:
                break
            page = workbook.create_sheet(sheet.title if number == 1 else f"{sheet.title[:26]} {number}")
            _fill(page, sheet, sample, rows)
    with replacing(path) as file:
        workbook.save(file)


def _fill(page: Any, sheet: Sheet, sample: list[Sequence[object]], rest: Iterable[Sequence[object]]) -> None:
    for index, column in enumerate(zip(sheet.headings, *sample, strict=True), 1):
        width = max(len(str(content or "")) for content in column)
        page.column_dimensions[get_column_letter(index)].width = min(width + 4, 70)
    first = last = len(sheet.preface) + 1
    page.freeze_panes = f"A{first + 1}"
    for line in sheet.preface:
        page.append([_cell(page, line)])
    headings = [WriteOnlyCell(page, heading) for heading in sheet.headings]
    for heading in headings:
        heading.font, heading.data_type = _BOLD, "s"
    page.append(headings)
    for row in islice(chain(sample, rest), MAX_ROWS - first):
        page.append([_cell(page, content) for content in row])
        last += 1
    page.auto_filter.ref = f"A{first}:{get_column_letter(len(sheet.headings))}{last}"


def _would_be_rounded(content: object) -> bool:
    """Checks whether a number has more digits than Excel keeps. The last decimals of a float do not matter."""
    is_exact = isinstance(content, Decimal) or (isinstance(content, int | float) and abs(content) >= 10**MAX_DIGITS)
    return is_exact and len(f"{Decimal(str(content)):f}".replace(".", "").strip("-0")) > MAX_DIGITS


def _cell(page: Any, content: object) -> object:
    if isinstance(content, datetime):
        return content.astimezone(UTC).replace(tzinfo=None)  # Excel has no time zones.
    content = as_one_value(content)
    if _would_be_rounded(content):
        return f"{Decimal(str(content)):f}"
    if not isinstance(content, str):
        return content
    text = _NOT_IN_XML.sub("\ufffd", content)
    if len(units := text.encode("utf-16-le")) > 2 * MAX_CELL_LENGTH:  # Excel counts an emoji as two
        text = units[: 2 * (MAX_CELL_LENGTH - len(_CUT))].decode("utf-16-le", "ignore") + _CUT
    if not text.startswith(("=", "#")):
        return text
    cell = WriteOnlyCell(page, text)
    cell.data_type = "s"  # Otherwise, Excel would read it as a formula or an error code.
    return cell
