"""Adds the URLs found in start URLs, links, redirects and sitemaps, and keeps each at its minimum depth."""

from collections.abc import Callable, Iterable

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.traps import MAX_REDIRECTS, Lineage, LinkSource, after_redirect, links_of_parser
from crawlyard.crawling.policy.urls import host_of, origin_of
from crawlyard.crawling.records import Document, Sitemap
from crawlyard.models.database import Record, as_array, insert
from crawlyard.models.urls import UNLINKED_DEPTH, UNREACHED_DEPTH, LinkType, Seed

from .admission import admit, is_in_scope
from .state import queue
from .state.crawl import LockedCrawl
from .state.fingerprints import ComparedPage
from .state.known_urls import KnownUrls
from .state.url_cache import CHUNK, UrlRow
from .targets import PAGES_AT_A_TIME, Link

_STORED_SITEMAP_ENTRIES = "SELECT sitemap_id, url_id FROM sitemap_entries WHERE sitemap_id = ANY(%s::int8[])"


def _no_lineage(_url: str) -> Lineage:
    return Lineage()


def _sitemap_lineage(url: str) -> Lineage:
    return Lineage(trap_pattern=f"sitemaps: {origin_of(url)[:300]}/*")


def redirect_moves_scope(row: UrlRow, target: str) -> bool:
    """Checks whether a start URL's redirect widens the scope. One from a file must redirect within its own domain."""
    if row.seed == Seed.LISTED:
        return domain_of(host_of(target)) == domain_of(host_of(row.url))
    return row.seed == Seed.TYPED


class Discovery:
    """Keeps the best link to each URL, and reconsiders queuing the URL whenever a better link is found.

    A link that may be followed is better than a nofollow link or an asset. After that, a shallower link is better.
    """

    def __init__(self, crawl: LockedCrawl) -> None:
        self._crawl, self._db, self._urls = crawl, crawl.db, crawl.urls
        self.learned: KnownUrls = {}  # only valid once the transaction commits
        self._old_depths: dict[int, int] = {}  # of the fetched or queued URLs whose depth has changed

    def add_seeds(self, urls: list[str], seed: Seed) -> None:
        self.widen_scope(urls, by_redirect=False)
        for start in range(0, len(urls), CHUNK):
            for row in self._urls.by_urls(urls[start : start + CHUNK]).values():
                self._record_link(row, LinkType.FOLLOW, 0, None, _no_lineage, seed)
            self.correct_depths()

    def add_unlinked(self, urls: list[str]) -> None:
        """Adds pages that the user wants requested although no link may lead to them. They do not widen the scope."""
        in_scope = [url for url in urls if url in self._crawl.scope]
        for start in range(0, len(in_scope), CHUNK):
            for row in self._urls.by_urls(in_scope[start : start + CHUNK]).values():
                self._record_link(row, LinkType.FOLLOW, UNLINKED_DEPTH, None, _no_lineage, is_listed=True)
            self.correct_depths()

    def widen_scope(self, urls: Iterable[str], *, by_redirect: bool) -> None:
        """Adds these URLs to the scope, and admits the previously seen links that are now in it."""
        crawl = self._crawl
        if not (new := [url for url in urls if url not in crawl.scope]):
            return
        crawl.flush()
        if not crawl.config.options.list_mode:  # A list check follows no links.
            crawl.out_of_scope.update()
        links = crawl.out_of_scope.under(crawl.scope.widen(new, by_redirect=by_redirect))
        for start in range(0, len(links), CHUNK):
            for row in self._record_stored_links(links[start : start + CHUNK]):
                if row.state is None or row.is_link_check:  # It had its row already, with this link or a better one.
                    self._admit_if_in_scope(row)
            crawl.flush()

    def mark_actions(self, documents: Iterable[Document]) -> list[UrlRow]:
        """Flags the URLs that these pages link to as actions, such as delete buttons. Returns those newly flagged.

        Call it before following the pages' links.
        """
        rows = self._urls.by_urls(url for document in documents for url in document.action_links).values()
        marked = [row for row in rows if not row.is_action]
        for row in marked:
            row.is_action = True
            self._urls.mark_changed(row)
        return marked

    def follow_links(self, page: UrlRow, document: Document, promising: list[tuple[str, int]]) -> None:
        """Records the page's promising links: those that may be better than the best known link to their target."""
        crawl, rows = self._crawl, self._urls.by_urls(url for url, _ in promising)
        links, depth = [(rows[url], link_type) for url, link_type in promising], page.depth + 1
        not_admitted = [
            row.url
            for row, link_type in links
            if link_type == LinkType.FOLLOW
            and row.state in (None, "skipped")
            and ((link_type, depth) < row.link_priority or row.reason == "trap")
            and row.url in crawl.scope
        ]
        of_parser = links_of_parser(document) if crawl.config.options.parser else frozenset[str]()
        content = ComparedPage(crawl.fingerprints, page, document)
        source = LinkSource(page.url, page.lineage, not_admitted, content, of_parser)
        if page.trap_pattern and source.brought_something_new():
            crawl.traps.refund_one(page.trap_pattern)
        for row, link_type in links:
            self._record_link(row, link_type, depth, page.id, source.lineage_of)

    def follow_redirect(self, row: UrlRow, url: str) -> None:
        (target,) = self._urls.by_urls([url], row.role).values()
        row.redirect_to, row.redirect_to_id = target.url, target.id
        seed = row.seed if redirect_moves_scope(row, url) else Seed.NO
        lineage = after_redirect(url, row.lineage)
        if target.depth == UNREACHED_DEPTH:  # This also counts the redirects of link checks, which are out of scope.
            target.set_lineage(lineage)
        link_type = LinkType.FOLLOW if row.is_action and row.is_page else row.link_type  # admitted by --allow-unsafe
        self._record_link(target, link_type, row.depth, row.id, lambda _: lineage, seed, is_listed=row.is_listed)

    def follow_stylesheet(self, row: UrlRow, urls: list[str]) -> None:
        """Records the assets that a stylesheet loads. An import counts as a hop, so that endless imports end."""
        if row.hops >= MAX_REDIRECTS:
            return
        for target in self._urls.by_urls(urls).values():
            if target.depth == UNREACHED_DEPTH:
                target.set_lineage(Lineage(hops=row.hops + 1))
            self._record_link(target, LinkType.ASSET, row.depth + 1, row.id, None)

    def follow_sitemap(self, row: UrlRow, sitemap: Sitemap) -> None:
        if self._crawl.config.options.list_mode:
            return
        pages = self._urls.by_urls(sitemap.pages)
        for page in pages.values():
            self._record_link(page, LinkType.FOLLOW, row.depth, row.id, _no_lineage, is_listed=True)
        sitemaps = self.add_sitemaps(sitemap.sitemaps, row.depth, row.id)
        listed = [*pages.items(), *((each.url, each) for each in sitemaps)]
        entries: list[Record] = [{"sitemap_id": row.id, "url_id": target.id} for _, target in listed]
        for entry, (url, _) in zip(entries, listed, strict=True):
            if details := sitemap.details.get(url):
                entry |= {"lastmod": details.lastmod, "alternates": details.alternates or None}
        insert(self._db, "sitemap_entries", entries, skip_existing=True)

    def add_sitemaps(
        self, urls: list[str], depth: int, found_on: int, link_type: int = LinkType.FOLLOW
    ) -> list[UrlRow]:
        """Adds sitemaps. A sitemap whose URL was guessed has the link type REFERENCE, and may not exist."""
        rows = list(self._urls.by_urls(urls, "sitemap").values())
        for row in rows:
            self._record_link(row, link_type, depth, found_on, _sitemap_lineage)
        return rows

    def _record_link(
        self,
        row: UrlRow,
        link_type: int,
        depth: int,
        found_on: int | None,
        lineage_of: Callable[[str], Lineage] | None,
        seed: int = Seed.NO,
        *,
        is_listed: bool = False,
    ) -> None:
        """Records one link to a URL. If it is the best link so far, a URL that was not queued is considered again."""
        is_better_link = (link_type, depth) < row.link_priority
        is_changed = is_better_link or seed > row.seed or is_listed > row.is_listed
        if is_better_link:
            if row.state in ("queued", "fetched") and depth != row.depth:
                self._old_depths.setdefault(row.id, row.depth)
            row.link_type, row.depth, row.found_on = link_type, depth, found_on
        if is_changed:
            row.seed, row.is_listed = max(row.seed, seed), row.is_listed or is_listed
            self._urls.mark_changed(row)
        may_clear_trap = row.reason == "trap" and link_type == LinkType.FOLLOW
        if (is_changed or may_clear_trap) and (row.state in (None, "skipped") or row.is_link_check):
            if lineage_of and link_type == LinkType.FOLLOW and is_in_scope(self._crawl, row):
                row.set_lineage(lineage_of(row.url))
            self._admit_if_in_scope(row)
        if row.role == "page" and row.reason != "trap":  # A link from another page may still admit a trapped URL.
            self.learned[row.url] = row.link_priority

    def _admit_if_in_scope(self, row: UrlRow) -> None:
        crawl = self._crawl
        if not is_in_scope(crawl, row):
            return
        if row.is_link_check and row.state == "queued":
            crawl.make_page(row)
            return
        if row.is_link_check:  # Only its headers were read, so it is fetched again as a page.
            crawl.move(row, None)
            self._db.execute("DELETE FROM tries WHERE url_id = %s", [row.id])
            self._db.execute("DELETE FROM page_links WHERE url_id = %s", [row.id])  # in case it is a stylesheet
            row.is_link_check, row.attempts, row.temporary_errors, row.rate_limits = False, 0, 0, 0
        admit(crawl, row)

    def correct_depths(self) -> None:
        """Propagates changed depths to all URLs that are reached through them. The pages' links must be saved first."""
        while True:
            old_depths, self._old_depths = self._old_depths, {}
            rows = self._urls.by_ids(old_depths).values()
            self._crawl.flush()
            if not old_depths:
                return
            queue.change_depths(self._db, [(row, old_depths[row.id]) for row in rows if row.state == "queued"])
            fetched = [row for row in rows if row.state == "fetched"]
            self._crawl.out_of_scope.note_sources([row.id for row in fetched])
            for start in range(0, len(fetched), PAGES_AT_A_TIME):
                self._follow_again(fetched[start : start + PAGES_AT_A_TIME])

    def _follow_again(self, sources: list[UrlRow]) -> None:
        """Follows the stored redirects, sitemap entries and links of these URLs from their new depths."""
        by_id, targets = {row.id: row for row in sources}, self._crawl.targets
        steps = [(row.redirect_to_id, row.link_type, row) for row in sources if row.redirect_to_id]
        for source, target in self._db.execute(_STORED_SITEMAP_ENTRIES, [as_array(by_id)]).fetchall():
            steps.append((target, LinkType.FOLLOW, by_id[source]))
        rows = self._urls.by_ids({target for target, *_ in steps})
        for target, link_type, source in steps:
            self._record_if_better(rows[target], link_type, source.depth, source.id)
        links = filter(targets.may_be_best, targets.stored_links(sources))
        self._record_stored_links([link for link in links if targets.may_be_requested(link.url, link.link_type)])

    def _record_stored_links(self, links: list[Link]) -> Iterable[UrlRow]:
        """Records links that were read from the database, and returns the rows of their targets."""
        rows = self._urls.by_urls(link.url for link in links)
        for link in links:
            self._record_if_better(rows[link.url], link.link_type, link.depth, link.source_id)
        return rows.values()

    def _record_if_better(self, row: UrlRow, link_type: int, depth: int, found_on: int) -> None:
        if (link_type, depth) < row.link_priority:
            self._record_link(row, link_type, depth, found_on, None)
