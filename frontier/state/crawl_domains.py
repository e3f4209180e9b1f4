"""Tracks a crawl's page counts and next due time for each of its domains, in the table `crawl_domains`.

All crawls share the rows of `domains`, and inserting a name blocks the others that need it until the commit. New names
are therefore inserted last, in sorted order. Until then, the `crawl_domains` row has a negative placeholder `domain_id`.
"""

from collections import defaultdict
from dataclasses import asdict, dataclass

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.urls import host_of
from crawlyard.models.database import Connection, as_array, as_json, wake_workers

MAX_DOMAIN_LENGTH = 255  # Longer names do not resolve, and may not fit in an index.

_FIND = "SELECT id, admitted FROM crawl_domains WHERE domain_id = (SELECT id FROM domains WHERE name = %s) AND crawl_id = %s"
# Adds a `crawl_domains` row, with a placeholder id if the domain is new.
_ADD_TO_CRAWL = """INSERT INTO crawl_domains (crawl_id, domain_id)
                   VALUES (%s, coalesce((SELECT id FROM domains WHERE name = %s), %s)) RETURNING id, domain_id"""
# Checks first, because even an INSERT that does nothing waits for any transaction that is updating the row.
_ADD_DOMAINS = """INSERT INTO domains (name) SELECT new FROM json_array_elements_text(%s) new
                  WHERE NOT EXISTS (SELECT FROM domains WHERE name = new) ORDER BY new ON CONFLICT DO NOTHING"""
# Replaces the placeholders with the real domain ids.
_LINK_DOMAINS = """UPDATE crawl_domains cd SET domain_id = (SELECT id FROM domains WHERE name = n.key)
                   FROM json_each_text(%s) n WHERE cd.id = n.value::int8"""
# Locks rows in id order, so that two transactions cannot deadlock.
_LOCK_IN_ORDER = "SELECT FROM crawl_domains WHERE id = ANY(%s::int8[]) ORDER BY id FOR NO KEY UPDATE"
_APPLY_CHANGES = """
    UPDATE crawl_domains cd SET admitted = cd.admitted + n.admitted, queued = cd.queued + n.queued,
           due_at = least(cd.due_at, now() + n.due_in * interval '1 s'),
           crawl_delay = greatest(cd.crawl_delay, n.crawl_delay)
    FROM json_to_recordset(%s) n(id int8, admitted int8, queued int8, due_in float8, crawl_delay float8)
    WHERE cd.id = n.id"""


@dataclass(slots=True)
class _Change:
    admitted: int = 0
    queued: int = 0
    due_in: float | None = None
    crawl_delay: float = 0


class CrawlDomains:
    """Finds or adds the row for a URL's domain, and collects the changes to those rows."""

    def __init__(self, db: Connection, crawl_id: int) -> None:
        self._db, self._crawl_id = db, crawl_id
        self._ids: dict[str, int] = {}
        self._new_domains: dict[str, int] = {}  # the crawl_domain_id for each name
        self._admitted_at_start: dict[int, int] = {}
        self._changes: defaultdict[int, _Change] = defaultdict(_Change)

    def id_for_url(self, url: str) -> int:
        name = domain_of(host_of(url))[:MAX_DOMAIN_LENGTH]
        if name not in self._ids:
            row = self._db.execute(_FIND, [name, self._crawl_id]).fetchone()
            crawl_domain_id, admitted = row or (self._add(name), 0)
            self._ids[name], self._admitted_at_start[crawl_domain_id] = crawl_domain_id, admitted
        return self._ids[name]

    def _add(self, name: str) -> int:
        placeholder = -1 - len(self._new_domains)
        crawl_domain_id, domain_id = self._db.execute(_ADD_TO_CRAWL, [self._crawl_id, name, placeholder]).fetchall()[0]
        if domain_id == placeholder:
            self._new_domains[name] = crawl_domain_id
        return int(crawl_domain_id)

    def admitted(self, crawl_domain_id: int) -> int:
        """Returns how many of the domain's pages were requested or will be. The id must come from `id_for_url`."""
        return self._admitted_at_start[crawl_domain_id] + self._changes[crawl_domain_id].admitted

    def below_cap(self, cap: int) -> list[int]:
        """Returns the ids of the domains that have admitted fewer pages than `cap`."""
        rows = self._db.execute("SELECT id, admitted FROM crawl_domains WHERE crawl_id = %s", [self._crawl_id])
        return [key for key, admitted in rows if admitted + self._changes[key].admitted < cap]

    def count_pages(self, change: int, crawl_domain_id: int, state: str) -> None:
        if state != "skipped":
            self._changes[crawl_domain_id].admitted += change
        if state == "queued":
            self._changes[crawl_domain_id].queued += change

    def make_due(self, crawl_domain_id: int, seconds: float) -> None:
        """Makes the domain due for dispatch within this many seconds."""
        change = self._changes[crawl_domain_id]
        change.due_in = max(0, seconds if change.due_in is None else min(change.due_in, seconds))

    def raise_crawl_delay(self, crawl_domain_id: int, seconds: float) -> None:
        change = self._changes[crawl_domain_id]
        change.crawl_delay = max(change.crawl_delay, seconds)

    def save(self) -> None:
        """Writes the changes, and then the new domains. The caller should commit soon."""
        if self._changes:
            self._save_changes()
        if self._new_domains:
            self._db.execute(_ADD_DOMAINS, [as_json(list(self._new_domains))])
            self._db.execute(_LINK_DOMAINS, [as_json(self._new_domains)])

    def _save_changes(self) -> None:
        if len(self._changes) > 1:
            self._db.execute(_LOCK_IN_ORDER, [as_array(self._changes)])
        rows = [asdict(change) | {"id": crawl_domain_id} for crawl_domain_id, change in self._changes.items()]
        self._db.execute(_APPLY_CHANGES, [as_json(rows)])
        if any(change.due_in is not None for change in self._changes.values()):
            wake_workers(self._db)
