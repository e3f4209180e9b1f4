"""Converts records to Arrow batches, and writes them as Parquet one row group at a time."""

from collections.abc import Iterator, Mapping
from itertools import islice

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from crawlyard.crawling.items.field_types import LIST
from crawlyard.models.database import Record
from crawlyard.runtime.files import replacing

from .encoding import to_json
from .number_columns import DECIMAL_DIGITS, decimal_scale

ROWS_PER_GROUP = 5000
_TYPES = {
    **dict.fromkeys(("text", "url", "currency", "json"), pa.string()),
    "texts": pa.list_(pa.string()),
    "bool": pa.bool_(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "date": pa.date32(),
    "time": pa.timestamp("us", "UTC"),
}
# The fields of pages, links and updates that are not text.
_FIELD_TYPES = {
    **dict.fromkeys(("ok", "indexable", "in_sitemap", "rendered", "nofollow", "internal"), "bool"),
    **dict.fromkeys(("depth", "status", "attempts", "word_count", "size", "inlinks", "target_status"), "integer"),
    **dict.fromkeys(("title_length", "crawl_id", "cursor"), "integer"),
    **dict.fromkeys(("response_seconds", "rank", "own_domain_share", "traffic"), "number"),
    **dict.fromkeys(("robots", "links", "headings", "structured_data_types"), "texts"),
    **dict.fromkeys(("timestamp", "first_seen", "last_changed", "last_confirmed"), "time"),
    **dict.fromkeys(("json_ld", "open_graph", "extracted", "items"), "json"),
}


def _arrow_type(column_type: str) -> pa.DataType:
    """Converts the name of a type, such as `text`, `integer[]` or `decimal(9)`."""
    if column_type.endswith(LIST):
        return pa.list_(_arrow_type(column_type.removesuffix(LIST)))
    scale = decimal_scale(column_type)
    return _TYPES[column_type] if scale is None else pa.decimal128(DECIMAL_DIGITS, scale)


def batches(rows: Iterator[Record], fields: list[str], given_types: Mapping[str, str] | None) -> pa.RecordBatchReader:
    """Streams records as batches. The column types default to those of pages, links and updates."""
    known = _FIELD_TYPES | dict(given_types or {})
    types = {field: known.get(field, "text") for field in fields}
    schema = pa.schema([(name, _arrow_type(kind)) for name, kind in types.items()])

    def column(group: list[Record], name: str) -> list[object]:
        values = [row[name] for row in group]
        if types[name] == "json":
            return [None if each is None else to_json(each).decode() for each in values]
        # Arrow refuses a whole number that a float cannot hold exactly.
        return [each and float(each) for each in values] if types[name] == "number" else values

    def each_batch() -> Iterator[pa.RecordBatch]:
        while group := list(islice(rows, ROWS_PER_GROUP)):
            yield pa.RecordBatch.from_pydict({name: column(group, name) for name in types}, schema)

    return pa.RecordBatchReader.from_batches(schema, each_batch())


def write_parquet(path: str | None, reader: pa.RecordBatchReader) -> None:
    with replacing(path) as file, ParquetWriter(file, reader.schema, compression="zstd") as writer:
        for batch in reader:
            writer.write_batch(batch)
