"""Takes in the URLs that seeds, links, redirects and sitemaps lead to, and keeps each at its least depth."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.traps import Lineage, LinkSource, after_redirect
from crawlyard.crawling.policy.urls import folder_of, host_of, origin_of
from crawlyard.crawling.records import ASSET_KINDS, LINK_KINDS, NAVIGATION_KINDS, Document, Sitemap
from crawlyard.models.database import as_array, as_json, insert
from crawlyard.models.urls import LinkType, Seed

from .admission import Admission
from .state.counters import Ledger
from .state.fingerprints import ContentFingerprints
from .state.known_urls import STANDING, Known, standing
from .state.url_cache import UrlRow

# What is known of each link of a page, and those links that may tell something new about their targets.
Sifted = tuple[list[tuple[int, int] | None], list[tuple[str, int]]]
CHUNK = 5000


def _vias(followed: LinkType, marked_nofollow: LinkType) -> dict[str, int]:
    vias = {kind: LinkType.ASSET if kind in ASSET_KINDS else LinkType.REFERENCE for kind in LINK_KINDS}
    vias |= {kind.upper(): link_type for kind, link_type in vias.items()}
    vias |= dict.fromkeys(NAVIGATION_KINDS, followed) | dict.fromkeys(NAVIGATION_KINDS.upper(), marked_nofollow)
    return {kind: int(link_type) for kind, link_type in vias.items()}


_USUAL = _vias(LinkType.FOLLOW, LinkType.NOFOLLOW)
_FOLLOW_ALL = _vias(LinkType.FOLLOW, LinkType.FOLLOW)
_FOLLOW_NONE = _vias(LinkType.NOFOLLOW, LinkType.NOFOLLOW)


def _no_lineage(_url: str) -> Lineage:
    return Lineage()


def _sitemap_lineage(url: str) -> Lineage:
    return Lineage(suspicion=f"sitemaps: {origin_of(url)[:300]}/*")


class Discovery:
    def __init__(self, ledger: Ledger, admission: Admission, known: Known | None = None) -> None:
        self._ledger, self._db, self._rows, self._admission = ledger, ledger.db, ledger.rows, admission
        self._known = {} if known is None else known
        self.learnt: Known = {}  # true only once the transaction commits
        self.repeats = ContentFingerprints(ledger.db, ledger.crawl_id)
        self._sifted: dict[tuple[int, int], Sifted] = {}
        self._came_closer: dict[int, int] = {}  # fetched or queued rows, and the depth they had

    def add_seeds(self, urls: list[str], seed: Seed) -> None:
        self.widen_scope(urls)
        for start in range(0, len(urls), CHUNK):
            for row in self._rows.with_urls(urls[start : start + CHUNK]).values():
                self._offer(row, LinkType.FOLLOW, 0, None, _no_lineage, seed)
            self.settle_depths()

    def widen_scope(self, urls: Iterable[str]) -> None:
        ledger = self._ledger
        outside = [url for url in urls if url not in ledger.config.scope]
        if not outside:
            return
        # A copy, because other threads share the config and this transaction may yet fail.
        config = ledger.config = replace(
            ledger.config, version=ledger.config.version + 1, roots=list(ledger.config.roots)
        )
        for url in outside:
            if url not in config.scope:
                config.scope.add(url)
                config.roots.append(folder_of(url))
        self._db.execute(
            """UPDATE crawls SET version = version + 1, roots = ARRAY(SELECT json_array_elements_text(%s))
               WHERE id = %s""",
            [as_json(config.roots), ledger.crawl_id],
        )
        self._ledger.flush()
        self._take_in_what_is_now_in_scope()

    def _take_in_what_is_now_in_scope(self) -> None:
        ledger = self._ledger
        with self._db.cursor("outside") as cursor:
            cursor.execute(
                """SELECT id, url FROM urls
                   WHERE crawl_id = %s AND role = 'page' AND link_type <= 1 AND (state IS NULL OR is_link_check)""",
                [ledger.crawl_id],
            )
            ids = [url_id for url_id, url in cursor if url in ledger.config.scope]
        for row in self._rows.with_ids(ids).values():
            self._consider(row)

    def preload(self, pages: list[tuple[UrlRow, Document]]) -> None:
        """Look up a whole batch's links at once."""
        self._sifted = {(row.id, row.depth): self._sift(row, document) for row, document in pages}
        self._rows.with_urls(url for _, links in self._sifted.values() for url, _ in links)
        self.repeats.preload(
            (row, document) for row, document in pages if row.lineage.is_watched and self._sifted[row.id, row.depth][1]
        )

    def _vias_from(self, row: UrlRow) -> dict[str, int]:
        options = self._ledger.config.options
        if options.list_mode or (row.directives and "nofollow" in row.directives and not options.ignore_robots):
            return _FOLLOW_NONE
        return _FOLLOW_ALL if options.follow_nofollow else _USUAL

    def _sift(self, row: UrlRow, document: Document) -> Sifted:
        vias, urls = self._vias_from(row), document.links.targets
        notes = list(map(self._known.get, urls))
        offered = {kind: standing(vias[kind], row.depth + 1) for kind in set(document.links.kinds)}
        links = zip(urls, document.links.kinds, notes, strict=True)
        return notes, [(url, vias[kind]) for url, kind, note in links if note is None or note[1] > offered[kind]]

    def follow_links(self, row: UrlRow, document: Document) -> list[int]:
        """Returns the ids of the links' targets."""
        notes, links = self._sifted.get((row.id, row.depth)) or self._sift(row, document)
        targets = self._rows.with_urls(url for url, _ in links)
        scope = self._ledger.config.scope
        untaken = [
            url
            for url, link_type in links
            if link_type == LinkType.FOLLOW and targets[url].state in (None, "skipped") and url in scope
        ]
        source = LinkSource(row.url, row.lineage, untaken, lambda: self.repeats.is_repeat(row, document))
        if row.suspicion and source.brought_something_new():
            self._admission.use_allowance(row.suspicion, -1)
        for url, link_type in links:
            self._offer(targets[url], link_type, row.depth + 1, row.id, source.lineage_of)
        return [note[0] if note else targets[url].id for url, note in zip(document.links.targets, notes, strict=True)]

    def follow_redirect(self, row: UrlRow, url: str) -> None:
        (target,) = self._rows.with_urls([url], row.role).values()
        row.redirect_to_id = target.id
        seed = row.seed if self.seed_may_move(row, url) else Seed.NO
        lineage = after_redirect(url, row.lineage)
        if self._rows.is_new(target):  # a chain of checks is counted too, though it lies outside the scope
            target.descend_from(lineage)
        self._offer(target, row.link_type, row.depth, row.id, lambda _: lineage, seed)

    def seed_may_move(self, row: UrlRow, url: str) -> bool:
        """Whether this redirect takes the scope with it."""
        if row.seed == Seed.LISTED:
            return domain_of(host_of(url)) == domain_of(host_of(row.url))
        return row.seed == Seed.TYPED

    def follow_sitemap(self, row: UrlRow, sitemap: Sitemap) -> None:
        if self._ledger.config.options.list_mode:
            return
        pages = self._rows.with_urls(sitemap.pages).values()
        for page in pages:
            self._offer(page, LinkType.FOLLOW, row.depth, row.id, _no_lineage)
        listed = [*pages, *self.add_sitemaps(sitemap.sitemaps, row.depth, row.id)]
        entries = [{"sitemap_id": row.id, "url_id": target.id} for target in listed]
        insert(self._db, "sitemap_entries", entries, skip_existing=True)

    def add_sitemaps(self, urls: list[str], depth: int, found_on: int) -> list[UrlRow]:
        rows = list(self._rows.with_urls(urls, "sitemap").values())
        for row in rows:
            self._offer(row, LinkType.FOLLOW, depth, found_on, _sitemap_lineage)
        return rows

    def _offer(
        self,
        row: UrlRow,
        link_type: int,
        depth: int,
        found_on: int | None,
        lineage: Callable[[str], Lineage] | None,
        seed: int = Seed.NO,
    ) -> None:
        is_better = (link_type, depth) < (row.link_type, row.depth) or seed > row.seed
        if (link_type, depth) < (row.link_type, row.depth):
            if row.state in ("queued", "fetched") and depth != row.depth:
                self._came_closer.setdefault(row.id, row.depth)
            row.link_type, row.depth, row.found_on = link_type, depth, found_on
        if is_better:
            row.seed = max(row.seed, seed)
            self._rows.touch(row)
        was_trapped = row.reason == "trap" and link_type == LinkType.FOLLOW
        if (is_better or was_trapped) and (row.state in (None, "skipped") or row.is_link_check):
            if lineage and link_type == LinkType.FOLLOW and self._admission.belongs(row):
                row.descend_from(lineage(row.url))
            self._consider(row)
        if row.role == "page" and row.reason != "trap":  # another page may yet vouch for a trapped URL
            self.learnt[row.url] = row.id, standing(row.link_type, row.depth)

    def _consider(self, row: UrlRow) -> None:
        if not self._admission.belongs(row):
            return
        if row.is_link_check and row.state == "queued":
            self._ledger.count(False, row.site_id, "queued", None, -1)
            row.is_link_check = False
            self._ledger.count(row.is_page, row.site_id, "queued", None, 1)
            self._rows.touch(row)
            return
        if row.is_link_check:  # only its headers were read
            self._ledger.move(row, None)
            self._db.execute("DELETE FROM tries WHERE url_id = %s", [row.id])
            row.is_link_check, row.attempts, row.faults, row.rate_limits = False, 0, 0, 0
        self._admission.judge(row)

    def settle_depths(self) -> None:
        """Pass a shorter way on to all that lies behind it. The pages' links must have been written."""
        while True:
            closer, self._came_closer = self._came_closer, {}
            rows = self._rows.with_ids(closer)
            self._ledger.flush()
            if not closer:
                return
            self._reorder_frontier([(row, closer[row.id]) for row in rows.values() if row.state == "queued"])
            fetched = [row for row in rows.values() if row.state == "fetched"]
            for start in range(0, len(fetched), 500):
                self._offer_again(fetched[start : start + 500])

    def _reorder_frontier(self, moved: list[tuple[UrlRow, int]]) -> None:
        if moved:
            self._db.execute(
                """UPDATE frontier f SET depth = n.new FROM json_to_recordset(%s) n(site int8, id int8, old int, new int)
                   WHERE (f.site_id, f.depth, f.url_id) = (n.site, n.old, n.id)""",
                [as_json([{"site": row.site_id, "id": row.id, "old": old, "new": row.depth} for row, old in moved])],
            )

    def _offer_again(self, sources: list[UrlRow]) -> None:
        by_id = {row.id: row for row in sources}
        ids = as_array(by_id)
        offers = [(row.redirect_to_id, row.link_type, row.depth, row.id) for row in sources if row.redirect_to_id]
        query = "SELECT sitemap_id, url_id FROM sitemap_entries WHERE sitemap_id = ANY(%s::int8[])"
        for source, target in self._db.execute(query, [ids]).fetchall():
            offers.append((target, LinkType.FOLLOW, by_id[source].depth, source))
        query = "SELECT url_id, targets, kinds FROM page_links WHERE url_id = ANY(%s::int8[])"
        for source, targets, kinds in self._db.execute(query, [ids]).fetchall():
            vias, depth = self._vias_from(by_id[source]), by_id[source].depth + 1
            offers += [(target, vias[kind], depth, source) for target, kind in zip(targets, kinds, strict=True)]
        query = f"SELECT id, {STANDING} FROM urls WHERE id = ANY(%s::int8[])"
        standings: dict[int, int] = dict(self._db.execute(query, [as_array({offer[0] for offer in offers})]).fetchall())
        offers = [offer for offer in offers if standing(offer[1], offer[2]) < standings[offer[0]]]
        rows = self._rows.with_ids({offer[0] for offer in offers})
        for target, link_type, depth, source in offers:
            self._offer(rows[target], link_type, depth, source, None)
