"""Exports the items of a crawl."""

from msgspec.structs import asdict

from crawlyard.crawling.items.field_types import JSON
from crawlyard.reports.items import column_types, every_item, item_rows
from crawlyard.runtime.errors import UsageError

from .formats import TABLE_FORMATS, Json, JsonLines, Table, TableFormat, choose_format


def choose_item_format(path: str | None, name: str | None) -> TableFormat:
    """Returns the format for an export of items. Raises UsageError if the export cannot work."""
    if not isinstance(chosen := choose_format(path, name), TableFormat):
        raise UsageError(f"Items cannot be exported as {chosen.name}. Choose from {', '.join(TABLE_FORMATS)}.")
    return chosen


def item_table(crawl_id: int, kind: str | None) -> Table:
    """Returns the items with a typed column for each of their fields."""
    types = column_types(crawl_id, kind)
    stored_as = {name: "text" if each == JSON else each for name, each in types.items()}
    return Table("Items", list(types), item_rows(crawl_id, kind, types), stored_as)


def export_items(path: str | None, crawl_id: int, name: str | None = None, kind: str | None = None) -> None:
    """Writes the items to a file. In JSON their fields are under `data`. Other formats have a column for each."""
    chosen = choose_item_format(path, name)
    if isinstance(chosen, Json | JsonLines):
        chosen.write(path, Table("Items", [], map(asdict, every_item(crawl_id, kind))))
    else:
        chosen.write(path, item_table(crawl_id, kind))
