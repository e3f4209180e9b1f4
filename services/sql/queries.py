"""Runs the user's own SQL, read-only."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import psycopg
from msgspec import Struct
from psycopg.types.string import TextLoader

from crawlyard.models.database import Connection, is_outage
from crawlyard.runtime.errors import UsageError, first_line

from .stale_views import open_read_only, refresh_views_for

_SHOWN_AS_TEXT = ("bytea", "interval", "inet", "cidr", "int4range", "int8range", "numrange", "tstzrange", "daterange")


class QueryResult(Struct):
    """The result of an SQL query."""

    columns: list[str]
    rows: list[tuple[Any, ...]]


@contextmanager
def run_query(
    query: str, on_step: Callable[[str], None] = lambda _: None
) -> Iterator[tuple[list[str], Iterator[tuple[Any, ...]]]]:
    """Runs a query, and yields its column names and its rows as they arrive.

    Only one statement is allowed, so that it cannot turn off read-only mode. `on_step` receives progress messages.
    """
    if not query.strip(" \t\r\n;"):
        raise UsageError('The query is empty. Try "SELECT url, status FROM pages LIMIT 10".')
    refresh_views_for(query, on_step)
    db = open_read_only()
    try:
        for name in _SHOWN_AS_TEXT:
            db.adapters.register_loader(name, TextLoader)
        db.add_notice_handler(lambda notice: on_step(notice.message_primary or ""))  # such as "crawl is running"
        cursor = db.cursor()
        rows = cursor.stream(query)
        first = next(rows, None)
        names = [column.name for column in cursor.description or []] if first else _columns_of(db, query)
        try:
            yield _distinct(names), chain([first], rows) if first is not None else iter(())
        finally:
            rows.close()  # type: ignore[attr-defined]
    except psycopg.errors.ReadOnlySqlTransaction:
        raise UsageError("Queries are read-only. To remove a crawl, use `crawlyard delete`.") from None
    except (psycopg.Error, UnicodeError) as error:
        if is_outage(error):
            raise
        hint = getattr(getattr(error, "diag", None), "message_hint", None)
        has_several = "multiple commands" in str(error)
        remedy = "Give a single query." if has_several else hint or "The tables are listed in docs/database.md."
        raise UsageError(f"The query failed: {first_line(error).rstrip('.')}. {remedy}") from None
    finally:
        db.close()


def _columns_of(db: Connection, query: str) -> list[str]:
    """Gets a query's column names without running it, because an empty stream does not provide them."""
    db.pgconn.prepare(b"", query.encode())
    described = db.pgconn.describe_prepared(b"")
    return [(described.fname(index) or b"").decode() for index in range(described.nfields)]


def _distinct(names: list[str]) -> list[str]:
    """Adds a number to repeated column names, which would otherwise collide as JSON keys."""
    seen: list[str] = []
    for name in names:
        candidates = (name if number == 1 else f"{name}_{number}" for number in range(1, len(names) + 2))
        seen.append(next(candidate for candidate in candidates if candidate not in seen))
    return seen
