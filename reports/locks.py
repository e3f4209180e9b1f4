"""Finds the Postgres sessions whose locks would block a crawl, even if nothing is waiting for those locks yet.

It takes none of those locks itself. Table locks are listed in `pg_locks`, and a row lock only in the row's `xmax`.
"""

from dataclasses import replace
from typing import NamedTuple

from crawlyard.frontier.workers import session_name
from crawlyard.models.database import COMMAND_LIMITS, CRAWL_LOCKS, SCHEMA, Connection, Record, records, values

BRIEF_SECONDS = 1  # Younger transactions are ignored.
STORE_SECONDS = 10  # the same for a worker's transaction, because a large batch takes a few seconds to store
_ANALYSIS_TABLES = {"analyses", "audits", "findings", "duplicate_pages"}

# Lists the other sessions with a long transaction, oldest first, and their locks.
# Postgres hides the age of another role's transaction, so it counts as long unless it is a worker's.
_LONG_TRANSACTIONS = f"""
    WITH long AS MATERIALIZED (
        SELECT pid, application_name, usename, state, extract(epoch FROM now() - xact_start)::float8 AS seconds
        FROM pg_stat_activity, starts_with(application_name, %(worker)s) is_worker
        WHERE datname = current_database() AND pid <> pg_backend_pid() AND usename IS NOT NULL
          AND CASE WHEN state IS NULL THEN NOT is_worker
              ELSE xact_start < now() - interval '1 s' * CASE WHEN is_worker THEN %(store)s ELSE %(brief)s END
              END)
    SELECT long.*, held.* FROM long, LATERAL (
        SELECT array_remove(array_agg(transactionid::text) FILTER (WHERE mode = 'ExclusiveLock'), NULL) AS xids,
               array_remove(array_agg(relname::text) FILTER (WHERE mode = 'RowExclusiveLock'), NULL) AS written,
               min(relname::text) FILTER (WHERE locktype = 'relation' AND mode IN (  -- not a row waiter's tuple lock
                   'ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')) AS locked_table,
               bool_or(locktype = 'advisory' AND classid = {CRAWL_LOCKS} AND objid = hashtext(%(exists)s)::oid)
                   AS keeps_crawl,
               bool_or(relname IS NOT NULL AND mode <> 'AccessShareLock') AS may_block
        FROM pg_locks l LEFT JOIN pg_class c
             ON c.oid = l.relation AND c.relkind = 'r' AND c.relnamespace = '{SCHEMA}'::regnamespace
        WHERE l.pid = long.pid AND granted) held
    ORDER BY seconds DESC NULLS FIRST"""

# Lists the transactions that last locked a crawl's row, with the mode if it is known.
# Where several share the row, its xmax is the id of a multixact, and nothing in SQL tells which kind of id it is.
_CRAWL_LOCKERS = """
    SELECT xmax::text, NULL FROM crawls WHERE id = %(crawl)s
    UNION ALL
    SELECT member.xid::text, member.mode FROM (
        SELECT xmax AS multixact FROM crawls WHERE id = %(crawl)s AND mxid_age(xmax) BETWEEN 1 AND (
            SELECT mxid_age(relminmxid) FROM pg_class WHERE oid = 'crawls'::regclass) OFFSET 0) shared,
        pg_get_multixact_members(multixact) member"""

# Selects the given transactions that have locked the `domains` or `crawl_domains` row of a domain with queued pages.
_DOMAIN_LOCKERS = """
    SELECT DISTINCT locker FROM crawl_domains s JOIN domains d ON d.id = s.domain_id,
         unnest(ARRAY[s.xmax::text, d.xmax::text]) locker
    WHERE s.crawl_id = %s AND s.queued > 0 AND locker = ANY(%s)"""


STATUS_LIMITS = replace(COMMAND_LIMITS, lock=2)  # Only a table lock can block a reader.


class Holder(NamedTuple):
    pid: int
    application: str
    role: str
    is_idle: bool
    seconds: float | None  # the age of its transaction, if visible
    locked: str
    is_of_table: bool = False

    @property
    def description(self) -> str:
        application = f"{self.application}, " if self.application else ""
        age = f", whose transaction has been open for {self.seconds:.0f} s" if self.seconds is not None else ""
        idle = " and is idle" * (self.is_idle and bool(age))
        return f"Postgres session {self.pid} ({application}role {self.role}){age}{idle}"

    @property
    def remedy(self) -> str:
        first = "let it finish" if self.application.startswith("crawlyard") else "commit or roll back that transaction"
        return f"{first}, or end it with `SELECT pg_terminate_backend({self.pid})`"


def find_holder(db: Connection, crawl_id: int | None, *, of_any_lock: bool = False) -> Holder | None:
    """Returns a session with a long-held lock on a table, or on a row that is needed to store the crawl's pages.

    `of_any_lock` includes the locks that only prevent the crawl's deletion.
    """
    sessions = _long_transactions(db, crawl_id)
    for session in sessions:
        if session["locked_table"]:
            return _holder(session, f"the table {session['locked_table']}")._replace(is_of_table=True)
    if crawl_id is None or not any(session["may_block"] or session["keeps_crawl"] for session in sessions):
        return None
    modes: dict[str, str | None] = dict(db.execute(_CRAWL_LOCKERS, {"crawl": crawl_id}).fetchall())
    for session in sessions:
        # An analysis takes a key-share lock on the row through its foreign keys, which does not block storing.
        written = set(session["written"] or ())
        is_analysis = bool(written & _ANALYSIS_TABLES) and "crawls" not in written
        held = [modes[xid] for xid in session["xids"] or () if xid in modes]
        stops_stores = not is_analysis and any(mode != "keysh" for mode in held)
        if stops_stores or (of_any_lock and (held or session["keeps_crawl"])):
            return _holder(session, f"crawl {crawl_id}")
    by_xid = {xid: session for session in sessions if session["may_block"] for xid in session["xids"] or ()}
    if by_xid and (xids := values(db, _DOMAIN_LOCKERS, [crawl_id, list(by_xid)])):
        return _holder(by_xid[xids[0]], f"a domain of crawl {crawl_id}")
    return None


def find_suspects(db: Connection) -> list[Holder]:
    """Lists the sessions with a long-held lock on any of our tables, other than a read lock."""
    return [_holder(session, "some rows") for session in _long_transactions(db, None) if session["may_block"]]


def _long_transactions(db: Connection, crawl_id: int | None) -> list[Record]:
    names = {"worker": session_name(""), "exists": f"exists {crawl_id}"}
    return records(db, _LONG_TRANSACTIONS, {**names, "brief": BRIEF_SECONDS, "store": STORE_SECONDS})


def _holder(session: Record, locked: str) -> Holder:
    is_idle = (session["state"] or "").startswith("idle")
    return Holder(session["pid"], session["application_name"], session["usename"], is_idle, session["seconds"], locked)
