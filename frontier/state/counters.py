"""One transaction's changes to one crawl.

Whoever changes a crawl holds its row, so depth, caps and finishing need no other locks. Every change of a URL's
state goes through `move`, which is why the counters always equal the rows.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Self

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.urls import host_of
from crawlyard.models.config import CrawlConfig, cached_config
from crawlyard.models.crawls import RUN_SECONDS, STATES
from crawlyard.models.database import Connection, as_array, as_json, insert, value, wake_workers

from .url_cache import Rows, UrlRow

LATENCY_BOUNDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, float("inf"))
AT_ONCE = float("-inf")
AFTER_ROBOTS = float("inf")
_ADDED_STATS = ("fetched", "failed", "requests", "retries", "bytes", "response_seconds")
_ADDED_STATS_BY_STATUS = ("status_2xx", "status_3xx", "status_4xx", "status_5xx")


@dataclass(slots=True)
class SiteChange:
    admitted: int = 0
    queued: int = 0
    wait: float | None = None
    crawl_delay: float = 0


class Ledger:
    def __init__(
        self,
        db: Connection,
        config: CrawlConfig,
        state: str,
        run_seconds: float,
        counts: Counter[str],
        tallies: Counter[str],
    ) -> None:
        self.db, self.config, self.state, self.run_seconds = db, config, state, run_seconds
        self.crawl_id = config.crawl_id
        self.counts = counts  # the page states, and `pending`: queued URLs of every role
        self.tallies = tallies
        self.stats: dict[str, float] = dict.fromkeys(_ADDED_STATS + _ADDED_STATS_BY_STATUS, 0)
        self.cache: Counter[str] = Counter()
        self.rows = Rows(db, config.crawl_id)
        self._counts_at_start = counts.copy()
        self._to_queue: dict[int, tuple[UrlRow, float]] = {}
        self._site_ids: dict[str, int] = {}
        self._admitted_at_start: dict[int, int] = {}
        self._sites: dict[int, SiteChange] = {}

    @classmethod
    def open(cls, db: Connection, crawl_id: int, config: CrawlConfig | None = None) -> Self | None:
        """Waits for the crawl's row. None if the crawl has been deleted."""
        row = db.execute(
            f"""SELECT version, state, {RUN_SECONDS}, tallies, queued, fetched, failed, skipped, pending
                FROM crawls WHERE id = %s FOR NO KEY UPDATE""",
            [crawl_id],
        ).fetchone()
        if row is None or (config := config or cached_config(db, crawl_id, row[0])) is None:
            return None
        counts = Counter(dict(zip((*STATES, "pending"), row[4:], strict=True)))
        return cls(db, config, row[1], row[2], counts, Counter(row[3]))

    @property
    def admitted(self) -> int:
        """Pages that were requested or will be."""
        return self.counts["queued"] + self.counts["fetched"] + self.counts["failed"]

    @property
    def is_out_of_time(self) -> bool:
        limit = self.config.options.max_time
        return limit is not None and self.run_seconds >= limit

    def admitted_at(self, site_id: int) -> int:
        return self._admitted_at_start[site_id] + self.site(site_id).admitted

    def site(self, site_id: int) -> SiteChange:
        return self._sites.get(site_id) or self._sites.setdefault(site_id, SiteChange())

    def site_of(self, url: str) -> int:
        domain = domain_of(host_of(url))[:255]  # nothing longer resolves, and an index would refuse it
        if domain not in self._site_ids:
            site_id, admitted = self._find_site(domain) or self._create_site(domain)
            self._site_ids[domain], self._admitted_at_start[site_id] = site_id, admitted
        return self._site_ids[domain]

    def _find_site(self, domain: str) -> tuple[int, ...] | None:
        return self.db.execute(
            """SELECT id, admitted FROM sites
               WHERE domain_id = (SELECT id FROM domains WHERE name = %s) AND crawl_id = %s""",
            [domain, self.crawl_id],
        ).fetchone()

    def _create_site(self, domain: str) -> tuple[int, int]:
        self.db.execute(
            """INSERT INTO domains (name) SELECT %(name)s WHERE NOT EXISTS (SELECT FROM domains WHERE name = %(name)s)
               ON CONFLICT DO NOTHING""",
            {"name": domain},
        )
        query = "INSERT INTO sites (crawl_id, domain_id) SELECT %s, id FROM domains WHERE name = %s RETURNING id"
        return value(self.db, query, [self.crawl_id, domain]), 0

    def move(self, row: UrlRow, state: str | None, reason: str | None = None, detail: str | None = None) -> None:
        self.count(row.is_page, row.site_id, row.state, row.reason, -1)
        row.state, row.reason, row.detail = state, reason, detail
        self.count(row.is_page, row.site_id, state, reason, 1)
        self._to_queue.pop(row.id, None)
        self.rows.touch(row)

    def count(self, is_page: bool, site_id: int | None, state: str | None, reason: str | None, change: int) -> None:
        if state == "queued":
            self.counts["pending"] += change
        if not is_page or state is None:
            return
        self.counts[state] += change
        if state in ("skipped", "failed"):
            self.tallies[f"{state}:{reason}"] += change
        if state != "skipped" and site_id:
            site = self.site(site_id)
            site.admitted += change
            site.queued += change * (state == "queued")

    def queue(self, row: UrlRow, wait: float = AT_ONCE) -> None:
        """The row must have its site, and be neither in the frontier nor in a lease."""
        kept = (row.reason, row.detail) if row.attempts else (None, None)  # why the last try failed
        self.move(row, "queued", *kept)
        self._to_queue[row.id] = row, wait

    def drop_queued(self, reason: str, site_id: int | None = None) -> None:
        """Empty the crawl's frontier, or one site's. A URL that was tried before fails with its last reason."""
        self.flush()
        groups = self.db.execute(
            """WITH gone AS (
                   DELETE FROM frontier
                   WHERE site_id IN (SELECT id FROM sites WHERE crawl_id = %(crawl)s AND id = coalesce(%(site)s, id))
                     AND (depth >= 0 OR %(site)s::int8 IS NULL)  -- other sites may wait for this robots.txt
                   RETURNING url_id),
               ended AS (
                   UPDATE urls SET state = CASE WHEN attempts > 0 AND role = 'page' THEN 'failed' ELSE 'skipped' END,
                                   reason = CASE WHEN attempts > 0 AND role = 'page' THEN reason ELSE %(reason)s END
                   FROM gone WHERE id = url_id RETURNING role = 'page' AND NOT is_link_check AS is_page, site_id, state, reason)
               SELECT *, count(*) FROM ended GROUP BY 1, 2, 3, 4""",
            {"crawl": self.crawl_id, "site": site_id, "reason": reason},
        )
        for is_page, site, state, why, number in groups.fetchall():
            self.count(is_page, site, "queued", None, -number)
            self.count(is_page, site, state, why, number)

    def add_chore(self, kind: str, page_ids: list[int] | None = None) -> None:
        query = "INSERT INTO chores (crawl_id, kind, page_ids) VALUES (%s, %s, %s::int8[])"
        self.db.execute(query, [self.crawl_id, kind, page_ids and as_array(page_ids)])

    def flush(self) -> None:
        """Write the rows in hand, and let go of them."""
        self.rows.save()
        fresh, timed = [], []
        for row, wait in self._to_queue.values():
            assert row.site_id
            place = {"site_id": row.site_id, "depth": row.depth, "url_id": row.id}
            if wait in (AT_ONCE, AFTER_ROBOTS):
                fresh.append(place | {"due_at": "-infinity" if wait == AT_ONCE else "infinity"})
            else:
                timed.append(place | {"wait": wait})
            if wait != AFTER_ROBOTS:
                site = self.site(row.site_id)
                site.wait = max(0, wait if site.wait is None else min(site.wait, wait))
        self._to_queue = {}
        insert(self.db, "frontier", fresh)
        if timed:
            self.db.execute(
                """INSERT INTO frontier SELECT site_id, depth, url_id, clock_timestamp() + wait * interval '1 s'
                   FROM json_to_recordset(%s) n(site_id int8, depth int, url_id int8, wait float8)""",
                [as_json(timed)],
            )

    def close(self) -> None:
        self.flush()
        self._save_counts()
        self._save_sites()

    def _save_counts(self) -> None:
        counts, added = self.counts, self.stats
        for state in ("fetched", "failed"):
            added[state] = counts[state] - self._counts_at_start[state]
        self.db.execute(
            """UPDATE crawls SET queued = %s, fetched = %s, failed = %s, skipped = %s, pending = %s, tallies = %s,
                      requests = requests + %s, retries = retries + %s, bytes = bytes + %s, revision = revision + 1,
                      cache_hits = cache_hits + %s, cache_misses = cache_misses + %s, bytes_saved = bytes_saved + %s
               WHERE id = %s""",
            [
                *(counts[name] for name in (*STATES, "pending")),
                as_json(dict(+self.tallies)),
                *(added[name] for name in ("requests", "retries", "bytes")),
                *(self.cache[name] for name in ("hits", "misses", "bytes_saved")),
                self.crawl_id,
            ],
        )
        if any(added.values()) or counts["queued"] != self._counts_at_start["queued"]:
            self.db.execute(
                f"""INSERT INTO crawl_stats AS s (crawl_id, at, queued, {", ".join(added)})
                    VALUES (%s, date_trunc('second', clock_timestamp()), %s {", %s" * len(added)})
                    ON CONFLICT (crawl_id, at) DO UPDATE
                    SET queued = excluded.queued, {", ".join(f"{name} = s.{name} + excluded.{name}" for name in added)}""",
                [self.crawl_id, counts["queued"], *added.values()],
            )

    def _save_sites(self) -> None:
        """Last, because dispatch passes over a site while it is locked."""
        if not self._sites:
            return
        lock_sites(self.db, list(self._sites))
        changes = [
            {
                "id": site_id,
                "admitted": site.admitted,
                "queued": site.queued,
                "wait": site.wait,
                "delay": site.crawl_delay,
            }
            for site_id, site in self._sites.items()
        ]
        self.db.execute(
            """UPDATE sites s SET admitted = s.admitted + n.admitted, queued = s.queued + n.queued,
                      due_at = least(s.due_at, now() + n.wait * interval '1 s'),
                      crawl_delay = greatest(s.crawl_delay, n.delay)
               FROM json_to_recordset(%s) n(id int8, admitted int8, queued int8, wait float8, delay float8)
               WHERE s.id = n.id""",
            [as_json(changes)],
        )
        if any(site.wait is not None for site in self._sites.values()):
            wake_workers(self.db)


def lock_sites(db: Connection, site_ids: list[int]) -> None:
    """In one order for all who wait for them, so that no two deadlock."""
    if len(site_ids) > 1:
        db.execute("SELECT FROM sites WHERE id = ANY(%s::int8[]) ORDER BY id FOR NO KEY UPDATE", [as_array(site_ids)])
