"""The outbox: work that must happen after a commit, such as webhooks and audits.

An entry is written in the transaction that causes it and deleted once it is done, so a crash cannot lose it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from crawlyard.models.database import Connection, as_array, transaction, values

CLAIM_SECONDS = 30
DELIVERIES = ("on_pages", "webhook")  # the kinds that are sent to the user's own servers
# `wrap_up` ranks the pages and updates the corpus. A command waits for that, but not for the audit.
FOLLOW_UPS = ("wrap_up", "audit")

_CLAIM = f"""
    UPDATE outbox SET attempts = attempts + 1, due_at = now() + interval '{CLAIM_SECONDS} s'
    WHERE id = (SELECT id FROM outbox WHERE kind = ANY(%s) AND due_at <= now() AND crawl_id = coalesce(%s, crawl_id)
                ORDER BY due_at, id LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING id, crawl_id, kind, page_ids, attempts"""
_DUE_CRAWLS = """SELECT kind, crawl_id FROM outbox WHERE kind = ANY(%s) AND due_at <= now()
                 GROUP BY kind, crawl_id ORDER BY min(due_at)"""
_POSTPONE = """UPDATE outbox SET due_at = now() + %s * interval '1 s' WHERE id IN (
                   SELECT id FROM outbox WHERE crawl_id = %s AND kind = %s AND (id = %s OR due_at <= now())
                   FOR UPDATE SKIP LOCKED)"""


class OutboxEntry(NamedTuple):
    id: int
    crawl_id: int
    kind: str
    page_ids: list[int] | None
    attempts: int


def add_entry(db: Connection, crawl_id: int, kind: str, page_ids: list[int] | None = None) -> None:
    statement = "INSERT INTO outbox (crawl_id, kind, page_ids) VALUES (%s, %s, %s::int8[])"
    db.execute(statement, [crawl_id, kind, page_ids and as_array(page_ids)])


def add_follow_ups(db: Connection, crawl_id: int) -> None:
    """Queues the work that follows the end of a crawl, such as its audit. Call it whenever an ended crawl changes."""
    for kind in FOLLOW_UPS:
        add_entry(db, crawl_id, kind)


def crawls_with_due_entries(kinds: Sequence[str]) -> list[tuple[str, int]]:
    """Returns (kind, crawl id) pairs, with the most overdue first."""
    with transaction() as db:
        return db.execute(_DUE_CRAWLS, [list(kinds)]).fetchall()


def claim_entry(kinds: Sequence[str], crawl_id: int | None = None) -> OutboxEntry | None:
    """Claims the oldest due entry of these kinds. It becomes due again unless it is finished within CLAIM_SECONDS."""
    with transaction() as db:
        row = db.execute(_CLAIM, [list(kinds), crawl_id]).fetchone()
    return OutboxEntry(*row) if row else None


def extend_claim(entry: OutboxEntry, seconds: float) -> None:
    """Prevents an entry from becoming due again while a long job works on it."""
    with transaction() as db:
        db.execute("UPDATE outbox SET due_at = now() + %s * interval '1 s' WHERE id = %s", [seconds, entry.id])


def finish_entry(entry: OutboxEntry) -> None:
    with transaction() as db:
        db.execute("DELETE FROM outbox WHERE id = %s", [entry.id])


def postpone_entry(entry: OutboxEntry, seconds: float) -> None:
    """Postpones a failed entry, and the crawl's other due entries of that kind, which would fail too."""
    with transaction() as db:
        db.execute(_POSTPONE, [seconds, entry.crawl_id, entry.kind, entry.id])


def hold_entries(entry: OutboxEntry, seconds: float) -> None:
    """Postpones like `postpone_entry`, but without counting an attempt, for an entry that could not be tried."""
    with transaction() as db:
        db.execute("UPDATE outbox SET attempts = attempts - 1 WHERE id = %s", [entry.id])
        db.execute(_POSTPONE, [seconds, entry.crawl_id, entry.kind, entry.id])


def pending_kinds(kinds: Sequence[str], crawl_id: int) -> list[str]:
    """Returns the given kinds for which the crawl still has entries."""
    with transaction() as db:
        query = "SELECT DISTINCT kind FROM outbox WHERE kind = ANY(%s) AND crawl_id = %s ORDER BY kind"
        return values(db, query, [list(kinds), crawl_id])


def note_undelivered_webhook(crawl_id: int, cause: str) -> None:
    with transaction() as db:
        db.execute("UPDATE crawls SET webhook_problem = %s WHERE id = %s", [cause, crawl_id])
