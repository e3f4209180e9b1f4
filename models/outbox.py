"""The queue of things to do after a commit."""

from collections.abc import Sequence
from typing import NamedTuple

from .database import transaction, value

CLAIM_SECONDS = 30
DELIVERIES = ("on_pages", "webhook")


class OutboxEntry(NamedTuple):
    id: int
    crawl_id: int
    kind: str
    page_ids: list[int] | None
    attempts: int


def claim_entry(kinds: Sequence[str], crawl_id: int | None = None) -> OutboxEntry | None:
    """It comes due again if it is not finished in time."""
    with transaction() as db:
        row = db.execute(
            f"""UPDATE chores SET attempts = attempts + 1, due_at = now() + interval '{CLAIM_SECONDS} s'
                WHERE id = (SELECT id FROM chores WHERE kind = ANY(%s) AND due_at <= now() AND crawl_id = coalesce(%s, crawl_id)
                            ORDER BY due_at, id LIMIT 1 FOR UPDATE SKIP LOCKED)
                RETURNING id, crawl_id, kind, page_ids, attempts""",
            [list(kinds), crawl_id],
        ).fetchone()
    return OutboxEntry(*row) if row else None


def finish_entry(entry: OutboxEntry) -> None:
    with transaction() as db:
        db.execute("DELETE FROM chores WHERE id = %s", [entry.id])


def postpone_entry(entry: OutboxEntry, seconds: float) -> None:
    with transaction() as db:
        db.execute("UPDATE chores SET due_at = now() + %s * interval '1 s' WHERE id = %s", [seconds, entry.id])


def kinds_owed(kinds: Sequence[str], crawl_id: int) -> list[str]:
    with transaction() as db:
        query = "SELECT array_agg(DISTINCT kind) FROM chores WHERE kind = ANY(%s) AND crawl_id = %s"
        return list(value(db, query, [list(kinds), crawl_id]) or [])


def stop_streaming(crawl_id: int) -> None:
    with transaction() as db:
        query = """UPDATE crawls SET options = options || '{"streams": false}', version = version + 1 WHERE id = %s"""
        db.execute(query, [crawl_id])
        db.execute("DELETE FROM chores WHERE kind = 'stream' AND crawl_id = %s", [crawl_id])
