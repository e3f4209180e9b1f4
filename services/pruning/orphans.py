"""Counts and deletes the rows that no crawl uses. This is safe while crawls are running.

A row is never committed before its URL or crawl, and ids are never reused, so a row without a visible owner is an
orphan. Texts, bodies and domains can be reused at any time, so deleting them needs locks.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import psycopg

from crawlyard.models.database import COMMAND_LIMITS, as_array, transaction, value
from crawlyard.reports.queries import read_values

from .deletion import CONTENT_USERS, URL_TABLES, delete_pages_of, delete_unused_content, release_all_unused_content

DOMAIN_CHUNK = 2000  # domains deleted under one lock
_DOMAIN_LIMITS = replace(COMMAND_LIMITS, lock=0.25)  # running crawls queue behind us while we wait

# Each table that has no foreign key, with the query that finds the owner of its row `t`.
_OWNERS = {
    "urls": "SELECT FROM crawls WHERE id = t.crawl_id",
    "leases": "SELECT FROM crawls WHERE id = t.crawl_id",
    "frontier": "SELECT FROM crawl_domains WHERE id = t.crawl_domain_id",
} | {
    table: f"SELECT FROM urls u JOIN crawls c ON c.id = u.crawl_id WHERE u.id = t.{column}"
    for table, column in URL_TABLES.items()
}
_ORPHANS = "FROM {table} t WHERE NOT EXISTS ({owner})"
# The crawls whose deletion was interrupted or is still in progress.
_HALF_DELETED = "SELECT DISTINCT crawl_id " + _ORPHANS.format(table="urls", owner=_OWNERS["urls"])

# Counts the texts or bodies that no page of an existing crawl uses.
_COUNT_UNUSED_CONTENT = """
    SELECT count(*) FROM {table} content
    WHERE NOT EXISTS (SELECT FROM {users} t WHERE t.{first} = content.hash AND EXISTS ({owner}))
      AND NOT EXISTS (SELECT FROM {users} t WHERE t.{second} = content.hash AND EXISTS ({owner}))"""

# The domain `d` has no worker, no crawl except the given ones, and no active delay. A throttle expires after an hour.
_IS_LAPSED = """d.worker_id IS NULL AND greatest(d.offered_until, d.next_request_at, d.paused_until) < now()
                AND d.last_request_at < now() - interval '1 hour'
                AND NOT EXISTS (SELECT FROM crawl_domains WHERE domain_id = d.id AND crawl_id <> ALL(%(but)s::int8[]))"""
_LAPSED_DOMAINS = f"SELECT id FROM domains d WHERE {_IS_LAPSED}"
_DELETE_DOMAINS = f"DELETE FROM domains d WHERE id = ANY(%(ids)s::int8[]) AND {_IS_LAPSED}"


def count_orphans() -> Counter[str]:
    """Counts, by table, the rows that `delete_orphans` would delete."""
    found: Counter[str] = Counter()
    with transaction() as db:
        for table, owner in _OWNERS.items():
            found[table] = value(db, "SELECT count(*) " + _ORPHANS.format(table=table, owner=owner))
        for table, (users, first, second) in CONTENT_USERS.items():
            names = {"table": table, "users": users, "first": first, "second": second, "owner": _OWNERS[users]}
            found[table] = value(db, _COUNT_UNUSED_CONTENT.format(**names))
    return found


def delete_orphans() -> Counter[str]:
    """Deletes the rows whose URL or crawl is gone, and the texts and bodies that no page uses. Counts them by table."""
    deleted: Counter[str] = Counter()
    for crawl_id in read_values(_HALF_DELETED):
        deleted += delete_pages_of(crawl_id)
    for table, owner in _OWNERS.items():
        if table in URL_TABLES:  # These rows stay as long as their URL does, because a recrawl may be copying them.
            owner = f"SELECT FROM urls WHERE id = t.{URL_TABLES[table]}"
        if table != "urls":  # Only `delete_pages_of` may delete URLs, since a deletion may just have begun.
            with transaction() as db:
                deleted[table] += db.execute("DELETE " + _ORPHANS.format(table=table, owner=owner)).rowcount
    release_all_unused_content()
    return deleted + delete_unused_content()


def lapsed_domains(without_crawls: Collection[int] = ()) -> list[int]:
    """Lists the domains that can be deleted: they have no active rate limit, and no crawl except `without_crawls`."""
    return read_values(_LAPSED_DOMAINS, {"but": as_array(without_crawls)})


def delete_lapsed_domains() -> tuple[int, int]:
    """Deletes the unused domains. Returns how many were deleted, and how many remain because the table was busy.

    A crawl starts using a domain without locking its row, so only a table lock makes the deletion safe.
    """
    ids, deleted = lapsed_domains(), 0
    for start in range(0, len(ids), DOMAIN_CHUNK):
        try:
            with transaction(by_index=True, limits=_DOMAIN_LIMITS) as db:
                db.execute("LOCK TABLE domains IN ACCESS EXCLUSIVE MODE")
                chunk = as_array(ids[start : start + DOMAIN_CHUNK])
                deleted += db.execute(_DELETE_DOMAINS, {"ids": chunk, "but": "{}"}).rowcount
        except psycopg.errors.LockNotAvailable:
            return deleted, len(ids) - start
    return deleted, 0
