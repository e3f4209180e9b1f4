"""Remembers the URLs that a crawl has committed, so that most links need neither a row loaded nor a row written."""

import threading
from collections.abc import Iterable
from itertools import filterfalse

import msgspec

from crawlyard.models.database import Connection, as_json, value

MAX_KNOWN_URLS = 300_000

# A trapped URL is left out, since a link from another page may yet clear it.
_LOOK_UP = """
    SELECT json_object_agg(url, ARRAY[id, link_type, depth])::text FROM json_array_elements_text(%s) wanted
    JOIN urls ON url_key(crawl_id, role, url) = url_key(%s, 'page', wanted) WHERE reason IS DISTINCT FROM 'trap'"""


class KnownUrl(msgspec.Struct, array_like=True, gc=False):
    """A URL's id, and the best link to it so far. That only ever improves, so an old entry is safe to trust."""

    id: int
    link_type: int
    depth: int


KnownUrls = dict[str, KnownUrl]

_decode = msgspec.json.Decoder(KnownUrls).decode
_by_crawl: dict[int, KnownUrls] = {}
_lock = threading.Lock()


def recall(db: Connection, crawl_id: int, urls: Iterable[str]) -> KnownUrls:
    """Returns what is known of the crawl, with `urls` looked up if need be. Call it before the transaction writes."""
    with _lock:
        if sum(map(len, _by_crawl.values())) > MAX_KNOWN_URLS:
            _by_crawl.clear()  # dropped, not emptied: a batch under way relies on what it has seen there
        known = _by_crawl.setdefault(crawl_id, {})
    if missing := set(filterfalse(known.__contains__, urls)):
        known.update(_decode(value(db, _LOOK_UP, [as_json(missing), crawl_id]) or "{}"))
    return known


def forget() -> None:
    with _lock:
        _by_crawl.clear()
