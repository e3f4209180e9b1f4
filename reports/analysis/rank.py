"""PageRank, inbound link counts and the share of links that stay on a page's domain."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.traps import MAX_REDIRECTS
from crawlyard.crawling.policy.urls import host_of
from crawlyard.crawling.records import NAVIGATION_KINDS
from crawlyard.models.database import Connection, as_array, value

DAMPING = 0.85
TOLERANCE = 1e-10
KEPT_SOURCES = 20
_CHUNK = 5000
_ARRAY_ITEM = np.dtype([("length", ">i4"), ("id", ">i8")])  # as array_send writes it, after a header of 20 bytes
Indexes = NDArray[np.int32]


@dataclass
class _Urls:
    """Parallel arrays, in the order of the ids."""

    ids: NDArray[np.int64]
    is_ok: NDArray[np.bool_]
    is_page: NDArray[np.bool_]
    leads_to: Indexes  # the end of its redirects
    domain: Indexes


def pagerank(sources: Indexes, targets: Indexes, is_node: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The edges must be distinct. A page with none shares its rank among all."""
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


def _load_urls(db: Connection, crawl_id: int) -> _Urls:
    domains: dict[str, int] = {}
    parts = [np.empty((0, 5), np.int64)]
    with db.cursor("urls", binary=True) as cursor:
        cursor.execute(
            """SELECT id, coalesce(redirect_to_id, id), state IS NOT NULL AND NOT is_link_check,
                      state IS NOT DISTINCT FROM 'fetched' AND status BETWEEN 200 AND 299, url
               FROM urls WHERE crawl_id = %s AND role = 'page' ORDER BY id""",
            [crawl_id],
        )
        while rows := cursor.fetchmany(20_000):
            numbered = [(*row[:4], domains.setdefault(domain_of(host_of(row[4])), len(domains))) for row in rows]
            parts.append(np.array(numbered, np.int64))
    ids, next_ids, is_page, is_ok, domain = np.concatenate(parts).T.copy()
    leads_to = np.searchsorted(ids, next_ids).astype(np.int32)
    for _ in range(MAX_REDIRECTS.bit_length()):  # each step doubles the hops covered
        leads_to = leads_to[leads_to]
    return _Urls(ids, (is_page & is_ok) > 0, is_page > 0, leads_to, domain.astype(np.int32))


def _distinct(sources: Indexes, targets: Indexes) -> tuple[Indexes, Indexes]:
    """Without self-links."""
    pairs = np.sort((sources.astype(np.int64) << 32 | targets)[sources != targets])
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    return (pairs >> 32).astype(np.int32), (pairs & 0xFFFFFFFF).astype(np.int32)


def _is_one_of(letters: str) -> NDArray[np.bool_]:
    return np.isin(np.arange(256), list(letters.encode()))


def _load_links(
    db: Connection, ids: NDArray[np.int64], pages: NDArray[np.int64]
) -> tuple[Indexes, Indexes, NDArray[np.bool_]]:
    """The navigation links of these pages, and whether each may pass rank."""
    query = """SELECT url_id, array_send(targets), CASE WHEN 'nofollow' = ANY(directives) THEN upper(kinds) ELSE kinds END
               FROM page_links JOIN urls ON id = url_id WHERE url_id = ANY(%s::int8[])"""
    rows = db.execute(query, [as_array(pages.tolist())], binary=True).fetchall()
    letters = np.frombuffer("".join(row[2] for row in rows).encode(), np.uint8)
    sources = np.repeat(np.searchsorted(ids, [row[0] for row in rows]), np.array([len(row[2]) for row in rows], int))
    targets = np.searchsorted(
        ids, np.frombuffer(b"".join(row[1][20:] for row in rows), _ARRAY_ITEM)["id"].astype(np.int64)
    )
    kept = _is_one_of(NAVIGATION_KINDS + NAVIGATION_KINDS.upper())[letters]
    return sources[kept].astype(np.int32), targets[kept].astype(np.int32), _is_one_of(NAVIGATION_KINDS)[letters[kept]]


def compute(db: Connection, crawl_id: int) -> None:
    if value(db, "SELECT (options ->> 'no_links')::bool FROM crawls WHERE id = %s", [crawl_id]):
        return
    db.execute("SET LOCAL enable_seqscan = off")
    urls = _load_urls(db, crawl_id)
    size, pages = len(urls.ids), urls.ids[urls.is_ok]
    links, own_links, inlinks = np.zeros(size), np.zeros(size), np.zeros(size, np.int64)
    nothing = np.empty(0, np.int32), np.empty(0, np.int32)
    edges, first_sources = [nothing], [nothing]
    for start in range(0, len(pages), _CHUNK):
        sources, targets, is_followed = _load_links(db, urls.ids, pages[start : start + _CHUNK])
        counts = is_followed & urls.is_ok[urls.leads_to[targets]]
        edges.append(_distinct(sources[counts], urls.leads_to[targets[counts]]))
        targets, sources = _distinct(targets, sources)
        links += np.bincount(sources, minlength=size)
        own_links += np.bincount(sources, urls.domain[sources] == urls.domain[targets], size)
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
    ends = np.cumsum(np.minimum(inlinks, KEPT_SOURCES))

    db.execute("DELETE FROM ranks WHERE url_id IN (SELECT id FROM urls WHERE crawl_id = %s)", [crawl_id])
    with db.cursor().copy("COPY ranks FROM STDIN (NULL 'None')") as copy:
        for chunk in np.array_split(np.flatnonzero(urls.is_page | (inlinks > 0)), size // _CHUNK + 1):
            columns = (urls.ids, urls.is_ok, rank, own_links, links, inlinks, ends)
            lines = (
                f"{url_id}\t{score if is_ok else None}\t{own / every if every else None}\t{count}\t"
                f"{as_array(urls.ids[sources[end - min(count, KEPT_SOURCES) : end]].tolist())}\n"
                for url_id, is_ok, score, own, every, count, end in zip(
                    *(c[chunk].tolist() for c in columns), strict=True
                )
            )
            copy.write("".join(lines))
