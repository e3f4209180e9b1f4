"""Connects to Postgres, and runs SQL statements in transactions. For SQLModel, see `session`.

Every setting and lock lasts only for its transaction, so connections can be shared through a pooler such as PgBouncer.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec
import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import dict_row

from crawlyard.runtime.errors import NoConnectionError, ServerAwayError, UsageError, first_line
from crawlyard.runtime.home import database_url, without_password

SCHEMA = "crawlyard"
CRAWL_LOCKS = 0x63726177  # the first key of the per-crawl advisory locks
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
# A crawl's tables grow faster than their statistics are updated, so plans that were made early would use table scans.
# Unlike a bitmap scan, an index scan marks the dead rows that it finds, and most rows in the frontier are dead.
_USE_INDEXES = """SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off;
                  SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;"""

# For a query that sorts or groups a whole crawl. A cached plan would not fit crawls of different sizes.
PLAN_FOR_SORTING = "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL work_mem = '64MB'"

_SET_LIMITS = sql.SQL("""SET LOCAL application_name = {}; SET LOCAL lock_timeout = {}; SET LOCAL statement_timeout = {};
                         SET LOCAL idle_in_transaction_session_timeout = {};""")


@dataclass(frozen=True)
class Limits:
    """A transaction's timeouts in seconds: for a lock, for a statement, and while idle. 0 means no limit."""

    lock: float
    statement: float
    idle: float


COMMAND_LIMITS = Limits(lock=30, statement=3600, idle=60)
WORKER_LIMITS = Limits(lock=2, statement=300, idle=60)  # A worker has other crawls to serve.
ANALYSIS_LIMITS = Limits(lock=3600, statement=3600, idle=3600)  # An analysis may wait for an identical one to finish.
NO_LIMITS = Limits(0, 0, 0)  # for migrations, and for the user's own SQL

_is_pooled = True
_application_name, _default_limits = "crawlyard", COMMAND_LIMITS


def connect() -> Connection:
    """Opens a connection outside the pool. Call `apply_settings` at the start of each transaction on it."""
    url = database_url()
    try:
        parameters: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "utf8"}
    except psycopg.ProgrammingError:
        raise UsageError(
            "CRAWLYARD_DATABASE_URL is not valid. Use the form postgresql://user:password@host/database."
        ) from None
    try:
        connection = psycopg.connect(**parameters)
    except psycopg.OperationalError as error:
        cause = first_line(error).rpartition("failed: ")[2].removeprefix("FATAL:").strip()
        if any(words in cause for words in ("too many connections", "too many clients", "remaining connection slots")):
            message = f"Postgres has no free connections ({cause}). To fix this, {NoConnectionError.REMEDY}."
            raise NoConnectionError(message) from None
        raise ServerAwayError(
            f"Cannot connect to Postgres at {without_password(url)} ({cause}). "
            "Start Postgres, or check CRAWLYARD_DATABASE_URL."
        ) from None
    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
    if is_behind_pooler(connection):
        connection.prepare_threshold = None  # Prepared statements would stay on the pooler's server connection.
    return connection


def is_behind_pooler(db: Connection) -> bool:
    """Checks whether the connection goes through a pooler such as PgBouncer, which reports a made-up process id."""
    process_id = value(db, "SELECT pg_backend_pid()")
    db.rollback()
    return bool(process_id != db.info.backend_pid)


def act_as_worker(application_name: str) -> None:
    """Gives this process's transactions the worker timeouts, and an application name that identifies the worker."""
    global _application_name, _default_limits
    _application_name, _default_limits = application_name, WORKER_LIMITS


def apply_settings(db: Connection, *, by_index: bool = False, limits: Limits | None = None) -> None:
    """Sets the search path, the time zone, the timeouts and the planner settings for the current transaction."""
    limits = limits or _default_limits
    milliseconds = (round(1000 * seconds) for seconds in (limits.lock, limits.statement, limits.idle))
    set_limits = _SET_LIMITS.format(_application_name, *milliseconds).as_string(db)
    db.execute(_SETTINGS + set_limits + (_USE_INDEXES if by_index else ""), prepare=False)


@contextmanager
def transaction(*, by_index: bool = False, limits: Limits | None = None) -> Iterator[Connection]:
    """Yields a connection in a transaction, which commits if the block ends without an error.

    `by_index` makes the planner use indexes. It is for statements that touch a few rows of large tables.
    """
    with _borrow_connection() as db:
        apply_settings(db, by_index=by_index, limits=limits)
        yield db
        db.commit()


def _borrow_connection() -> AbstractContextManager[Connection]:
    if not _is_pooled:
        return closing(connect())
    from .pool import pooled_connection  # SQLAlchemy is slow to import. See `bypass_pool`.

    return pooled_connection()


def bypass_pool() -> None:
    """Makes each transaction open its own connection. For a short command, that is faster than importing SQLAlchemy."""
    global _is_pooled
    _is_pooled = False


def close_connections() -> None:
    """Closes the pool's idle connections, if the pool has been used."""
    if pool := sys.modules.get("crawlyard.models.pool"):
        pool.engine.dispose()


def is_outage(error: BaseException) -> bool:
    """Checks whether a retry may succeed: the server is unavailable, full or read-only, or a wait timed out."""
    if isinstance(error, psycopg.errors.ProgramLimitExceeded):
        return False
    transient = psycopg.OperationalError | psycopg.InterfaceError | psycopg.errors.ReadOnlySqlTransaction
    return isinstance(error, ServerAwayError | transient | psycopg.errors.IdleInTransactionSessionTimeout)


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
    """Builds an array literal for `%s::int8[]`. psycopg's own adapter is slow for long lists."""
    return "{" + ",".join(map(str, numbers)) + "}"


def insert(db: Connection, table: str, rows: Sequence[object], *, skip_existing: bool = False) -> None:
    """Inserts dicts or structs in one statement. Columns that they omit are set to null."""
    if rows:
        statement = "INSERT INTO {0} SELECT * FROM json_populate_recordset(null::{0}, %s)"
        statement += " ON CONFLICT DO NOTHING" if skip_existing else ""
        db.execute(sql.SQL(statement).format(sql.Identifier(table)), [as_json(rows)])


def lock_part_of_crawl(db: Connection, crawl_id: int, part: str, *, shared: bool = False) -> None:
    """Takes one of a crawl's advisory locks until the transaction ends.

    A shared lock on `exists` prevents the crawl's deletion. Each analysis has a lock named after it.
    """
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    db.execute(f"SELECT {function}(%s, hashtext(%s))", [CRAWL_LOCKS, f"{part} {crawl_id}"])


def wake_workers(db: Connection) -> None:
    """Notifies the dispatchers to look for due URLs and changed crawls once the transaction commits."""
    db.execute(f"NOTIFY {WAKE_CHANNEL}")
