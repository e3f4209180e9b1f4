"""Notes on the URLs that a crawl has seen, so that most links need neither a row loaded nor a row written."""

import threading
from collections.abc import Iterable
from itertools import filterfalse

import msgspec

from crawlyard.models.database import Connection, as_json, value

Known = dict[str, tuple[int, int]]  # a URL's id, and a standing that it has at least
MAX_KNOWN_URLS = 300_000
STANDING = "link_type::int8 << 32 | depth"

_decode = msgspec.json.Decoder(Known).decode
_by_crawl: dict[int, Known] = {}
_lock = threading.Lock()


def standing(link_type: int, depth: int) -> int:
    """Lower is better. A URL's standing only ever improves, so an old note of it is safe to trust."""
    return link_type << 32 | depth


def recall(db: Connection, crawl_id: int, urls: Iterable[str]) -> Known:
    """The crawl's notes, with those on `urls` looked up if need be. Call it before the transaction writes."""
    with _lock:
        if sum(map(len, _by_crawl.values())) > MAX_KNOWN_URLS:
            _by_crawl.clear()  # dropped, not emptied: a batch under way relies on what it has seen there
        known = _by_crawl.setdefault(crawl_id, {})
    if missing := set(filterfalse(known.__contains__, urls)):
        # A trapped URL gets no note, since another page may yet vouch for it.
        found = value(
            db,
            f"""SELECT json_object_agg(url, ARRAY[id, {STANDING}])::text FROM json_array_elements_text(%s) wanted
                JOIN urls ON url_key(crawl_id, role, url) = url_key(%s, 'page', wanted)
                WHERE reason IS DISTINCT FROM 'trap'""",
            [as_json(missing), crawl_id],
        )
        known.update(_decode(found or "{}"))
    return known


def forget() -> None:
    with _lock:
        _by_crawl.clear()
