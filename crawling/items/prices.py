"""Chooses the current price among the amounts in a text, which may include a former price, a saving or a unit price."""

import re
from collections.abc import Collection

from .amounts import Amount, amounts_in
from .exact import Number
from .numbers import UNKNOWN_NOTATION, Notation

MAX_LENGTH = 2000
# These labels stand just before an amount. "Regular price" is the current one in a shop that has no sale.
_FORMER_LABEL = re.compile(
    r"\b(?:was|were|original|regular|list|retail|old|compare at|rrp|msrp|instead of|reduced from|statt|uvp|vorher"
    r"|au lieu de|avant|antes|prima)(?: price)?(?: was)?\W{0,3}$",
    re.I,
)
_CURRENT_LABEL = re.compile(
    r"\W*(?:(?:now|only|sale|special|our|your|current|price|is|from|to|jetzt|nur|preis|ab|prix|ahora|ora)\W*)*", re.I
)
_EXTRA_LABEL = re.compile(
    r"\b(?:(?:you )?save|savings?|discount|shipping|delivery|over|unit price|(?:payments|installments) of|sparen|versand"
    r"|économisez|ahorra)\W{0,3}$",
    re.I,
)
_EXTRA_LABEL_AFTER = re.compile(r" (?:(?:off|discount|rabatt)\b(?!:)|(?:shipping|delivery|versand)(?:$|[.,;)]))", re.I)
_PER_UNIT = re.compile(r" ?(?:/|per\b|pro\b)", re.I)
_RANGE = re.compile(r"[^\w|]*(?:[-–—~]|to|bis|à|a)[^\w|]*", re.I)
_RANGE_INTRO = re.compile(r"(?:from|von|de|da|от)?\W*", re.I)
# Without a currency or cents, a number is a price only if no word says that it is something else, such as a SKU.
# A short word after it is probably an unknown currency.
_BARE_PRICE = re.compile(
    r"(?:.*\b(?:pri[cxsj]\w*|pre[icçz]\w*|cena|цена|fiyat|from|ab|only))?\W*\d[\d.,'’ ]*(?:[^\W\d]{1,4})?\W*", re.I
)


def has_price(text: str) -> bool:
    """Checks whether a text has something that may be a price, even if it cannot be read."""
    amounts = amounts_in(text[:MAX_LENGTH])
    return amounts is None or bool(_candidates(amounts))


def read_price(text: str, notation: Notation = UNKNOWN_NOTATION, struck_out: Collection[str] = ()) -> Number | None:
    """Reads the current price, or the start of a range. Returns None if several amounts could be the price.

    `struck_out` are the former prices that were removed from the text. A shop may repeat them for screen readers.
    """
    if text.lower().rstrip("!") == "free":
        return 0
    if len(text) > MAX_LENGTH or not (amounts := _candidates(amounts_in(text, notation.decimal) or [])):
        return None
    if len(amounts) == 1 and not struck_out and _is_alone_with_its_label(amounts[0]):
        return amounts[0].value(notation)  # The rule selects a saving or a delivery charge on purpose.
    amounts = _without_extras(amounts, notation)
    former = {read_price(each, notation) for each in struck_out}
    amounts = [amount for amount in amounts if amount.value(notation) not in former] or amounts
    values = {amount.value(notation) for amount in _without_former(amounts)}
    return values.pop() if len(values) == 1 else None


def _candidates(amounts: list[Amount]) -> list[Amount]:
    """Keeps the numbers that have a currency, or else a number that can only be a price."""
    if (
        len(amounts) == 1
        and "%" not in (text := amounts[0].text)
        and (amounts[0].has_cents or _BARE_PRICE.fullmatch(text))
    ):
        return amounts
    if len(amounts) == 2 and amounts[1].suffix:  # "From 10 to 20 €" has one currency for both.
        low, high = amounts
        if _RANGE_INTRO.fullmatch(low.text, 0, low.start) and _RANGE.fullmatch(low.text, low.end, high.start):
            return amounts
    return [amount for amount in amounts if amount.currency]


def _label(pattern: re.Pattern[str], amount: Amount) -> re.Match[str] | None:
    return pattern.search(amount.text, max(amount.start - 30, 0), amount.start)


def _is_alone_with_its_label(amount: Amount) -> bool:
    return (_label(_EXTRA_LABEL, amount) or amount.prefix or amount.number).start() == 0


def _without_extras(amounts: list[Amount], notation: Notation) -> list[Amount]:
    """Drops savings, delivery charges, unit prices and the ends of ranges."""
    kept: list[Amount] = []
    for amount in amounts:
        if _label(_EXTRA_LABEL, amount) or _EXTRA_LABEL_AFTER.match(amount.text, amount.end):
            continue
        if not kept or not (_is_unit_price(kept[-1], amount) or _is_range(kept[-1], amount, notation)):
            kept.append(amount)
    return kept


def _is_unit_price(price: Amount, amount: Amount) -> bool:
    """Checks for a text such as "$4.50 ($0.30/oz)". In "$24 $12/month", the first amount may be a former price."""
    return bool(amount.text[price.end : amount.start].strip("| ") and _PER_UNIT.match(amount.text, amount.end))


def _is_range(low: Amount, high: Amount, notation: Notation) -> bool:
    is_rising = (low.value(notation) or 0) <= (high.value(notation) or 0)
    return is_rising and bool(_RANGE.fullmatch(low.text, low.end, high.start))


def _without_former(amounts: list[Amount]) -> list[Amount]:
    """Drops the amounts that are labelled as former prices, if no words suggest that the others are something else."""
    current, label_start = [], 0
    for amount in amounts:
        if not _label(_FORMER_LABEL, amount):
            if not _CURRENT_LABEL.fullmatch(amount.text, label_start, amount.start):
                return amounts
            current.append(amount)
        label_start = amount.end
    return current or amounts
