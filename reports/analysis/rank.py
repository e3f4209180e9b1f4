"""Computes PageRank, inlink counts, and the share of each page's links that stay on its domain."""

from array import array
from dataclasses import dataclass
from itertools import compress, islice, repeat
from math import isnan

import numpy as np
from numpy.typing import NDArray

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.traps import MAX_REDIRECTS
from crawlyard.crawling.policy.urls import host_of, origin_of
from crawlyard.crawling.records import NAVIGATION_KINDS
from crawlyard.models.database import Connection, as_array, value

DAMPING = 0.85
TOLERANCE = 1e-10
KEPT_SOURCES = 20
_CHUNK = 5000
_IS_NAVIGATION = bytes(chr(code).lower() in NAVIGATION_KINDS for code in range(256))  # a table for `bytes.translate`
Indexes = NDArray[np.int32]

# Selects each URL with its id, its redirect target, whether it is a page, and whether it returned 2xx.
_URLS = """
    SELECT url, id, coalesce(redirect_to_id, id), state IS NOT NULL AND NOT is_link_check,
           state IS NOT DISTINCT FROM 'fetched' AND status BETWEEN 200 AND 299
    FROM urls WHERE crawl_id = %s AND role = 'page' ORDER BY id"""

# Reads the given pages' links. The targets come as one string, which is faster to split than an array is to parse.
_LINKS = """
    SELECT url, array_to_string(targets, chr(10)), CASE WHEN 'nofollow' = ANY(directives) THEN upper(kinds) ELSE kinds END
    FROM page_links JOIN urls ON id = url_id WHERE url_id = ANY(%s::int8[])"""


@dataclass
class _Urls:
    """A crawl's URLs as parallel arrays, in the order of their ids."""

    index_of: dict[str, int]
    ids: NDArray[np.int64]
    is_ok: NDArray[np.bool_]
    is_page: NDArray[np.bool_]
    leads_to: Indexes  # the end of its redirects
    own_domain_share: NDArray[np.float64]  # NaN unless the page has links


def pagerank(sources: Indexes, targets: Indexes, is_node: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Computes PageRank over distinct edges. A page with no outlinks spreads its rank over all pages."""
    evenly = is_node / max(is_node.sum(), 1)
    degrees = np.bincount(sources, minlength=len(is_node))
    rank = evenly
    for _ in range(1000):
        shares, passed = DAMPING * rank / np.maximum(degrees, 1), np.zeros(len(is_node))
        for start in range(0, len(sources), 1_000_000):
            part = slice(start, start + 1_000_000)
            passed += np.bincount(targets[part], shares[sources[part]], len(is_node))
        rank, before = passed + (1 - passed.sum()) * evenly, rank
        if np.abs(rank - before).sum() < TOLERANCE:
            break
    return np.asarray(rank, np.float64)


def own_domain_share(url: str, links: list[str]) -> float | None:
    """Computes the share of a page's distinct links to other URLs that stay on its domain."""
    others, origin, domain = set(links) - {url}, origin_of(url) + "/", domain_of(host_of(url))
    external = [link for link in others if not link.startswith(origin) and domain_of(host_of(link)) != domain]
    return (len(others) - len(external)) / len(others) if others else None


def _load_urls(db: Connection, crawl_id: int) -> _Urls:
    index_of: dict[str, int] = {}
    parts = [np.empty((0, 4), np.int64)]
    with db.cursor("urls", binary=True) as cursor:
        cursor.execute(_URLS, [crawl_id])
        while rows := cursor.fetchmany(_CHUNK):
            urls, *numbers = zip(*rows, strict=True)
            index_of |= {url: index for index, url in enumerate(urls, len(index_of))}
            parts.append(np.array(numbers, np.int64).T)
    ids, next_ids, is_page, is_ok = np.concatenate(parts).T.copy()
    leads_to = np.searchsorted(ids, next_ids).astype(np.int32)
    for _ in range(MAX_REDIRECTS.bit_length()):  # each step doubles the hops covered
        leads_to = leads_to[leads_to]
    return _Urls(index_of, ids, (is_page & is_ok) > 0, is_page > 0, leads_to, np.full(len(ids), np.nan))


def _distinct(sources: Indexes, targets: Indexes) -> tuple[Indexes, Indexes]:
    """Sorts the edges, and drops repeats and self-links."""
    # Each pair is packed into one int64, since numpy sorts those many times faster than rows of two.
    pairs = np.sort((sources.astype(np.int64) << 32 | targets)[sources != targets])
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    return (pairs >> 32).astype(np.int32), (pairs & 0xFFFFFFFF).astype(np.int32)


def _load_links(db: Connection, urls: _Urls, pages: NDArray[np.int64]) -> tuple[Indexes, Indexes, NDArray[np.bool_]]:
    """Loads the navigation links from these pages to URLs that have a row, and whether each may pass rank.

    It also sets the pages' `own_domain_share`, which counts the other links too.
    """
    sources, targets, letters = array("i"), array("i"), bytearray()
    with db.cursor("links", binary=True) as cursor:
        for url, all_targets, kinds in cursor.execute(_LINKS, [as_array(pages.tolist())]):
            source, is_navigation = urls.index_of[url], kinds.encode().translate(_IS_NAVIGATION)
            links = list(compress(all_targets.split("\n"), is_navigation))
            urls.own_domain_share[source] = own_domain_share(url, links)  # None becomes NaN
            sources.extend(array("i", [source]) * len(links))
            targets.extend(map(urls.index_of.get, links, repeat(-1)))
            letters.extend(compress(kinds.encode(), is_navigation))
    has_row, is_followed = np.asarray(targets) >= 0, np.isin(letters, list(NAVIGATION_KINDS.encode()))
    return np.asarray(sources)[has_row], np.asarray(targets)[has_row], is_followed[has_row]


def compute(db: Connection, crawl_id: int) -> None:
    """Computes and stores the PageRank, inlink count and share of same-domain links for each of a crawl's URLs."""
    if value(db, "SELECT (options ->> 'no_links')::bool FROM crawls WHERE id = %s", [crawl_id]):
        return
    db.execute("SET LOCAL enable_seqscan = off")
    urls = _load_urls(db, crawl_id)
    size, pages = len(urls.ids), urls.ids[urls.is_ok]
    inlinks = np.zeros(size, np.int64)
    nothing = np.empty(0, np.int32), np.empty(0, np.int32)
    edges, first_sources = [nothing], [nothing]
    for start in range(0, len(pages), _CHUNK):
        sources, targets, is_followed = _load_links(db, urls, pages[start : start + _CHUNK])
        counts = is_followed & urls.is_ok[urls.leads_to[targets]]
        edges.append(_distinct(sources[counts], urls.leads_to[targets[counts]]))
        targets, sources = _distinct(targets, sources)
        is_early = inlinks[targets] + np.arange(len(targets)) - np.searchsorted(targets, targets) < KEPT_SOURCES
        first_sources.append((targets[is_early], sources[is_early]))
        inlinks += np.bincount(targets, minlength=size)
    urls.index_of.clear()
    all_edges = [np.concatenate(column) for column in zip(*edges, strict=True)]
    edges.clear()
    rank = pagerank(all_edges[0], all_edges[1], urls.is_ok)
    all_edges.clear()
    targets, sources = (np.concatenate(column) for column in zip(*first_sources, strict=True))
    first_sources.clear()
    sources = sources[np.argsort(targets, kind="stable")]
    _save(db, crawl_id, urls, rank, inlinks, urls.ids[sources])


def _save(
    db: Connection,
    crawl_id: int,
    urls: _Urls,
    rank: NDArray[np.float64],
    inlinks: NDArray[np.int64],
    sources: NDArray[np.int64],
) -> None:
    """Writes a row for each page and link target. `sources` has up to KEPT_SOURCES linking pages per URL, in order."""
    db.execute("DELETE FROM ranks WHERE url_id IN (SELECT id FROM urls WHERE crawl_id = %s)", [crawl_id])
    shares, kept, end = urls.own_domain_share, np.minimum(inlinks, KEPT_SOURCES), 0
    with db.cursor().copy("COPY ranks FROM STDIN (NULL 'None')") as copy:
        for chunk in np.array_split(np.flatnonzero(urls.is_page | (inlinks > 0)), len(urls.ids) // _CHUNK + 1):
            start, end = end, end + kept[chunk].sum()
            source_ids = iter(sources[start:end].tolist())
            columns = (column[chunk].tolist() for column in (urls.ids, urls.is_ok, rank, shares, inlinks, kept))
            lines = (
                f"{url_id}\t{score if is_ok else None}\t{None if isnan(share) else share}\t{count}\t"
                f"{as_array(islice(source_ids, kept_count))}\n"
                for url_id, is_ok, score, share, count, kept_count in zip(*columns, strict=True)
            )
            copy.write("".join(lines))
