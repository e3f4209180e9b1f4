"""Creates the rows in `urls` for a batch's link targets, before the crawl is locked.

Most targets are assets or are out of scope. They need no decision, so their rows are complete immediately. The others
start with UNREACHED_DEPTH, and `Discovery` decides whether to queue them once the crawl is locked.
"""

from itertools import chain

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.records import ASSET_KINDS, LINK_KINDS, NAVIGATION_KINDS, Document, Result
from crawlyard.models.database import Connection, as_array, lock_part_of_crawl
from crawlyard.models.urls import UNREACHED_DEPTH, LinkType

from .config import CrawlConfig
from .state import known_urls
from .state.known_urls import BestLink, KnownUrls, Missing
from .state.scope import current_scope

_UNREACHED = BestLink(LinkType.REFERENCE, UNREACHED_DEPTH, None)
# The depths of those URLs that are still in these leases.
_LEASED_DEPTHS = """SELECT id, depth FROM urls WHERE id = ANY(%s::int8[])
                    AND id = ANY(ARRAY(SELECT unnest(url_ids) FROM leases WHERE id = ANY(%s::int8[])))"""


def _link_types(unmarked: LinkType, marked_nofollow: LinkType) -> dict[str, int]:
    types = {kind: LinkType.ASSET if kind in ASSET_KINDS else LinkType.REFERENCE for kind in LINK_KINDS}
    types |= {kind.upper(): link_type for kind, link_type in types.items()}
    types |= dict.fromkeys(NAVIGATION_KINDS, unmarked) | dict.fromkeys(NAVIGATION_KINDS.upper(), marked_nofollow)
    return {kind: int(link_type) for kind, link_type in types.items()}


_USUAL = _link_types(LinkType.FOLLOW, LinkType.NOFOLLOW)
_FOLLOW_ALL = _link_types(LinkType.FOLLOW, LinkType.FOLLOW)
_FOLLOW_NONE = _link_types(LinkType.NOFOLLOW, LinkType.NOFOLLOW)


def link_types_on(directives: list[str] | None, options: CrawlOptions) -> dict[str, int]:
    """Maps each kind of link in `Links.kinds` to its `LinkType`, which depends on the page's robots directives."""
    if options.list_mode or (directives and "nofollow" in directives and not options.ignore_robots):
        return _FOLLOW_NONE
    return _FOLLOW_ALL if options.follow_nofollow else _USUAL


class PageTargets:
    """The targets of one page's links, as they were known before the crawl was locked.

    A link that is certainly an action, such as a delete button, counts as nofollow at best. An ordinary link to the
    same URL is then a better link, so the URL is considered again when one is found.
    """

    def __init__(self, document: Document, types: dict[str, int], depth: int, known: KnownUrls) -> None:
        self._links, self._types = document.links, types
        self._known = [known[url] for url in document.links.targets]
        self.ids = [target.id for target in self._known]
        self._action_ids = {known[url].id for url in document.certain_actions if url in known}
        self._depth, self._promising = depth, self._find_promising(depth)

    def promising(self, depth: int | None = None) -> list[tuple[int, int]]:
        """Returns (target id, link type) for each link that may be better than the best known link to its target.

        Pass the page's current `depth`, which may have decreased since the targets were loaded.
        """
        return self._promising if depth is None or depth == self._depth else self._find_promising(depth)

    def _find_promising(self, page_depth: int) -> list[tuple[int, int]]:
        types, depth = self._types, page_depth + 1
        promising = [
            (target.id, types[kind])
            for target, kind in zip(self._known, self._links.kinds, strict=True)
            if (types[kind], depth) < (target.link_type, target.depth)
        ]
        if not self._action_ids:
            return promising
        return [(id, max(type, LinkType.NOFOLLOW) if id in self._action_ids else type) for id, type in promising]


class BatchTargets:
    """Looks up a batch's link targets and inserts the new ones. Commit before calling `by_page`."""

    def __init__(self, db: Connection, config: CrawlConfig, results: list[Result]) -> None:
        self._options = config.options
        pages = {result.job.url_id: (result, result.document) for result in results if result.document}
        lease_ids = as_array({result.job.lease_id for result in results})
        depths: dict[int, int] = dict(db.execute(_LEASED_DEPTHS, [as_array(pages), lease_ids]).fetchall())
        # Sort breadth first, so that ties between links are broken the same way as in `Discovery`.
        self._pages = [(depths[url_id], *pages[url_id]) for url_id in sorted(depths, key=lambda id: (depths[id], id))]
        urls = chain.from_iterable(document.links.targets for *_, document in self._pages)
        self.known, missing = known_urls.recall(db, config.crawl_id, urls)
        self._added = self._add(db, config, missing) if missing.urls else {}

    def _add(self, db: Connection, config: CrawlConfig, missing: Missing) -> KnownUrls:
        best: dict[str, BestLink] = {}
        for depth, result, document in self._pages:
            types = link_types_on(result.directives, self._options)
            for url, kind in zip(document.links.targets, document.links.kinds, strict=True):
                if url in missing.urls and (url not in best or types[kind] < best[url].link_type):
                    best[url] = BestLink(types[kind], depth + 1, result.job.url_id)
        # While this lock is held, nobody else can add URLs or widen the scope.
        lock_part_of_crawl(db, config.crawl_id, "urls")
        scope = current_scope(db, config.crawl_id)
        best |= {url: _UNREACHED for url, link in best.items() if link.link_type <= LinkType.NOFOLLOW and url in scope}
        # Whether these are requested depends on the action flag, which is only written together with their page.
        best |= {url: _UNREACHED for *_, document in self._pages for url in document.action_links if url in best}
        return known_urls.add(db, config.crawl_id, best, missing.newest_id)

    def by_page(self) -> dict[int, PageTargets]:
        """Returns each page's targets, by URL id. Pages that are no longer leased are left out."""
        self.known.update(self._added)
        return {
            result.job.url_id: PageTargets(document, link_types_on(result.directives, self._options), depth, self.known)
            for depth, result, document in self._pages
        }
