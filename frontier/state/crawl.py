"""The state of one crawl, while a transaction holds the lock on its row.

Every change to a crawl takes that lock, so depths, limits and finishing need no other locks. Every change to a URL's
state goes through `move` or `drop_queued`, which keeps the counters consistent with the rows.
"""

from collections.abc import Mapping
from typing import Self

from crawlyard.crawling.records import STATES
from crawlyard.frontier import outbox
from crawlyard.frontier.boilerplate import save_boilerplate
from crawlyard.frontier.config import CrawlConfig, cached_config, load_config
from crawlyard.frontier.crawls import RUN_SECONDS
from crawlyard.frontier.health import save_health
from crawlyard.frontier.staging import restore_own_noindex_headers
from crawlyard.frontier.targets import Targets
from crawlyard.models.database import Connection, Record, as_json, records, wake_workers

from . import queue
from .counters import CrawlCounters
from .crawl_domains import CrawlDomains
from .fingerprints import ContentFingerprints
from .origins import Origins
from .out_of_scope import OutOfScopeLinks
from .queue import AFTER_ROBOTS, AT_ONCE
from .scope import CrawlScope
from .spellings import Spellings
from .traps import TrapAllowances
from .url_cache import UrlCache, UrlRow

_LOCK = f"""SELECT version, state, {RUN_SECONDS} AS run_seconds, tallies, queued, fetched, failed, skipped, pending,
                   redirect_roots, has_link_index, health
            FROM crawls WHERE id = %s FOR NO KEY UPDATE"""

# Also stops or starts the clock that --max-time reads.
_SET_STATE = f"""
    UPDATE crawls SET state = %(state)s, stop_reason = %(reason)s, login_problem = NULL, run_seconds = {RUN_SECONDS},
           webhook_problem = NULL, health = NULL, health_reasons = '[]', is_accepted = false,
           running_since = CASE WHEN %(state)s = 'running' THEN clock_timestamp() END,
           finished_at = CASE WHEN %(state)s IN ('finished', 'cancelled') THEN clock_timestamp() END
    WHERE id = %(id)s"""


class LockedCrawl:
    """Collects one transaction's changes to a crawl in memory, and writes them in bulk."""

    def __init__(self, db: Connection, config: CrawlConfig, row: Record) -> None:
        self.db, self.config, self.id = db, config, config.crawl_id
        self.state: str = row["state"]
        self._has_health: bool = row["health"] is not None
        self._run_seconds: float = row["run_seconds"]
        self.counters = CrawlCounters({state: row[state] for state in STATES}, row["pending"], row["tallies"])
        self.scope = CrawlScope(db, config, row["redirect_roots"])
        self.targets = Targets(db, self.id, config.options, self.scope)
        self.out_of_scope = OutOfScopeLinks(db, self.id, self.scope, self.targets, exists=row["has_link_index"])
        # A list check asks what each URL returns, exactly as it is written.
        self.urls = UrlCache(db, self.id, None if config.options.list_mode else Spellings(db, self.id, config.name))
        self.domains = CrawlDomains(db, self.id)
        self.origins = Origins(db, self.id, config.options.user_agent)
        self.traps = TrapAllowances(db, self.id)
        self.fingerprints = ContentFingerprints(db, self.id)
        self._to_queue: dict[int, tuple[UrlRow, float]] = {}

    @classmethod
    def lock(cls, db: Connection, crawl_id: int, *, shares_config: bool) -> Self | None:
        """Locks the crawl's row. Returns None if the crawl has been deleted.

        A transaction that may change the options must not share the cached config, because it could still roll back.
        """
        if not (rows := records(db, _LOCK, [crawl_id])):
            return None
        config = cached_config(db, crawl_id, rows[0]["version"]) if shares_config else load_config(db, crawl_id)
        return cls(db, config, rows[0]) if config else None

    @property
    def has_ended(self) -> bool:
        return self.state in ("finished", "cancelled")

    @property
    def is_out_of_time(self) -> bool:
        limit = self.config.options.max_time
        return limit is not None and self._run_seconds >= limit

    def set_state(self, state: str, stop_reason: str | None = None) -> None:
        """Sets the crawl's state. If this ends the crawl, its webhook is added to the outbox."""
        self.state, self._has_health = state, False
        self.db.execute(_SET_STATE, {"state": state, "reason": stop_reason, "id": self.id})
        wake_workers(self.db)  # so that a crawl that is no longer running stops its requests at once
        if self.has_ended:
            self.out_of_scope.drop()
            if self.config.options.webhook or self.config.secrets_problem:  # The secrets may include a webhook.
                outbox.add_entry(self.db, self.id, "webhook")

    def accept(self) -> None:
        """Records that the user accepted the crawl although its health check failed."""
        self.db.execute("UPDATE crawls SET is_accepted = true WHERE id = %s", [self.id])
        self._has_health = False

    def pause_because(self, problem: str) -> None:
        """Pauses a running crawl that cannot use its credentials or its parser, and records why."""
        if self.state == "running":
            self.set_state("paused")
            self.db.execute("UPDATE crawls SET login_problem = %s WHERE id = %s", [problem, self.id])

    def save_credential_redirects(self, redirects: Mapping[str, str]) -> None:
        """Records the redirect targets that may receive credentials, and makes the workers reload the config."""
        self.db.execute("UPDATE credentials SET redirects = %s WHERE crawl_id = %s", [as_json(redirects), self.id])
        self.db.execute("UPDATE crawls SET version = version + 1 WHERE id = %s", [self.id])

    def move(self, row: UrlRow, state: str | None, reason: str | None = None, detail: str | None = None) -> None:
        """Changes a URL's state, and updates the counters."""
        self._count(-1, row.is_page, row.crawl_domain_id, row.state, row.reason)
        row.state, row.reason, row.detail = state, reason, detail
        self._count(1, row.is_page, row.crawl_domain_id, state, reason)
        self._to_queue.pop(row.id, None)
        self.urls.mark_changed(row)

    def make_page(self, row: UrlRow) -> None:
        """Makes a page of a URL that was queued only to check its status. It stays in the frontier or its lease."""
        self._count(-1, False, row.crawl_domain_id, "queued", None)
        row.is_link_check = False
        self._count(1, row.is_page, row.crawl_domain_id, "queued", None)
        self.urls.mark_changed(row)

    def _count(
        self, change: int, is_page: bool, crawl_domain_id: int | None, state: str | None, reason: str | None
    ) -> None:
        self.counters.count_urls(change, is_page=is_page, state=state, reason=reason)
        if is_page and crawl_domain_id and state:
            self.domains.count_pages(change, crawl_domain_id, state)

    def enqueue(self, row: UrlRow, wait: float = AT_ONCE) -> None:
        """Adds a URL to the frontier. It must have a `crawl_domain_id`, and must not be in the frontier or a lease."""
        last_failure = (row.reason, row.detail) if row.attempts else (None, None)
        self.move(row, "queued", *last_failure)
        self._to_queue[row.id] = row, wait

    def drop_queued(self, reason: str, crawl_domain_id: int | None = None) -> list[queue.Dropped]:
        """Skips the queued URLs of the crawl or of one domain. A page that was already tried fails instead."""
        self.flush()
        groups = queue.drop(self.db, self.id, crawl_domain_id, reason)
        for group in groups:
            self._count(-group.number, group.is_page, group.crawl_domain_id, "queued", None)
            self._count(group.number, group.is_page, group.crawl_domain_id, group.state, group.reason)
        return groups

    def flush(self) -> None:
        """Writes the cached URL rows and clears the cache. Rows that were loaded earlier must not be changed again."""
        if not self.urls.has_changes:  # A URL that is waiting to be queued also counts as changed.
            self.urls.save()
            return
        waiting, self._to_queue = list(self._to_queue.values()), {}
        with self.db.pipeline():
            self.urls.save()
            queue.add(self.db, waiting)
        for row, wait in waiting:
            if row.crawl_domain_id and wait != AFTER_ROBOTS:
                self.domains.make_due(row.crawl_domain_id, wait)

    def save(self) -> None:
        """Writes every change. An ended crawl's health is saved in the same transaction, so it is never missing."""
        self.flush()
        with self.db.pipeline():  # one round trip, because other transactions are waiting for the lock
            self.fingerprints.save()
            self.traps.save()
            self.counters.save(self.db, self.id)
            self.domains.save()  # last, because the dispatcher skips a domain while its row is locked
        if self.has_ended:
            if self.counters.have_changed or not self._has_health:
                if self.config.options.staging:
                    restore_own_noindex_headers(self.db, self.id)
                save_health(self.db, self.id)
                if self.config.options.main_text:
                    save_boilerplate(self.db, self.id)
            outbox.add_follow_ups(self.db, self.id)
