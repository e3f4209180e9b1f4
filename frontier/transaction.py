"""Locks a crawl for a change, and decides after each change whether the crawl has finished."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawlyard.crawling.policy.health import CAPS
from crawlyard.models.database import Connection, as_array, values
from crawlyard.models.urls import LinkType

from .admission import admit, queue_robots
from .discovery import Discovery
from .state import queue
from .state.crawl import LockedCrawl
from .state.url_cache import CHUNK, UrlRow

# Each of these selects URL ids from one crawl, shallowest first.
_UNCHECKED_LINKS = """SELECT id FROM urls WHERE crawl_id = %s AND state IS NULL AND link_type = ANY(%s::int2[])
                      ORDER BY depth, id"""
_OVER_MAX_PAGES = """SELECT id FROM urls WHERE crawl_id = %s AND state = 'skipped' AND reason = 'max_pages'
                     ORDER BY depth, id"""
_OVER_DOMAIN_CAP = """SELECT id FROM urls WHERE crawl_id = %s AND state = 'skipped' AND reason = 'max_pages_per_domain'
                      AND crawl_domain_id = ANY(%s) ORDER BY depth, id"""
_TRAPPED = """SELECT id FROM urls WHERE crawl_id = %s AND state = 'skipped' AND reason = 'trap' AND trap_pattern = ANY(%s)
              ORDER BY depth, id"""

# The URLs that are attached to the crawl's name, and that it has neither requested nor considered for that reason.
_ATTACHED = """
    SELECT url FROM traffic a WHERE name = %(name)s AND NOT EXISTS (
        SELECT FROM equivalent_urls(%(crawl)s, a.url) WHERE is_listed OR state <> 'skipped')
    ORDER BY traffic DESC NULLS LAST, url"""


class CrawlTransaction:
    """One change to one crawl. `crawl` holds its state, and `discovery` adds new URLs."""

    def __init__(self, crawl: LockedCrawl) -> None:
        self.crawl = crawl
        self.discovery = Discovery(crawl)

    def select(self, statement: str, *parameters: object) -> Iterator[UrlRow]:
        """Yields the rows whose ids a statement selects, in chunks. The statement's first parameter is the crawl id."""
        crawl = self.crawl
        crawl.flush()
        ids = values(crawl.db, statement, [crawl.id, *parameters])
        for start in range(0, len(ids), CHUNK):
            yield from crawl.urls.by_ids(ids[start : start + CHUNK]).values()
            crawl.flush()

    def admit_again(self, statement: str, *parameters: object) -> None:
        """Runs admission again for the skipped URLs that a statement selects."""
        for row in self.select(statement, *parameters):
            admit(self.crawl, row)

    def admit_queued_again(self, origin: str | None = None) -> None:
        """Runs admission again for all URLs in the frontier, or for those of one origin.

        The deepest URLs go first, so that a lowered page limit drops those furthest from the start URLs.
        """
        crawl = self.crawl
        crawl.flush()
        if origin:
            taken = queue.take_by_prefix(crawl.db, [crawl.domains.id_for_url(f"{origin}/")], f"{origin}/")
        else:
            crawl_domain_ids = values(crawl.db, "SELECT id FROM crawl_domains WHERE crawl_id = %s", [crawl.id])
            taken = queue.take_by_prefix(crawl.db, crawl_domain_ids, "")
        self._admit_taken(taken)

    def admit_awaiting(self, origin: str) -> None:
        """Runs admission for the URLs that were waiting for an origin's robots.txt, deepest first."""
        crawl = self.crawl
        crawl.flush()
        self._admit_taken(queue.take_awaiting(crawl.db, crawl.domains.id_for_url(f"{origin}/"), origin))

    def _admit_taken(self, taken: list[tuple[int, float]]) -> None:
        crawl = self.crawl
        for start in range(0, len(taken), CHUNK):
            waits = dict(taken[start : start + CHUNK])
            for row in crawl.urls.by_ids(waits).values():
                admit(crawl, row, waits[row.id])
            crawl.flush()

    def reread_stale_robots(self) -> None:
        for origin in self.crawl.origins.stale():
            queue_robots(self.crawl, origin)

    @property
    def stop_reason(self) -> str | None:
        """The limit that stopped the crawl early, if any."""
        return next((cap for cap in CAPS if self.crawl.counters.tallies[f"skipped:{cap}"]), None)

    def close(self) -> None:
        """Finishes the crawl if no work is left, restarts it if it has new work, and saves the changes."""
        crawl = self.crawl
        self.discovery.correct_depths()
        if self._is_out_of_work:
            self._admit_up_to_limits()
        if self._is_out_of_work:
            self._queue_attached_urls()
        if self._is_out_of_work:
            self._queue_link_checks()
        if self._is_out_of_work:
            crawl.set_state("finished", self.stop_reason)
        elif crawl.state == "finished" and crawl.counters.pending:
            crawl.set_state("running")
        crawl.save()

    @property
    def _is_out_of_work(self) -> bool:
        return self.crawl.state == "running" and not self.crawl.counters.pending

    def _admit_up_to_limits(self) -> None:
        """Queues URLs that were skipped for a page limit or as a suspected trap, if the limit now has room."""
        crawl = self.crawl
        options, counters = crawl.config.options, crawl.counters
        if counters.tallies["skipped:max_pages"] and options.max_pages and counters.admitted < options.max_pages:
            for row in self.select(_OVER_MAX_PAGES):
                admit(crawl, row)
                if counters.admitted >= options.max_pages:
                    break
        cap = options.max_pages_per_domain
        if counters.tallies["skipped:max_pages_per_domain"] and cap and (below_cap := crawl.domains.below_cap(cap)):
            self.admit_again(_OVER_DOMAIN_CAP, below_cap)
        if counters.tallies["skipped:trap"] and (patterns := crawl.traps.patterns_with_allowance()):
            self.admit_again(_TRAPPED, patterns)

    def _queue_attached_urls(self) -> None:
        """Queues the URLs that have traffic. They come after the linked pages, so that a page limit favors those."""
        crawl = self.crawl
        if not crawl.config.options.list_mode:
            crawl.flush()
            self.discovery.add_unlinked(values(crawl.db, _ATTACHED, {"name": crawl.config.name, "crawl": crawl.id}))

    def _queue_link_checks(self) -> None:
        """Queues the external links and assets. They come last, when it is known which URLs are not pages."""
        options = self.crawl.config.options
        link_types = [LinkType.FOLLOW, LinkType.NOFOLLOW] if options.check_external else []
        link_types += [LinkType.ASSET, LinkType.REFERENCE] if options.check_assets else []
        if link_types:
            for row in self.select(_UNCHECKED_LINKS, as_array(map(int, link_types))):
                row.is_link_check = True
                admit(self.crawl, row)


@contextmanager
def crawl_transaction(
    db: Connection, crawl_id: int, *, shares_config: bool = True
) -> Iterator[CrawlTransaction | None]:
    """Locks a crawl, and saves its changes when the block ends. Yields None if the crawl has been deleted."""
    crawl = LockedCrawl.lock(db, crawl_id, shares_config=shares_config)
    change = CrawlTransaction(crawl) if crawl else None
    yield change
    if change:
        change.close()
