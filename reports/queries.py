"""Runs a single SQL query in its own transaction. Unlike `rows`, this module does not import SQLModel."""

from typing import Any

from crawlyard.models.database import Record, records, transaction


def read_records(query: str, parameters: Any = None, *, by_index: bool = False) -> list[Record]:
    with transaction(by_index=by_index) as db:
        return records(db, query, parameters)


def read_values(query: str, parameters: Any = None, *, by_index: bool = False) -> list[Any]:
    """Returns the first column of every row."""
    with transaction(by_index=by_index) as db:
        return [row[0] for row in db.execute(query, parameters)]


def read_value(query: str, parameters: Any = None) -> Any:
    """Returns the first column of the first row, or None if there is no row."""
    return next(iter(read_values(query, parameters)), None)
