"""Remembers the best link to each of a crawl's URLs, so that most links need no database read."""

import threading

MAX_KNOWN_URLS = 200_000

# The type and depth of each URL's best committed link. The best link only improves, so an outdated entry is safe to use.
KnownUrls = dict[str, tuple[int, int]]

_by_crawl: dict[int, KnownUrls] = {}
_lock = threading.Lock()


def of_crawl(crawl_id: int) -> KnownUrls:
    return _by_crawl.get(crawl_id, {})


def remember(crawl_id: int, learned: KnownUrls) -> None:
    """Adds URLs to the cache. Call it only after their transaction has committed."""
    with _lock:
        if sum(map(len, _by_crawl.values())) > MAX_KNOWN_URLS:
            _by_crawl.clear()
        _by_crawl.setdefault(crawl_id, {}).update(learned)


def forget() -> None:
    with _lock:
        _by_crawl.clear()
