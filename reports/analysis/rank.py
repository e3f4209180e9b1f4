"""Computes PageRank, inlink counts, and the share of each page's links that stay on its domain."""

from dataclasses import dataclass
from functools import cache
from itertools import islice
from math import isnan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.traps import MAX_REDIRECTS
from crawlyard.crawling.policy.urls import host_of
from crawlyard.crawling.records import NAVIGATION_KINDS
from crawlyard.models.database import Connection, as_array, value
from crawlyard.models.urls import LinkType

DAMPING = 0.85
TOLERANCE = 1e-10
KEPT_SOURCES = 20
_CHUNK = 5000
_ARRAY_ITEM = np.dtype([("length", ">i4"), ("id", ">i8")])  # as array_send writes it, after a header of 20 bytes
Indexes = NDArray[np.int32]

# Selects each URL's id, its redirect target, whether it is a page, whether it returned 2xx, and its host.
# Only pages and the targets of navigation links need a host.
_URLS = f"""
    SELECT id, coalesce(redirect_to_id, id), state IS NOT NULL AND NOT is_link_check,
           state IS NOT DISTINCT FROM 'fetched' AND status BETWEEN 200 AND 299,
           CASE WHEN link_type <= {LinkType.NOFOLLOW} THEN split_part(url, '/', 3) ELSE '' END
    FROM urls WHERE crawl_id = %s AND role = 'page' ORDER BY id"""

# Reads the given pages' links. The targets come as bytes, which numpy reads without a Python int for each.
_LINKS = """
    SELECT url_id, array_send(targets), CASE WHEN 'nofollow' = ANY(directives) THEN upper(kinds) ELSE kinds END
    FROM page_links JOIN urls ON id = url_id WHERE url_id = ANY(%s::int8[])"""


@dataclass
class _Urls:
    """A crawl's URLs as parallel arrays, in the order of their ids."""

    ids: NDArray[np.int64]
    is_ok: NDArray[np.bool_]
    is_page: NDArray[np.bool_]
    leads_to: Indexes  # the end of its redirects
    domain: Indexes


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


def own_domain_shares(sources: Indexes, targets: Indexes, domains: NDArray[Any]) -> NDArray[np.float64]:
    """Computes for each URL the share of its links that stay on its domain, or NaN if it has none.

    The links must be distinct, and without self-links.
    """
    links = np.bincount(sources, minlength=len(domains))
    own = np.bincount(sources, domains[sources] == domains[targets], len(domains))
    return np.where(links > 0, own / np.maximum(links, 1), np.nan)


def own_domain_share(url: str, links: list[str]) -> float | None:
    """Computes the share of one page's distinct links that stay on its domain, for a crawl that is not ranked yet."""
    urls = [url, *(link for link in links if link != url)]
    targets = np.arange(1, len(urls), dtype=np.int32)
    domains = np.array([domain_of(host_of(each)) for each in urls])
    share = float(own_domain_shares(np.zeros_like(targets), targets, domains)[0])
    return None if isnan(share) else share


def _load_urls(db: Connection, crawl_id: int) -> _Urls:
    domains: dict[str, int] = {}

    @cache
    def domain_number(authority: str) -> int:
        return domains.setdefault(authority and domain_of(host_of(f"http://{authority}/")), len(domains))

    parts = [np.empty((0, 5), np.int64)]
    with db.cursor("urls", binary=True) as cursor:
        cursor.execute(_URLS, [crawl_id])
        while rows := cursor.fetchmany(20_000):
            *numbers, authorities = zip(*rows, strict=True)
            parts.append(np.array([*numbers, list(map(domain_number, authorities))], np.int64).T)
    ids, next_ids, is_page, is_ok, domain = np.concatenate(parts).T.copy()
    leads_to = np.searchsorted(ids, next_ids).astype(np.int32)
    for _ in range(MAX_REDIRECTS.bit_length()):  # each step doubles the hops covered
        leads_to = leads_to[leads_to]
    return _Urls(ids, (is_page & is_ok) > 0, is_page > 0, leads_to, domain.astype(np.int32))


def _distinct(sources: Indexes, targets: Indexes) -> tuple[Indexes, Indexes]:
    """Sorts the edges, and drops repeats and self-links."""
    # Each pair is packed into one int64, since numpy sorts those many times faster than rows of two.
    pairs = np.sort((sources.astype(np.int64) << 32 | targets)[sources != targets])
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    return (pairs >> 32).astype(np.int32), (pairs & 0xFFFFFFFF).astype(np.int32)


def _is_one_of(letters: str) -> NDArray[np.bool_]:
    return np.isin(np.arange(256), list(letters.encode()))


def _load_links(
    db: Connection, ids: NDArray[np.int64], pages: NDArray[np.int64]
) -> tuple[Indexes, Indexes, NDArray[np.bool_]]:
    """Loads the navigation links of these pages, and whether each may pass rank."""
    rows = db.execute(_LINKS, [as_array(pages.tolist())], binary=True).fetchall()
    letters = np.frombuffer("".join(row[2] for row in rows).encode(), np.uint8)
    sources = np.repeat(np.searchsorted(ids, [row[0] for row in rows]), np.array([len(row[2]) for row in rows], int))
    target_ids = np.frombuffer(b"".join(row[1][20:] for row in rows), _ARRAY_ITEM)["id"]
    targets = np.searchsorted(ids, target_ids.astype(np.int64))
    kept = _is_one_of(NAVIGATION_KINDS + NAVIGATION_KINDS.upper())[letters]
    return sources[kept].astype(np.int32), targets[kept].astype(np.int32), _is_one_of(NAVIGATION_KINDS)[letters[kept]]


def compute(db: Connection, crawl_id: int) -> None:
    """Computes and stores the PageRank, inlink count and share of same-domain links for each of a crawl's URLs."""
    if value(db, "SELECT (options ->> 'no_links')::bool FROM crawls WHERE id = %s", [crawl_id]):
        return
    db.execute("SET LOCAL enable_seqscan = off")
    urls = _load_urls(db, crawl_id)
    size, pages = len(urls.ids), urls.ids[urls.is_ok]
    shares, inlinks = np.full(size, np.nan), np.zeros(size, np.int64)
    nothing = np.empty(0, np.int32), np.empty(0, np.int32)
    edges, first_sources = [nothing], [nothing]
    for start in range(0, len(pages), _CHUNK):
        sources, targets, is_followed = _load_links(db, urls.ids, pages[start : start + _CHUNK])
        counts = is_followed & urls.is_ok[urls.leads_to[targets]]
        edges.append(_distinct(sources[counts], urls.leads_to[targets[counts]]))
        targets, sources = _distinct(targets, sources)
        shares = np.fmax(shares, own_domain_shares(sources, targets, urls.domain))  # fmax ignores NaN
        is_early = inlinks[targets] + np.arange(len(targets)) - np.searchsorted(targets, targets) < KEPT_SOURCES
        first_sources.append((targets[is_early], sources[is_early]))
        inlinks += np.bincount(targets, minlength=size)
    all_edges = [np.concatenate(column) for column in zip(*edges, strict=True)]
    edges.clear()
    rank = pagerank(all_edges[0], all_edges[1], urls.is_ok)
    all_edges.clear()
    targets, sources = (np.concatenate(column) for column in zip(*first_sources, strict=True))
    first_sources.clear()
    sources = sources[np.argsort(targets, kind="stable")]
    _save(db, crawl_id, urls, rank, shares, inlinks, urls.ids[sources])


def _save(
    db: Connection,
    crawl_id: int,
    urls: _Urls,
    rank: NDArray[np.float64],
    shares: NDArray[np.float64],
    inlinks: NDArray[np.int64],
    sources: NDArray[np.int64],
) -> None:
    """Writes a row for each page and link target. `sources` has up to KEPT_SOURCES linking pages per URL, in order."""
    db.execute("DELETE FROM ranks WHERE url_id IN (SELECT id FROM urls WHERE crawl_id = %s)", [crawl_id])
    kept, end = np.minimum(inlinks, KEPT_SOURCES), 0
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
