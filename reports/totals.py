"""Cumulative totals of all crawls, including deleted ones. They never decrease."""

from collections import Counter

from crawlyard.models.database import Connection

# Lists what each crawl adds to each total. A page that left its state, as by `retry`, is in the tally `left:STATE`.
_SHARES = """
    SELECT c.id, share.* FROM crawls c, LATERAL (
        VALUES ('fetched', fetched), ('failed', failed), ('skipped', skipped), ('bytes', bytes),
               ('cache_hits', cache_hits), ('cache_misses', cache_misses), ('bytes_saved', bytes_saved)
        UNION ALL
        SELECT replace(key, 'left:', ''), value::int8 FROM jsonb_each(tallies)
        WHERE split_part(key, ':', 1) IN ('left', 'retry', 'latency', 'microseconds')) share(name, total)"""

# One statement, so that a crawl which is being deleted counts exactly once.
_TOTALS = f"""SELECT name, sum(total)::int8
              FROM (SELECT name, total FROM ({_SHARES}) shares UNION ALL TABLE deleted_totals) parts GROUP BY name"""

# Adds one crawl's shares to those of the deleted crawls. Sorted, so that two deletions cannot deadlock.
_KEEP_SHARES = f"""
    INSERT INTO deleted_totals AS kept SELECT name, sum(total) FROM ({_SHARES}) shares WHERE id = %s
    GROUP BY name ORDER BY name ON CONFLICT (name) DO UPDATE SET total = kept.total + excluded.total"""


def read_totals(db: Connection) -> Counter[str]:
    """Returns the totals by name, such as `bytes` or `retry:timeout`."""
    return Counter(dict(db.execute(_TOTALS).fetchall()))


def keep_totals_of(db: Connection, crawl_id: int) -> None:
    """Saves a crawl's counts so that the totals survive its deletion. Call it in that transaction, under its lock."""
    db.execute(_KEEP_SHARES, [crawl_id])
