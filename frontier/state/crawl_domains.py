"""A crawl's part of each domain: the rows of `crawl_domains`.

All crawls share the rows of `domains`, and whoever inserts a name makes the others wait for it until the commit. So new
names are inserted last, and in order. Until then a row of `crawl_domains` has a negative `domain_id`, which nobody else sees.
"""

from collections import defaultdict
from dataclasses import asdict, dataclass

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.urls import host_of
from crawlyard.models.database import Connection, as_array, as_json, wake_workers

MAX_DOMAIN_LENGTH = 255  # nothing longer resolves, and an index would refuse it

_FIND = "SELECT id, admitted FROM crawl_domains WHERE domain_id = (SELECT id FROM domains WHERE name = %s) AND crawl_id = %s"
# Adds a crawl's part of a domain, with a stand-in for the domain's id if the domain is new.
_ADD_TO_CRAWL = """INSERT INTO crawl_domains (crawl_id, domain_id)
                   VALUES (%s, coalesce((SELECT id FROM domains WHERE name = %s), %s)) RETURNING id, domain_id"""
# Looks first, because even an INSERT that does nothing waits for whoever is updating the row.
_ADD_DOMAINS = """INSERT INTO domains (name) SELECT new FROM json_array_elements_text(%s) new
                  WHERE NOT EXISTS (SELECT FROM domains WHERE name = new) ORDER BY new ON CONFLICT DO NOTHING"""
# Replaces the stand-ins with the domains' ids.
_LINK_DOMAINS = """UPDATE crawl_domains s SET domain_id = (SELECT id FROM domains WHERE name = n.key)
                   FROM json_each_text(%s) n WHERE s.id = n.value::int8"""
_APPLY_CHANGES = """
    UPDATE crawl_domains s SET admitted = s.admitted + n.admitted, queued = s.queued + n.queued,
           due_at = least(s.due_at, now() + n.due_in * interval '1 s'),
           crawl_delay = greatest(s.crawl_delay, n.crawl_delay)
    FROM json_to_recordset(%s) n(id int8, admitted int8, queued int8, due_in float8, crawl_delay float8)
    WHERE s.id = n.id"""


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
        self._new_domains: dict[str, int] = {}  # each name with its site id
        self._admitted_at_start: dict[int, int] = {}
        self._changes: defaultdict[int, _Change] = defaultdict(_Change)

    def id_for_url(self, url: str) -> int:
        name = domain_of(host_of(url))[:MAX_DOMAIN_LENGTH]
        if name not in self._ids:
            crawl_domain_id, admitted = self._db.execute(_FIND, [name, self._crawl_id]).fetchone() or (
                self._add(name),
                0,
            )
            self._ids[name], self._admitted_at_start[crawl_domain_id] = crawl_domain_id, admitted
        return self._ids[name]

    def _add(self, name: str) -> int:
        stand_in = -1 - len(self._new_domains)
        crawl_domain_id, domain_id = self._db.execute(_ADD_TO_CRAWL, [self._crawl_id, name, stand_in]).fetchall()[0]
        if domain_id == stand_in:
            self._new_domains[name] = crawl_domain_id
        return int(crawl_domain_id)

    def admitted(self, crawl_domain_id: int) -> int:
        """Returns how many of the domain's pages were requested or will be. The id must come from `id_for_url`."""
        return self._admitted_at_start[crawl_domain_id] + self._changes[crawl_domain_id].admitted

    def below_cap(self, cap: int) -> list[int]:
        """Returns the ids of the domains that have admitted fewer pages than `cap`."""
        rows = self._db.execute(
            "SELECT id, admitted FROM crawl_domains WHERE crawl_id = %s", [self._crawl_id]
        ).fetchall()
        return [
            crawl_domain_id
            for crawl_domain_id, admitted in rows
            if admitted + self._changes[crawl_domain_id].admitted < cap
        ]

    def count_pages(self, change: int, crawl_domain_id: int, state: str) -> None:
        if state != "skipped":
            self._changes[crawl_domain_id].admitted += change
        if state == "queued":
            self._changes[crawl_domain_id].queued += change

    def make_due(self, crawl_domain_id: int, seconds: float) -> None:
        """Has the dispatchers look at the domain within this many seconds."""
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
        _lock_in_order(self._db, list(self._changes))
        rows = [asdict(change) | {"id": crawl_domain_id} for crawl_domain_id, change in self._changes.items()]
        self._db.execute(_APPLY_CHANGES, [as_json(rows)])
        if any(change.due_in is not None for change in self._changes.values()):
            wake_workers(self._db)


def _lock_in_order(db: Connection, crawl_domain_ids: list[int]) -> None:
    """Locks rows of `crawl_domains` by rising id, so that no two transactions deadlock."""
    if len(crawl_domain_ids) > 1:
        db.execute(
            "SELECT FROM crawl_domains WHERE id = ANY(%s::int8[]) ORDER BY id FOR NO KEY UPDATE",
            [as_array(crawl_domain_ids)],
        )
