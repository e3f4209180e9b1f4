"""Connects to Postgres, and runs SQL statements in transactions. For SQLModel, see `session`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

import msgspec
import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row

from crawlyard.runtime.errors import ServerAwayError, UsageError, first_line
from crawlyard.runtime.home import database_url, without_password

SCHEMA = "crawlyard"
CRAWL_LOCKS = 0x63726177  # the first key of the advisory locks that concern one crawl
WAKE_CHANNEL = "crawlyard_wake"

Connection = psycopg.Connection[tuple[Any, ...]]
Record = dict[str, Any]

_CONNECTION_DEFAULTS = {
    "connect_timeout": 5,
    "application_name": "crawlyard",
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}
_SETTINGS = f"SET LOCAL search_path = {SCHEMA}, public; SET LOCAL timezone = 'UTC'; SET LOCAL jit = off;"
# A crawl's tables grow from nothing faster than their statistics are renewed, so plans made early would scan them.
# Unlike a bitmap scan, an index scan marks the dead rows it meets, and the frontier is mostly those.
_USE_INDEXES = """SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
                  SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;"""

_is_pooled = True


def connect() -> Connection:
    """Opens a connection outside the pool. Call `apply_settings` at the start of each transaction on it."""
    url = database_url()
    try:
        parameters: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "utf8"}
    except psycopg.ProgrammingError:
        raise UsageError(
            "CRAWLYARD_DATABASE_URL is not valid: write it like postgresql://user:password@host/database."
        ) from None
    try:
        connection = psycopg.connect(**parameters)
    except psycopg.OperationalError as error:
        cause = first_line(error).rpartition("failed: ")[2]
        raise ServerAwayError(
            f"Cannot reach Postgres at {without_password(url)} ({cause}): start it, or check CRAWLYARD_DATABASE_URL."
        ) from None
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    return connection


def apply_settings(db: Connection, *, by_index: bool = False) -> None:
    """Sets the search path, the time zone and the planner's switches, until the transaction ends."""
    db.execute(_SETTINGS + (_USE_INDEXES if by_index else ""))


@contextmanager
def transaction(*, by_index: bool = False) -> Iterator[Connection]:
    """Yields a connection in a transaction, which commits if the block ends without an error.

    `by_index` makes the planner use indexes. It is for statements that touch a few rows of large tables.
    """
    with _borrow_connection() as db:
        apply_settings(db, by_index=by_index)
        yield db
        db.commit()


def _borrow_connection() -> AbstractContextManager[Connection]:
    if not _is_pooled:
        return closing(connect())
    from .pool import pooled_connection

    return pooled_connection()


def bypass_pool() -> None:
    """Makes each transaction open its own connection. A few of those take less time than importing SQLAlchemy."""
    global _is_pooled
    _is_pooled = False


def close_connections() -> None:
    """Closes the pool's idle connections, if the pool has been used."""
    if pool := sys.modules.get("crawlyard.models.pool"):
        pool.engine.dispose()


def is_outage(error: BaseException) -> bool:
    """Tells whether the same work may succeed later: the server is away, full, read-only or in a deadlock."""
    if isinstance(error, psycopg.errors.ProgramLimitExceeded):
        return False
    passing = psycopg.OperationalError | psycopg.InterfaceError | psycopg.errors.ReadOnlySqlTransaction
    return isinstance(error, ServerAwayError | passing)


def value(db: Connection, query: str, parameters: Any = None) -> Any:
    """Returns the first column of the first row, or None if there is no row."""
    row = db.execute(query, parameters).fetchone()
    return row[0] if row else None


def values(db: Connection, query: str, parameters: Any = None) -> list[Any]:
    """Returns the first column of every row."""
    return [row[0] for row in db.execute(query, parameters).fetchall()]


def records(db: Connection, query: str, parameters: Any = None) -> list[Record]:
    """Returns every row as a dict."""
    return db.cursor(row_factory=dict_row).execute(query, parameters).fetchall()


def as_json(content: object) -> str:
    return msgspec.json.encode(content).decode()


def as_array(numbers: Any) -> str:
    """Makes an array literal for `%s::int8[]`. psycopg's own adapter is slow for long lists."""
    return "{" + ",".join(map(str, numbers)) + "}"


def insert(db: Connection, table: str, rows: Sequence[object], *, skip_existing: bool = False) -> None:
    """Inserts dicts or structs in one statement. A column that they leave out is null."""
    if rows:
        statement = "INSERT INTO {0} SELECT * FROM json_populate_recordset(null::{0}, %s)"
        statement += " ON CONFLICT DO NOTHING" if skip_existing else ""
        db.execute(sql.SQL(statement).format(sql.Identifier(table)), [as_json(rows)])


def wake_workers(db: Connection) -> None:
    """Tells the dispatchers to look for due URLs, once the transaction commits."""
    db.execute(f"NOTIFY {WAKE_CHANNEL}")
