"""Reads the numbers in a column of an export, whichever marks it uses for decimals and thousands."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from crawlyard.crawling.items.numbers import AMBIGUOUS, NUMBER, value_of, with_usual_marks

OTHER_MARK = {".": ",", ",": "."}
_CURRENCY = r"(?:[A-Z]{0,2}[$£¥₠-₿]|USD|EUR|GBP|CHF|kr\.?|zł)"
# The first group is the sign, and the second is the number. Turkish puts the percent sign first.
_CELL = re.compile(rf"'?(?:([-−–])|\+)?(?:%|{_CURRENCY})? ?({NUMBER.pattern}) ?(?:%|{_CURRENCY})?")
_ABBREVIATED = re.compile(r"(\d{1,3}(?:[.,]\d{1,2})?) ?([kKM])")
_DURATION = re.compile(r"(\d{1,6}):([0-5]\d):([0-5]\d)")
_BLANK = re.compile(r"[-–—]*|n/?a|null|none|nan|#n/a", re.I)


class Figure(NamedTuple):
    """A cell's number. If it has an `open_mark`, as 1,234 does, `value` takes that mark to separate thousands."""

    value: float
    decimal_mark: str | None = None  # the mark that the cell proves to be the decimal one
    open_mark: str | None = None
    is_percentage: bool = False

    def read(self, decimal_mark: str | None) -> float:
        """Returns the number. A percentage becomes a fraction, and a whole number an int."""
        divisor = (1000 if self.open_mark and self.open_mark == decimal_mark else 1) * (
            100 if self.is_percentage else 1
        )
        return tidy(self.value / divisor if divisor > 1 else self.value)


def tidy(number: float) -> float:
    """Removes the noise of floating-point arithmetic, and returns a whole number as an int."""
    if isinstance(number, int):
        return number
    number = float(f"{number:.15g}")
    return int(number) if number.is_integer() else number


def is_blank(cell: str) -> bool:
    """Returns whether a cell is empty, or has a placeholder such as a dash or N/A."""
    return bool(_BLANK.fullmatch(cell))


def figure_of(cell: str) -> Figure | None:
    """Reads a cell that holds only a number such as 1,234 or 1.2K, a percentage, an amount of money, or a duration in seconds."""
    if len(cell) < 16 and cell.isdecimal():
        return Figure(int(cell))
    if len(cell) > 60:
        return None
    text = with_usual_marks(unicodedata.normalize("NFKC", cell))
    if duration := _DURATION.fullmatch(text):
        return Figure(3600 * int(duration[1]) + 60 * int(duration[2]) + int(duration[3]))
    if short := _ABBREVIATED.fullmatch(text):
        return Figure(round(float(short[1].replace(",", ".")) * (10**6 if short[2] == "M" else 1000)))
    if not (found := _CELL.fullmatch(text)) or not (number := NUMBER.fullmatch(found[2])):
        return None
    ambiguous = AMBIGUOUS.fullmatch(found[2])
    if (value := value_of(number, OTHER_MARK[ambiguous[1]] if ambiguous else None)) is None:
        return None
    value = value if isinstance(value, int) else float(value)
    value = -value if found[1] else value
    if ambiguous:
        return Figure(value, None, ambiguous[1], "%" in text)
    marks = re.findall("[.,]", found[2])
    decimal_mark = (OTHER_MARK[marks[-1]] if marks.count(marks[-1]) > 1 else marks[-1]) if marks else None
    return Figure(value, decimal_mark, None, "%" in text)


def decimal_marks(figures: Iterable[Figure | None]) -> set[str]:
    """Returns the decimal marks that these numbers prove to be in use."""
    return {each.decimal_mark for each in figures if each and each.decimal_mark}
