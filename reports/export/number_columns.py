"""Chooses a Parquet type for each column of numbers or prices, so that no digit is lost."""

from decimal import Decimal
from typing import NamedTuple

from crawlyard.crawling.items.exact import MAX_FLOAT_INTEGER, MAX_INTEGER, Number, as_decimal
from crawlyard.crawling.items.field_types import JSON, LIST
from crawlyard.reports.items import column_of
from crawlyard.reports.queries import read_records
from crawlyard.runtime.errors import CrawlyardError

DECIMAL_DIGITS = 38  # the most that DuckDB, Polars and Spark can read
USUAL_SCALE = 9  # This is more than prices need, so that the files of different crawls have the same schema.

_EXTENTS = """
    SELECT field.key, max(abs(number::numeric)) AS largest, max(min_scale(number::numeric)) AS scale
    FROM items, jsonb_each(data) field, jsonb_path_query(field.value, '$[*] ? (@.type() == "number")') number
    WHERE crawl_id = %(crawl)s AND kind = coalesce(%(kind)s, kind) GROUP BY 1"""


class Extent(NamedTuple):
    """The largest absolute value in a column, and the most digits that any value has after the point."""

    largest: Decimal = Decimal(0)
    scale: int = 0


def exact_type(field_type: str, extent: Extent) -> str:
    """Returns the usual type for a `number` or a `price`, or a wider one if the values need it. Text holds anything."""
    decimal = f"decimal({max(extent.scale, USUAL_SCALE)})"
    choices = ("number", "integer", decimal) if field_type == "number" else (decimal,)
    return next((each for each in choices if _holds(each, extent)), JSON)


def decimal_scale(column_type: str) -> int | None:
    """Returns the scale of a type such as `decimal(9)`, or None for any other type."""
    return int(column_type[8:-1]) if column_type.startswith("decimal(") else None


def _holds(column_type: str, extent: Extent) -> bool:
    if (scale := decimal_scale(column_type)) is not None:
        return extent.scale <= scale <= DECIMAL_DIGITS and extent.largest < 10 ** (DECIMAL_DIGITS - scale)
    if column_type == "integer":
        return not extent.scale and extent.largest <= MAX_INTEGER
    return extent.largest <= MAX_FLOAT_INTEGER


def fitted(column_type: str, number: Number) -> Number:
    """Converts a number for a column whose type `exact_type` chose. Raises an error rather than round it."""
    exact = as_decimal(number)
    if not _holds(column_type, Extent(exact.copy_abs(), len(f"{exact:f}".partition(".")[2].rstrip("0")))):
        raise CrawlyardError(
            "The crawl has added items that need other column types. Export them again when it has ended."
        )
    return exact if decimal_scale(column_type) else int(number) if column_type == "integer" else float(number)


def with_exact_numbers(types: dict[str, str], crawl_id: int, kind: str | None) -> dict[str, str]:
    """Replaces the types of the columns of numbers and prices, and of lists of them, after measuring their values."""
    numeric = {
        name: member for name, each in types.items() if (member := each.removesuffix(LIST)) in ("number", "price")
    }
    rows = read_records(_EXTENTS, {"crawl": crawl_id, "kind": kind}) if numeric else []
    extents = {column_of(row["key"]): Extent(row["largest"], row["scale"]) for row in rows}
    return types | {
        name: types[name].replace(member, exact_type(member, extents.get(name, Extent())))
        for name, member in numeric.items()
    }
