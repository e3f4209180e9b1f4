"""Reads the current price from a text that may also have other numbers, such as a former price or a product code."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from babel.numbers import list_currencies

from .numbers import AMBIGUOUS, NUMBER, Notation, Number, value_of

MAX_LENGTH = 2000
# These ISO codes are also English words, which shops write in capitals.
_CODES = "|".join(sorted(list_currencies() - {"ALL", "BOB", "CUP", "GEL", "MOP", "PEN", "TOP", "SOS"}))
_NAMES = r"euros?|dollars?|kr|z[łl]|Kč|lei|Rs|Rp|RM|TL|Fr|лв|руб\w*|грн|тг|р|đ|dinar\w?|تومان|ریال"
_SIGN = "[$¢£¥฿₠-₿円元원र]"
_CURRENCY = rf"(?:[A-Z]{{1,2}} ?)?\$|{_SIGN}|(?<![^\W\d])(?:{_CODES}|Ft|KD|R|(?i:{_NAMES}))(?![^\W\d])\.?"
_CURRENCY_BEFORE = re.compile(f"(?:{_CURRENCY}):?( ?)[-−–]?$")
_CURRENCY_AFTER = re.compile(f"(?:[.,][-–]+)?( ?)(?:{_CURRENCY})")
# The cents of "214, 75 zł" and "64€90" stand apart, usually because they are in an element of their own.
_SPACED_CENTS = re.compile(r"(?<=\d)(?: ?([.,]) | ([.,]))(?=\d\d(?![\d%]| ?%|[.,]\d))")
_CENTS_AFTER_SIGN = re.compile(
    r"(?<![\d.,])(\d+(?:[ .]\d{3})*)€(\d\d)(?![\d.,€])|^(\d+(?:[ .]\d{3})*) ?€ ?(\d\d)\b(?![.,€]| €)"
)
_LOOSE_CENTS = re.compile(r"\d \d\d")
_FORMER_PRICE = re.compile(
    r"\b(?:was|were|save|saving|discount|original|regular|list|retail|old|compare at|rrp|msrp|instead of|shipping|delivery"
    r"|statt|uvp|vorher|sparen|au lieu de|avant|économisez|antes|ahorra|prima)(?: price)?(?: was)?\W{0,3}$",
    re.I,
)
_NOT_THE_PRICE_AFTER = re.compile(r" (?:off|discount|shipping|delivery|rabatt|versand)\b(?!:)", re.I)
_PER_UNIT = re.compile(r" ?(?:/|per\b|pro\b)", re.I)
_RANGE = re.compile(r"\W*(?:[-–—~]|to|bis|à|a)\W*", re.I)
_RANGE_INTRO = re.compile(r"(?:from|von|de|da|от)?\W*", re.I)
# Without a currency or cents, a number is a price only if no word says that it is something else, such as a SKU.
# A short word after it is probably an unknown currency.
_BARE_PRICE = re.compile(
    r"(?:.*\b(?:pri[cxsj]\w*|pre[icçz]\w*|cena|цена|fiyat|from|ab|only))?\W*\d[\d.,'’ ]*(?:[^\W\d]{1,4})?\W*", re.I
)
_HAS_THREE_DECIMALS = re.compile(r"\b(?:KD|KWD|BHD|OMR|JOD|TND|LYD)\b")


class _Amount:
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
    def has_cents(self) -> bool:
        return bool(re.search(r"[.,]\d\d$", self.number[0]))

    @property
    def is_labelled_as_another_price(self) -> bool:
        label = _FORMER_PRICE.search(self.text, max(self.start - 30, 0), self.start)
        return bool(label or _NOT_THE_PRICE_AFTER.match(self.text, self.end))

    def value(self, notation: Notation) -> Number | None:
        if notation.decimal or not (ambiguous := AMBIGUOUS.fullmatch(self.number[1])):
            return value_of(self.number, notation.decimal)
        mark, marks = ambiguous[1], notation.language_marks
        if mark == "." and _HAS_THREE_DECIMALS.search(self.text):
            return value_of(self.number, ".")
        if notation.is_for_programs and mark == "." and not (self.prefix or self.suffix):
            return value_of(self.number, ".") if notation.decimal_for(mark) else None
        if mark == marks == ",":
            return value_of(self.number, ",")
        if (
            mark == marks and not self.suffix
        ):  # $3.459 may be the price of fuel, or be on a Chilean page marked as English.
            return None
        return value_of(self.number, "," if mark == "." else ".")  # Few prices have three decimals.


def read_price(text: str, notation: Notation = Notation(), struck_out: Collection[Number | None] = ()) -> Number | None:  # noqa: B008
    """Reads the only price in a text, or the start of a range. Returns None if several amounts could be the price.

    `struck_out` are former prices, which a shop may repeat in a text for screen readers.
    """
    if len(text) > MAX_LENGTH:
        return None
    text = _SPACED_CENTS.sub(r"\1\2", text)
    text = _CENTS_AFTER_SIGN.sub(
        lambda found: f"{found[1] or found[3]}{notation.decimal or ','}{found[2] or found[4]}€", text
    )
    amounts = [_Amount(number) for number in NUMBER.finditer(text)]
    if not _assign_currencies(amounts):
        return None
    if not amounts:
        return 0 if text.lower().rstrip("!") == "free" else None
    priced = [amount for amount in amounts if amount.prefix or amount.suffix]
    if _is_only_number(amounts) or _is_range_with_one_currency(amounts):
        priced = amounts[:1]
    if any(_has_loose_cents(left, right) for left, right in pairwise(amounts)):
        return None
    values = {amount.value(notation) for amount in _current(priced)}
    if len(values) > 1:
        values -= set(struck_out)
    return values.pop() if len(values) == 1 else None


def _is_only_number(amounts: list[_Amount]) -> bool:
    first = amounts[0]
    return len(amounts) == 1 and "%" not in first.text and (first.has_cents or bool(_BARE_PRICE.fullmatch(first.text)))


def _is_range_with_one_currency(amounts: list[_Amount]) -> bool:
    """Checks for a text such as "From 10 to 20 €"."""
    if len(amounts) != 2 or not amounts[1].suffix:
        return False
    low, high = amounts
    return bool(_RANGE_INTRO.fullmatch(low.text, 0, low.start) and _RANGE.fullmatch(low.text, low.end, high.start))


def _assign_currencies(amounts: list[_Amount]) -> bool:
    """Gives a currency that stands between two numbers to only one of them. Returns False if either could own it."""
    for left, right in pairwise(amounts):
        if not (left.suffix and right.prefix and left.suffix.end() > right.prefix.start()):
            continue
        # It goes to the number that has no other currency, or else that it touches, or else that has cents.
        left_claim = (not left.prefix, not left.suffix[1], left.has_cents)
        right_claim = (not right.suffix, not right.prefix[1], right.has_cents)
        if left.prefix and right.suffix:
            left_claim, right_claim = (False, *left_claim[1:]), (True, *right_claim[1:])
        if left_claim == right_claim:
            return False
        if left_claim > right_claim:
            right.prefix = None
        else:
            left.suffix = None
    return True


def _has_loose_cents(left: _Amount, right: _Amount) -> bool:
    """Checks for a text such as "$19 99" or "19 99 zł", which may be one price or two numbers."""
    if left.has_cents or not _LOOSE_CENTS.fullmatch(left.text, left.number.end() - 1, right.number.end()):
        return False
    return bool(right.suffix or (left.prefix and right.end == len(right.text)))


def _current(amounts: list[_Amount]) -> Iterator[_Amount]:
    """Yields the amounts that may be the current price: not a former price, a unit price or the end of a range."""
    previous = None
    for amount in amounts:
        if amount.is_labelled_as_another_price and len(amounts) > 1:
            continue
        is_range_end = previous and _RANGE.fullmatch(amount.text, previous.end, amount.start)
        if not (is_range_end or (previous and _PER_UNIT.match(amount.text, amount.end))):
            yield amount
        previous = amount
