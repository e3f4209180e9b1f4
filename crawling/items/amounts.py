"""Finds the amounts of money in a text: its numbers, each with the currency that stands beside it."""

import re
from itertools import pairwise

from babel.numbers import list_currencies

from .exact import Number
from .numbers import AMBIGUOUS, NUMBER, Notation, value_of, with_usual_marks

# These ISO codes are also English words, which shops write in capitals.
UNMISTAKABLE_CODES = "|".join(sorted(list_currencies() - {"ALL", "BOB", "CUP", "GEL", "MOP", "PEN", "TOP", "SOS"}))
_NAMES = r"euros?|dollars?|kr|z[łl]|Kč|lei|Rs|Rp|RM|TL|Fr|лв|руб\w*|грн|тг|р|đ|dinar\w?|تومان|ریال"
_SIGN = "[$£¥฿₠-₿円元원र＄￥]"
_CURRENCY = rf"(?:[A-Z]{{1,2}} ?)?\$|{_SIGN}|(?<![^\W\d])(?:{UNMISTAKABLE_CODES}|Ft|KD|R|(?i:{_NAMES}))(?![^\W\d])\.?"
_CURRENCY_BEFORE = re.compile(f"(?:{_CURRENCY}):?( ?)[-−–]?$")
_CURRENCY_AFTER = re.compile(f"(?:[.,][-–]+)?( ?)(?:{_CURRENCY})")
_HAS_THREE_DECIMALS = re.compile(r"\b(?:KD|KWD|BHD|OMR|JOD|TND|LYD)\b")
# The cents of "214, 75 zł" and "64€90" stand apart, usually because they are in an element of their own.
_SPACED_CENTS = re.compile(r"(?<=\d)(?: ?([.,]) | ([.,]))(?=\d\d(?![\d%]| ?%|[.,]\d))")
_CENTS_AFTER_SIGN = re.compile(
    r"(?<![\d.,€])(?<!€ )(\d+(?:[ .]\d{3})*)€(\d\d)(?![\d.,€])|^(\d+(?:[ .]\d{3})*) ?€ ?(\d\d)\b(?![.,€]| €)"
)
_LOOSE_CENTS = re.compile(r"\d \d\d")
# An amount in cents or in millions would need converting, and some of these letters have other meanings.
_OTHER_UNIT = re.compile(r"\d(?: ?[¢万萬千億亿]|(?:[pcb]| ?(?:k|m|mn|mil|cr|ct|cents?|pence|tys|тыс|млн))\b)", re.I)


class Amount:
    """A number in a text, with the currencies that stand beside it."""

    def __init__(self, number: re.Match[str]) -> None:
        self.number, self.text = number, number.string
        self.prefix = _CURRENCY_BEFORE.search(self.text, max(number.start() - 12, 0), number.start())
        self.suffix = _CURRENCY_AFTER.match(self.text, number.end())

    @property
    def start(self) -> int:
        return (self.prefix or self.number).start()

    @property
    def end(self) -> int:
        return (self.suffix or self.number).end()

    @property
    def currency(self) -> str:
        found = self.prefix or self.suffix
        return found[0] if found else ""

    @property
    def has_cents(self) -> bool:
        return bool(re.search(r"[.,]\d\d$", self.number[0]))

    def value(self, notation: Notation) -> Number | None:
        start, end = self.number.span()
        if _OTHER_UNIT.match(self.text, end - 1) or _OTHER_UNIT.fullmatch(self.text, max(start - 2, 0), start):
            return None
        if notation.decimal or not (ambiguous := AMBIGUOUS.fullmatch(self.number[1])):
            return value_of(self.number, notation.decimal)
        decimal = self._decimal_mark(ambiguous[1], notation)
        return value_of(self.number, decimal) if decimal else None

    def _decimal_mark(self, mark: str, notation: Notation) -> str | None:
        """Returns the decimal mark of an amount such as 1,250, whose only separator is `mark`, or None if it is unclear."""
        if mark == "." and _HAS_THREE_DECIMALS.search(self.currency):
            return "."
        if mark == "." and notation.is_for_programs and not self.currency:
            return "." if notation.decimal_for(mark) else None
        if mark != notation.language_marks or (mark == "." and self.suffix):
            return "," if mark == "." else "."  # Few prices have three decimals.
        # By the page's language it is a fraction, like the price of fuel. But many shops ignore their language's marks.
        is_euros = not self.currency or bool(re.search("€|EUR", self.currency, re.I))
        is_fraction = mark == "," and is_euros and not notation.is_for_programs and not self.number[1].endswith("000")
        return "," if is_fraction else None


def amounts_in(text: str, decimal: str | None = None) -> list[Amount] | None:
    """Lists a text's numbers, with or without a currency. Returns None if the text can be divided in several ways."""
    text = _SPACED_CENTS.sub(r"\1\2", with_usual_marks(text))
    text = _CENTS_AFTER_SIGN.sub(lambda found: f"{found[1] or found[3]}{decimal or ','}{found[2] or found[4]}€", text)
    amounts = [Amount(number) for number in NUMBER.finditer(text)]
    is_clear = all(_share_currency(*pair) and not _has_loose_cents(*pair) for pair in pairwise(amounts))
    return amounts if is_clear else None


def _share_currency(left: Amount, right: Amount) -> bool:
    """Gives a currency that stands between two numbers to only one of them. Returns False if either could own it."""
    if not (left.suffix and right.prefix and left.suffix.end() > right.prefix.start()):
        return True
    # It goes to the number that has no other currency, or else that it touches, or else that has cents.
    left_claim = (not left.prefix, not left.suffix[1], left.has_cents)
    right_claim = (bool(left.prefix) or not right.suffix, not right.prefix[1], right.has_cents)
    if left_claim > right_claim:
        right.prefix = None
    else:
        left.suffix = None
    return left_claim != right_claim


def _has_loose_cents(left: Amount, right: Amount) -> bool:
    """Checks for a text such as "$19 99" or "19 99 zł", which may be one price or two numbers."""
    if left.has_cents or not _LOOSE_CENTS.fullmatch(left.text, left.number.end() - 1, right.number.end()):
        return False
    return bool(right.suffix or (left.prefix and right.end == len(right.text)))
