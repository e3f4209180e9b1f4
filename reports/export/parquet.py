"""Parquet, a row group at a time."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from crawlyard.models.database import Record
from crawlyard.runtime.files import replacing

from .formats import to_json

ROWS_PER_GROUP = 5000
_JSON_FIELDS = {"json_ld", "open_graph", "extracted"}
_TYPES = {
    **dict.fromkeys(("ok", "indexable", "in_sitemap", "rendered", "nofollow", "internal"), pa.bool_()),
    **dict.fromkeys(("depth", "status", "attempts", "word_count", "size", "inlinks", "target_status"), pa.int64()),
    **dict.fromkeys(("response_seconds", "rank", "own_domain_share"), pa.float64()),
    **dict.fromkeys(("robots", "links"), pa.list_(pa.string())),
    "timestamp": pa.timestamp("us", "UTC"),
}


def write_parquet(path: str | None, rows: Iterator[Record], fields: list[str]) -> None:
    schema = pa.schema([(field, _TYPES.get(field, pa.string())) for field in fields])
    with replacing(path) as file, ParquetWriter(file, schema, compression="zstd") as writer:
        while group := list(islice(rows, ROWS_PER_GROUP)):
            for row in group:
                row.update({name: to_json(row[name]).decode() for name in _JSON_FIELDS if row.get(name) is not None})
            writer.write_table(pa.Table.from_pylist(group, schema))
