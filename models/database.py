"""Connections to Postgres."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row

from ..runtime.errors import ServerAwayError, UsageError, first_line
from ..runtime.home import database_url, without_password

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
_SESSION = f"SET search_path = {SCHEMA}, public; SET timezone = 'UTC'; SET jit = off;"
_SESSION += "SET default_transaction_isolation = 'read committed';"
# A crawl's tables grow from nothing faster than their statistics are renewed, so plans made early would scan them.
_BY_INDEX = "SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;"
# Unlike a bitmap scan, an index scan marks the dead rows it meets, and the frontier is mostly those.
_BY_INDEX += "SET enable_bitmapscan = off;"
_MAX_IDLE = 4
_idle: dict[bool, list[Connection]] = {False: [], True: []}
os.register_at_fork(after_in_child=lambda: _idle.update({False: [], True: []}))


def connect(*, by_index: bool = False) -> Connection:
    """A new connection, in autocommit mode."""
    url = database_url()
    try:
        parameters: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "utf8"}
    except psycopg.ProgrammingError:
        raise UsageError(
            "CRAWLYARD_DATABASE_URL is not valid: write it like postgresql://user:password@host/database."
        ) from None
    try:
        connection = psycopg.connect(autocommit=True, **parameters)
    except psycopg.OperationalError as error:
        cause = first_line(error).rpartition("failed: ")[2]
        raise ServerAwayError(
            f"Cannot reach Postgres at {without_password(url)} ({cause}): start it, or check CRAWLYARD_DATABASE_URL."
        ) from None
    connection.execute(_SESSION + (_BY_INDEX if by_index else ""))
    return connection


@contextmanager
def transaction(*, by_index: bool = False) -> Iterator[Connection]:
    """`by_index` is for the workers' statements, each of which touches a few rows of large tables."""
    idle = _idle[by_index]
    connection = _begin(idle, by_index)
    try:
        yield connection
        connection.execute("COMMIT")
    except BaseException:
        connection.close()
        raise
    if len(idle) < _MAX_IDLE:
        idle.append(connection)
    else:
        connection.close()


def _begin(idle: list[Connection], by_index: bool) -> Connection:
    while True:
        try:
            connection = idle.pop()
            connection.execute("BEGIN")
        except IndexError:
            connection = connect(by_index=by_index)
            connection.execute("BEGIN")
        except psycopg.Error:  # the server restarted while this one was idle
            connection.close()
            continue
        return connection


def close_connections() -> None:
    for idle in _idle.values():
        while idle:
            idle.pop().close()


def is_outage(error: BaseException) -> bool:
    """Whether the same work may succeed later: the server is away, full, read-only or in a deadlock."""
    if isinstance(error, psycopg.errors.ProgramLimitExceeded):
        return False
    passing = psycopg.OperationalError | psycopg.InterfaceError | psycopg.errors.ReadOnlySqlTransaction
    return isinstance(error, ServerAwayError | passing)


def value(db: Connection, query: str, parameters: Any = None) -> Any:
    row = db.execute(query, parameters).fetchone()
    return row[0] if row else None


def values(db: Connection, query: str, parameters: Any = None) -> list[Any]:
    return [row[0] for row in db.execute(query, parameters).fetchall()]


def records(db: Connection, query: str, parameters: Any = None) -> list[Record]:
    return db.cursor(row_factory=dict_row).execute(query, parameters).fetchall()


def as_json(content: object) -> str:
    return msgspec.json.encode(content).decode()


def as_array(numbers: Any) -> str:
    """An array literal for `%s::int8[]`; psycopg's own adapter is slow for long lists."""
    return "{" + ",".join(map(str, numbers)) + "}"


def insert(db: Connection, table: str, rows: Sequence[object], on_conflict: str = "") -> None:
    """Rows are dicts or structs, and a column they leave out is null."""
    if rows:
        query = f"INSERT INTO {table} SELECT * FROM json_populate_recordset(null::{table}, %s) {on_conflict}"
        db.execute(query, [as_json(rows)])


def wake_workers(db: Connection) -> None:
    db.execute(f"NOTIFY {WAKE_CHANNEL}")
