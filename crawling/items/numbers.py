"""Reads a number from text, whichever marks it uses for decimals and thousands."""

import re
from typing import NamedTuple

from .exact import MAX_INTEGER, Number, exact_number

# Digits, with optional separators and exponent. A space or an apostrophe separates only groups of three digits.
NUMBER = re.compile(
    r"(\d{1,3}(?:[ '’]\d{3}(?!\d)){1,20}(?:[.,]\d{1,20})?|(?:\d|(?<![\w.])[.,](?=\d))(?:[.,]?\d){0,100})"
    r"([eE][-+]?\d\d?(?!\w))?"
)
AMBIGUOUS = re.compile(r"[1-9]\d?\d?([.,])\d{3}")  # either a fraction or a whole number
_GROUPED = re.compile(r"\d*|\d{1,3}(,\d{2,3})*,\d{3}")  # India groups by two
_MINUS_BEFORE = re.compile(r"(?<![\w)%])[-−–][$£¥₠-₿]?$")
_SCALE_AFTER = re.compile(r"[kKMB]\b|m [a-z]| ?(?:thousand|[mb]illion|Mio|Mrd|bn|mln|lakh|crore)s?\b|[万萬千億亿]")
_USUAL_MARKS = str.maketrans("，．٬٫", ",.,.")  # from East Asian and Arabic scripts
_OTHER_MARK = {".": ",", ",": "."}


class Notation(NamedTuple):
    """What is known about how a text writes its numbers."""

    decimal: str | None = None  # the mark that the rule gives
    language_marks: str = ""  # see `decimal_marks`
    is_for_programs: bool = False  # The text is from an attribute or structured data, which should use a point.

    def decimal_for(self, mark: str) -> str | None:
        """Returns the decimal mark of a number such as 1,234 whose only separator is `mark`, or None if it is unclear."""
        if self.is_for_programs and mark == ".":
            return None if self.language_marks == "," else "."  # Many templates reuse the text that people see.
        return None if len(self.language_marks) > 1 else self.language_marks or "."


UNKNOWN_NOTATION = Notation()


def with_usual_marks(text: str) -> str:
    """Replaces the digits and separators of other scripts."""
    return re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text.translate(_USUAL_MARKS))


def read_number(text: str, notation: Notation = UNKNOWN_NOTATION) -> Number | None:
    """Reads the first number in a text."""
    if not (found := NUMBER.search(with_usual_marks(text))):
        return None
    if (ambiguous := AMBIGUOUS.fullmatch(found[1])) and not notation.decimal:
        decimal = notation.decimal_for(ambiguous[1])
        return value_of(found, decimal) if decimal else None
    return value_of(found, notation.decimal)


def read_integer(text: str, notation: Notation = UNKNOWN_NOTATION) -> int | None:
    """Reads the first number in a text, if it is whole and fits in 64 bits."""
    number = read_number(text, notation)
    if isinstance(number, float) and not notation.decimal:
        found = NUMBER.search(with_usual_marks(text))
        if found and AMBIGUOUS.fullmatch(found[1]):  # 1.000 is more likely a thousand in another language than one.
            return None
    return None if number is None else as_integer(number)


def as_integer(number: Number) -> int | None:
    return int(number) if -MAX_INTEGER <= number <= MAX_INTEGER and number == int(number) else None


def value_of(found: re.Match[str], decimal: str | None) -> Number | None:
    """Converts a match of NUMBER. Without `decimal`, the last mark is the decimal mark, unless it is repeated."""
    digits = re.sub("[ '’]", "", found[1])
    if len(digits) > 50 or _SCALE_AFTER.match(found.string, found.end()):
        return None
    if decimal is None:
        marks = re.findall("[.,]", digits) or ["."]
        decimal = _OTHER_MARK[marks[-1]] if marks.count(marks[-1]) > 1 else marks[-1]
    whole, _, fraction = digits.partition(decimal)
    if not _GROUPED.fullmatch(whole := whole.replace(".", ",")) or (fraction and not fraction.isdecimal()):
        return None
    whole = whole.replace(",", "")
    sign = "-" if _MINUS_BEFORE.search(found.string[max(found.start() - 3, 0) : found.start()]) else ""
    return exact_number(f"{sign}{whole}.{fraction}{found[2] or ''}") if fraction or found[2] else int(sign + whole)
