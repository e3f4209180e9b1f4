"""Records why a rule found nothing on a page, so that the reason can be given after the page is gone."""

from enum import StrEnum

import msgspec

from crawlyard.crawling.records import storable

MAX_EXAMPLE_LENGTH = 80


class Cause(StrEnum):
    """Why there is no item or no value. The further down a cause is listed, the more the rule did find."""

    EMPTY_SHELL = "empty_shell"
    NO_ELEMENT = "no_element"
    OUTSIDE_ITEM = "outside_item"
    NO_OBJECT = "no_object"
    NO_PATH = "no_path"
    BROKEN_JSON_LD = "broken_json_ld"
    NOT_A_VALUE = "not_a_value"
    NO_ATTRIBUTE = "no_attribute"
    EMPTY = "empty"
    NO_REGEX_MATCH = "no_regex_match"
    WRONG_TYPE = "wrong_type"
    UNCLEAR = "unclear"


_ORDER = {cause: index for index, cause in enumerate(Cause)}


class Gap(msgspec.Struct, frozen=True):
    """Takes the place of a value that could not be found or read. `example` is what the page has instead."""

    cause: Cause
    example: str = ""


class Miss(msgspec.Struct, frozen=True, array_like=True):
    """A page's reason for having no items of a kind or, if `field` is set, for lacking a value in an item."""

    kind: str
    field: str | None
    cause: Cause
    example: str = ""


def closest(*gaps: Gap | None) -> Gap:
    """Returns the first of the gaps that came closest to a value."""
    return max((gap for gap in gaps if gap), key=lambda gap: _ORDER[gap.cause])


def miss_of(kind: str, field: str | None, gap: Gap) -> Miss:
    example = " ".join(gap.example[: 10 * MAX_EXAMPLE_LENGTH].split())
    if len(example) > MAX_EXAMPLE_LENGTH:
        example = example[: MAX_EXAMPLE_LENGTH - 1] + "…"
    return Miss(kind, field, gap.cause, storable(example))


def cause_on_page(cause: Cause, *, is_empty_shell: bool) -> Cause:
    """Blames an empty JavaScript shell for anything that is missing from it, since no rule could have found that."""
    is_missing = _ORDER[cause] <= _ORDER[Cause.NO_PATH] or cause in (Cause.EMPTY, Cause.NO_REGEX_MATCH)
    return Cause.EMPTY_SHELL if is_empty_shell and is_missing else cause
