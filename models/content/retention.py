"""Chooses the old crawls to delete, for `prune` and for a schedule's --keep."""

from datetime import timedelta

from crawlyard.models.database import Connection, value, values
from crawlyard.models.outbox import DELIVERIES

# The crawl `old` has ended, and owes no delivery.
_IS_SETTLED = """old.state IN ('finished', 'cancelled')
                 AND NOT EXISTS (SELECT FROM chores WHERE crawl_id = old.id AND kind = ANY(%(deliveries)s))
                 AND NOT EXISTS (  -- a later run's webhook is yet to be compared with it
                     SELECT FROM chores JOIN crawls later ON later.id = crawl_id
                     WHERE kind = 'webhook' AND later.name = old.name AND later.id > old.id
                     AND 'true' IN (later.options ->> 'webhook_audit', later.options ->> 'webhook_if_worse'))"""
# Counts the later crawls of its series. Only those that fetched a page count, so an outage never costs the good ones.
_GOOD_SUCCESSORS = """(SELECT count(*) FROM crawls later WHERE {series} AND later.id > old.id
                       AND later.state = 'finished' AND later.tallies ? 'status:200')"""

_SAME_SCHEDULE = "later.schedule_id = old.schedule_id"
# Unrelated crawls of one host get the same name by default.
_SAME_NAME_AND_SEEDS = "later.name = old.name AND later.roots = old.roots"

# The settled runs of a crawl's schedule that have `keep` good runs after them.
_SURPLUS_RUNS = f"""
    SELECT old.id FROM crawls c JOIN schedules s ON s.id = c.schedule_id JOIN crawls old ON old.schedule_id = s.id
    WHERE c.id = %(crawl)s AND {_IS_SETTLED} AND s.keep <= {_GOOD_SUCCESSORS.format(series=_SAME_SCHEDULE)}"""
# The settled crawls that ended long enough ago, and have enough good crawls of their series after them.
_OLD_CRAWLS = f"""
    SELECT old.id, old.name FROM crawls old
    WHERE {_IS_SETTLED} AND now() - coalesce(old.finished_at, old.created_at) >= %(age)s
      AND %(keep)s <= {_GOOD_SUCCESSORS.format(series=_SAME_NAME_AND_SEEDS)}
    ORDER BY old.id"""


def surplus_runs(db: Connection, crawl_id: int) -> list[int]:
    """Lists the runs that a crawl's schedule no longer keeps."""
    return values(db, _SURPLUS_RUNS, {"crawl": crawl_id, "deliveries": list(DELIVERIES)})


def old_crawls(db: Connection, age: timedelta | None, keep: int | None) -> list[tuple[int, str]]:
    """Lists the id and name of each crawl that is past all the given limits. With no limit, there is none."""
    if age is None and keep is None:
        return []
    limits = {"age": age or timedelta(), "keep": keep or 0, "deliveries": list(DELIVERIES)}
    return db.execute(_OLD_CRAWLS, limits).fetchall()


def is_settled(db: Connection, crawl_id: int) -> bool:
    """Tells whether a crawl has ended, and owes no webhook or --on-pages call."""
    query = f"SELECT true FROM crawls old WHERE id = %(crawl)s AND {_IS_SETTLED}"
    return bool(value(db, query, {"crawl": crawl_id, "deliveries": list(DELIVERIES)}))
