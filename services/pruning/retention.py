"""Chooses the old crawls to delete, for `prune` and for a schedule's --keep."""

from datetime import timedelta

from crawlyard.frontier.outbox import DELIVERIES
from crawlyard.models.database import Connection, value
from crawlyard.reports.queries import read_values
from crawlyard.runtime.errors import UsageError
from crawlyard.services.corpus.sync import LAST_MERGED

MAX_KEEP = 1_000_000

# The crawl `old` is settled: it has ended, and has no delivery pending.
_IS_SETTLED = """old.state IN ('finished', 'cancelled')
                 AND NOT EXISTS (SELECT FROM outbox WHERE crawl_id = old.id AND kind = ANY(%(deliveries)s))
                 AND NOT EXISTS (  -- a later run's webhook is yet to be compared with it
                     SELECT FROM outbox JOIN crawls later ON later.id = crawl_id
                     WHERE kind = 'webhook' AND later.name = old.name AND later.id > old.id
                     AND 'true' IN (later.options ->> 'webhook_audit', later.options ->> 'webhook_if_worse'))"""

# The crawl `old` is a last good crawl of its name: no later crawl with its identity is as healthy, or it was the last
# one merged into the corpus. So a partial crawl never displaces an `ok` one, nor a staging site the public one.
# All logins count as one identity here. Otherwise, a key that changes every night would keep every crawl.
_IS_LAST_GOOD = f"""(old.health <> 'failed' AND NOT EXISTS (
                         SELECT FROM crawls later WHERE later.name = old.name AND later.id > old.id
                         AND later.health IN ('ok', old.health)
                         AND regexp_replace(later.identity, '^login \\d+', 'login')
                           = regexp_replace(old.identity, '^login \\d+', 'login'))
                     OR old.id = ({LAST_MERGED.format(name="old.name")})) IS TRUE"""

# Only good crawls displace a good one, but failed ones must not pile up during a long outage.
_SUCCESSORS = """(SELECT count(*) FROM crawls later WHERE {group} AND later.id > old.id
                  AND later.health IN ('ok', 'partial', old.health))"""
_SAME_SCHEDULE = "later.schedule_id = old.schedule_id"
# Unrelated crawls of one host get the same name by default.
_SAME_NAME_AND_SEEDS = "later.name = old.name AND later.roots = old.roots"

# The settled runs of a crawl's schedule that have `keep` good runs after them.
_SURPLUS_RUNS = f"""
    SELECT old.id FROM crawls c JOIN schedules s ON s.id = c.schedule_id JOIN crawls old ON old.schedule_id = s.id
    WHERE c.id = %(crawl)s AND {_IS_SETTLED} AND s.keep <= {_SUCCESSORS.format(group=_SAME_SCHEDULE)}
      AND NOT {_IS_LAST_GOOD}"""
# The settled crawls that ended long enough ago, and have enough good crawls after them.
_OLD_CRAWLS = f"""
    SELECT old.id, old.name, {_IS_LAST_GOOD} FROM crawls old
    WHERE {_IS_SETTLED} AND now() - coalesce(old.finished_at, old.created_at) >= %(age)s
      AND %(keep)s <= {_SUCCESSORS.format(group=_SAME_NAME_AND_SEEDS)}
    ORDER BY old.id"""


def check_keep(keep: int | None) -> None:
    if keep is not None and not 1 <= keep <= MAX_KEEP:
        raise UsageError(f"--keep {keep} is not valid. It must be from 1 to {MAX_KEEP:,}.", "keep")


def surplus_runs(crawl_id: int) -> list[int]:
    """Lists the old runs of this crawl's schedule that exceed the schedule's --keep."""
    return read_values(_SURPLUS_RUNS, {"crawl": crawl_id, "deliveries": list(DELIVERIES)})


def old_crawls(db: Connection, age: timedelta | None, keep: int | None) -> list[tuple[int, str, bool]]:
    """Lists the crawls that exceed all the given limits, as (id, name, whether it is its name's last good crawl)."""
    if age is None and keep is None:
        return []
    limits = {"age": age or timedelta(), "keep": keep or 0, "deliveries": list(DELIVERIES)}
    return db.execute(_OLD_CRAWLS, limits).fetchall()


def is_settled(db: Connection, crawl_id: int) -> bool:
    """Returns whether a crawl has ended, and has no webhook or --on-pages call pending."""
    query = f"SELECT true FROM crawls old WHERE id = %(crawl)s AND {_IS_SETTLED}"
    return bool(value(db, query, {"crawl": crawl_id, "deliveries": list(DELIVERIES)}))
