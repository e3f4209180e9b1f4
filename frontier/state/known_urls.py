"""Remembers the URLs that a crawl has committed, so that most links need neither a row loaded nor a row written."""

import threading
from collections.abc import Collection, Iterable
from itertools import filterfalse

import msgspec

from crawlyard.models.database import Connection, as_json, value
from crawlyard.models.urls import UNREACHED_DEPTH, LinkType

MAX_KNOWN_URLS = 300_000

# A trapped URL counts as unreached, since a link from another page may yet clear it.
_LOOK_UP = f"""
    SELECT json_object_agg(url, CASE WHEN reason = 'trap' THEN ARRAY[id, {LinkType.REFERENCE}, {UNREACHED_DEPTH}]
                                     ELSE ARRAY[id, link_type, depth] END)::text
    FROM json_array_elements_text(%s) wanted JOIN urls ON url_key(crawl_id, role, url) = url_key(%s, 'page', wanted)"""
# Numbers the URLs in the order given, but inserts them sorted, so that two stores cannot deadlock. Returns the ids of
# those that another store has not inserted first, by their places in the list.
_ADD = """
    WITH new AS MATERIALIZED (
        SELECT nextval('urls_id_seq') AS id, * FROM ROWS FROM (
            json_to_recordset(%(urls)s) AS (url text, link_type int2, depth int, found_on int8)) WITH ORDINALITY),
    added AS (
        INSERT INTO urls (id, crawl_id, role, url, link_type, depth, found_on, seed, is_link_check, attempts, faults,
                          rate_limits, hops, growth, sequence)
        SELECT id, %(crawl)s, 'page', url, link_type, depth, found_on, 0, false, 0, 0, 0, 0, 0, 0
        FROM new ORDER BY url COLLATE "C" ON CONFLICT DO NOTHING RETURNING id)
    SELECT json_build_array((SELECT json_agg(id ORDER BY ordinality) FROM new), (SELECT json_agg(id) FROM added))::text"""


class KnownUrl(msgspec.Struct, array_like=True, gc=False):
    """A URL's id, and the best link to it so far. That only ever improves, so an old entry is safe to trust."""

    id: int
    link_type: int
    depth: int


class NewUrl(msgspec.Struct, gc=False):
    url: str
    link_type: int
    depth: int
    found_on: int | None


KnownUrls = dict[str, KnownUrl]

_decode = msgspec.json.Decoder(KnownUrls).decode
_by_crawl: dict[int, KnownUrls] = {}
_lock = threading.Lock()


def recall(db: Connection, crawl_id: int, urls: Iterable[str]) -> tuple[KnownUrls, set[str]]:
    """Returns what is known of the crawl, with `urls` looked up if need be, and those of them that have no row."""
    with _lock:
        if sum(map(len, _by_crawl.values())) > MAX_KNOWN_URLS:
            _by_crawl.clear()  # dropped, not emptied: a batch under way relies on what it has seen there
        known = _by_crawl.setdefault(crawl_id, {})
    missing = set(filterfalse(known.__contains__, urls))
    known.update(found := _look_up(db, crawl_id, missing))
    return known, missing - found.keys()


def add(db: Connection, crawl_id: int, urls: list[NewUrl]) -> KnownUrls:
    """Inserts URLs, and returns them all. One that another store has just inserted comes as that store wrote it."""
    ids, inserted = msgspec.json.decode(value(db, _ADD, {"urls": as_json(urls), "crawl": crawl_id}))
    ours = set(inserted or ())
    added = {new.url: KnownUrl(id, new.link_type, new.depth) for new, id in zip(urls, ids, strict=True) if id in ours}
    return added | _look_up(db, crawl_id, [new.url for new in urls if new.url not in added])


def _look_up(db: Connection, crawl_id: int, urls: Collection[str]) -> KnownUrls:
    return _decode(value(db, _LOOK_UP, [as_json(urls), crawl_id]) or "{}") if urls else {}


def forget() -> None:
    with _lock:
        _by_crawl.clear()
