"""Exports the items of a crawl."""

from collections.abc import Callable, Iterator, Mapping
from datetime import date
from functools import partial
from typing import Any

from msgspec.structs import asdict

from crawlyard.crawling.items.exact import as_decimal
from crawlyard.crawling.items.field_types import JSON, LIST
from crawlyard.models.database import Record
from crawlyard.reports.items import OWN_COLUMNS, column_of, column_types, every_item
from crawlyard.runtime.errors import UsageError

from .encoding import to_json
from .formats import TABLE_FORMATS, Json, JsonLines, Parquet, Table, TableFormat, choose_format
from .number_columns import decimal_scale, fitted, with_exact_numbers

_Converter = Callable[[Any], object]


def choose_item_format(path: str | None, name: str | None) -> TableFormat:
    """Returns the format for an export of items. Raises UsageError if the export cannot work."""
    if not isinstance(chosen := choose_format(path, name), TableFormat):
        raise UsageError(f"Items cannot be exported as {chosen.name}. Choose from {', '.join(TABLE_FORMATS)}.")
    return chosen


def item_table(crawl_id: int, kind: str | None) -> Table:
    """Returns the items for Arrow and Parquet, with a typed column for each of their fields."""
    types = with_exact_numbers(column_types(crawl_id, kind), crawl_id, kind)
    rows = _rows(crawl_id, kind, {name: _arrow_converter(each) for name, each in types.items()})
    return Table("Items", list(types), rows, {name: each.replace(JSON, "text") for name, each in types.items()})


def _spreadsheet(crawl_id: int, kind: str | None) -> Table:
    """Returns the items with each list as JSON text, because its values may contain any separator."""
    converters = {
        name: _converter(JSON if each.endswith(LIST) else each) for name, each in column_types(crawl_id, kind).items()
    }
    return Table("Items", list(converters), _rows(crawl_id, kind, converters))


def export_items(path: str | None, crawl_id: int, name: str | None = None, kind: str | None = None) -> None:
    """Writes the items to a file. In JSON their fields are under `data`. Other formats have a column for each."""
    chosen = choose_item_format(path, name)
    if isinstance(chosen, Json | JsonLines):
        chosen.write(path, Table("Items", [], map(asdict, every_item(crawl_id, kind))))
    else:
        chosen.write(path, item_table(crawl_id, kind) if isinstance(chosen, Parquet) else _spreadsheet(crawl_id, kind))


def _rows(crawl_id: int, kind: str | None, converters: Mapping[str, _Converter]) -> Iterator[Record]:
    """Yields the items as flat rows, with a column for each converter."""
    for item in every_item(crawl_id, kind):
        row = dict.fromkeys(converters) | {name: getattr(item, name) for name in OWN_COLUMNS}
        for name, content in item.data.items():
            # A running crawl may have yielded a new field since the columns were chosen.
            if content is not None and (convert := converters.get(column := column_of(name))):
                row[column] = convert(content)
        yield row


def _converter(column_type: str) -> _Converter:
    """Returns the function that converts a stored value for a column. In a JSON column, every value is text."""
    if column_type == JSON:
        return lambda content: content if isinstance(content, str) else to_json(content).decode()
    if column_type == "price":
        return as_decimal
    return date.fromisoformat if column_type == "date" else lambda content: content


def _arrow_converter(column_type: str) -> _Converter:
    if column_type.endswith(LIST):
        convert = _arrow_converter(column_type.removesuffix(LIST))
        return lambda values: [None if each is None else convert(each) for each in values]
    is_numeric = column_type in ("integer", "number") or decimal_scale(column_type)
    return partial(fitted, column_type) if is_numeric else _converter(column_type)
