"""Caches a crawl's committed URLs in memory, so that most links need no database read or write."""

import threading
from collections.abc import Iterable
from itertools import filterfalse
from typing import NamedTuple

import msgspec

from crawlyard.models.database import Connection, as_json, value
from crawlyard.models.urls import UNREACHED_DEPTH, LinkType

from .url_cache import new_url_ids

MAX_KNOWN_URLS = 300_000

# A trapped URL counts as unreached, because a link from another page may still admit it.
_AS_KNOWN = f"""json_object_agg(url, CASE WHEN reason = 'trap' THEN ARRAY[id, {LinkType.REFERENCE}, {UNREACHED_DEPTH}]
                                          ELSE ARRAY[id, link_type, depth] END)::text"""
_NEWEST_ID = """SELECT coalesce((SELECT id FROM urls WHERE (crawl_id, id) > (%(crawl)s, 0) AND crawl_id <= %(crawl)s
                                 ORDER BY crawl_id DESC, id DESC LIMIT 1), 0)"""
# Looks up URLs, and returns the crawl's highest URL id from the same snapshot.
_LOOK_UP = f"""SELECT {_AS_KNOWN}, ({_NEWEST_ID}) FROM json_array_elements_text(%(urls)s) wanted
               JOIN urls ON url_key(crawl_id, role, url) = url_key(%(crawl)s, 'page', wanted)"""
# Comparing pairs stops the planner from using the primary key, which would scan the rows of other crawls.
_ADDED_AFTER = f"""SELECT {_AS_KNOWN} FROM urls
                   WHERE (crawl_id, id) > (%(crawl)s, %(id)s) AND crawl_id <= %(crawl)s AND role = 'page'"""
_COPY = """COPY urls (id, crawl_id, url, link_type, depth, found_on, role, is_link_check, seed, attempts, temporary_errors,
                      rate_limits, hops, growth, sequence) FROM STDIN"""
_NULL = "\\N"
_DEFAULTS = "page\tf" + "\t0" * 7  # the columns from `role` onward


class KnownUrl(msgspec.Struct, array_like=True, gc=False):
    """A URL's id and the best link to it so far. The best link only improves, so an outdated entry is safe to use."""

    id: int
    link_type: int
    depth: int


class BestLink(NamedTuple):
    link_type: int
    depth: int
    found_on: int | None


class Missing(NamedTuple):
    """The URLs that were not in the database. `newest_id` was the crawl's highest URL id when they were looked up."""

    urls: set[str]
    newest_id: int


KnownUrls = dict[str, KnownUrl]

_decode = msgspec.json.Decoder(KnownUrls).decode
_by_crawl: dict[int, KnownUrls] = {}
_lock = threading.Lock()


def recall(db: Connection, crawl_id: int, urls: Iterable[str]) -> tuple[KnownUrls, Missing]:
    """Loads any of `urls` that are not cached. Returns the crawl's cache, and the URLs that have no row."""
    with _lock:
        if sum(map(len, _by_crawl.values())) > MAX_KNOWN_URLS:
            _by_crawl.clear()  # The inner dicts stay intact, because batches in progress still use them.
        known = _by_crawl.setdefault(crawl_id, {})
    if not (unknown := set(filterfalse(known.__contains__, urls))):
        return known, Missing(set(), 0)
    encoded, newest_id = db.execute(_LOOK_UP, {"urls": as_json(unknown), "crawl": crawl_id}).fetchall()[0]
    known.update(found := _decode(encoded or "{}"))
    return known, Missing(unknown - found.keys(), newest_id)


def add(db: Connection, crawl_id: int, links: dict[str, BestLink], newest_id: int) -> KnownUrls:
    """Inserts the missing URLs, and returns all URLs added since `newest_id`. It requires the crawl's `urls` lock."""
    added = _decode(value(db, _ADDED_AFTER, {"crawl": crawl_id, "id": newest_id}) or "{}")
    if not (new := [url for url in links if url not in added]):
        return added
    lines = []
    for url_id, url in zip(new_url_ids(db, len(new)), new, strict=True):
        link_type, depth, found_on = links[url]
        added[url] = KnownUrl(url_id, link_type, depth)
        escaped = url.replace("\\", "\\\\")  # COPY's other special characters are percent-encoded in a URL.
        lines.append(f"{url_id}\t{crawl_id}\t{escaped}\t{link_type:d}\t{depth}\t{found_on or _NULL}\t{_DEFAULTS}\n")
    with db.cursor().copy(_COPY) as copy:
        copy.write("".join(lines))
    return added


def forget() -> None:
    with _lock:
        _by_crawl.clear()
