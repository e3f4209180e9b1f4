"""Measures the disk use of tables and crawls, and returns free space to the file system."""

import time
from collections.abc import Collection, Sequence
from contextlib import closing

from msgspec import Struct
from psycopg import errors, sql

from crawlyard.models.database import SCHEMA, Connection, as_array, connect, transaction, value, values
from crawlyard.reports.db_errors import translate_db_errors
from crawlyard.runtime.errors import CrawlyardError, first_line

from .deletion import CONTENT_USERS, URL_TABLES

LOCK_SECONDS = 10.0  # how long to keep retrying tables that are in use
_ROW_HEADER_BYTES = 28

# Our tables with their indexes and TOAST. Smallest first, so that the space they free is there for the large ones.
_TABLE_SIZES = f"""SELECT relname::text, pg_total_relation_size(oid) FROM pg_class
                   WHERE relnamespace = '{SCHEMA}'::regnamespace AND relkind = 'r' ORDER BY 2, 1"""
_COLUMNS = (
    "SELECT quote_ident(attname) FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped"
)
_TABLES_BY_CRAWL = f"""SELECT relname::text FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attname = 'crawl_id'
                       WHERE relnamespace = '{SCHEMA}'::regnamespace AND relkind = 'r'"""

# Sums the bytes of the rows `t` for each of the given crawls.
_ROW_BYTES = "SELECT crawl_id, sum({bytes})::int8 FROM {rows} WHERE crawl_id = ANY(%s::int8[]) GROUP BY crawl_id"
# Sums the bytes of each crawl's texts or bodies: those that only it uses, and those that another uses too.
_CONTENT_BYTES = """
    WITH used AS (SELECT DISTINCT crawl_id, hash FROM urls u JOIN {users} ON url_id = u.id,
                         unnest(ARRAY[{first}, {second}]) hash WHERE hash IS NOT NULL),
         counted AS (SELECT *, count(*) OVER (PARTITION BY hash) AS crawls FROM used)
    SELECT crawl_id, coalesce(sum({bytes}) FILTER (WHERE crawls = 1), 0)::int8,
           coalesce(sum({bytes}) FILTER (WHERE crawls > 1), 0)::int8
    FROM counted JOIN {table} t USING (hash) WHERE crawl_id = ANY(%s::int8[]) GROUP BY crawl_id"""


def table_sizes() -> dict[str, int]:
    """Returns the bytes that each of our tables takes on disk, smallest first."""
    with transaction() as db:
        return dict(db.execute(_TABLE_SIZES).fetchall())


class CrawlSize(Struct):
    """An estimate of a crawl's rows as stored, without indexes or free space.

    `shared_bytes` are the texts and bodies that another crawl uses too. They count in full for each of those crawls.
    """

    own_bytes: int
    shared_bytes: int


@translate_db_errors()
def crawl_sizes(crawl_ids: Collection[int]) -> dict[int, CrawlSize]:
    """Estimates the bytes of each crawl's rows: those that are its own, and those that it shares."""
    own, shared = dict.fromkeys(crawl_ids, 0), dict.fromkeys(crawl_ids, 0)
    ids = [as_array(crawl_ids)]
    with transaction() as db:
        sources = {table: f"{table} t" for table in values(db, _TABLES_BY_CRAWL)}
        sources |= {table: f"{table} t JOIN urls u ON u.id = t.{column}" for table, column in URL_TABLES.items()}
        sources["frontier"] = "frontier t JOIN crawl_domains s ON s.id = t.crawl_domain_id"
        for table, rows in sources.items():
            for crawl_id, count in db.execute(_ROW_BYTES.format(bytes=_row_size(db, table), rows=rows), ids):
                own[crawl_id] += count
        for table, (users, first, second) in CONTENT_USERS.items():
            row_size = _row_size(db, table)
            query = _CONTENT_BYTES.format(table=table, users=users, first=first, second=second, bytes=row_size)
            for crawl_id, alone, with_others in db.execute(query, ids):
                own[crawl_id] += alone
                shared[crawl_id] += with_others
    return {crawl_id: CrawlSize(own[crawl_id], shared[crawl_id]) for crawl_id in crawl_ids}


def _row_size(db: Connection, table: str) -> str:
    """Returns SQL for the stored size of the row `t`. Measuring each column separately avoids reading large values."""
    columns = (f"coalesce(pg_column_size(t.{name}), 0)" for name in values(db, _COLUMNS, [table]))
    return " + ".join([f"{_ROW_HEADER_BYTES}::int8", *columns])


def compact_tables(tables: Sequence[str]) -> list[str]:
    """Runs VACUUM FULL on each table in turn. Returns the tables that were skipped because they stayed locked."""
    with closing(connect()) as db:
        db.autocommit = True  # VACUUM refuses to run in a transaction
        busy = [table for table in tables if not _rewrite(db, table)]
        deadline = time.monotonic() + LOCK_SECONDS
        while busy and time.monotonic() < deadline:
            time.sleep(0.05)
            busy = [table for table in busy if not _rewrite(db, table)]
    return busy


def _rewrite(db: Connection, table: str) -> bool:
    """Runs VACUUM FULL on a table, unless it is in use. Returns whether it did.

    Unlike a lock_timeout, SKIP_LOCKED makes nobody queue behind us, and leaves no setting on a pooler's connection.
    """
    warnings: dict[str | None, str | None] = {}

    def note(notice: errors.Diagnostic) -> None:
        warnings[notice.sqlstate] = notice.message_primary

    file_query, name = "SELECT pg_relation_filenode(%s::regclass)", [f"{SCHEMA}.{table}"]
    db.add_notice_handler(note)
    try:
        old_file = value(db, file_query, name)
        db.execute(sql.SQL("VACUUM (FULL, SKIP_LOCKED) {}").format(sql.Identifier(SCHEMA, table)))
        if value(db, file_query, name) != old_file:
            return True
    except (errors.DiskFull, errors.QueryCanceled) as error:
        is_full = isinstance(error, errors.DiskFull)
        remedy = "Free enough disk space to copy it" if is_full else "Check the role's statement_timeout"
        raise CrawlyardError(f"Could not compact {table} ({first_line(error)}). {remedy}, and try again.") from None
    finally:
        db.remove_notice_handler(note)
    if errors.LockNotAvailable.sqlstate in warnings:
        return False
    cause = next(iter(warnings.values()), "no reason given")  # Postgres only warns a role that may not vacuum
    raise CrawlyardError(f"Postgres did not compact {table} ({cause}). Connect as the owner of the tables.")
