"""Decides which URLs belong to a crawl."""

from collections.abc import Iterable
from functools import lru_cache

from crawlyard.crawling.http.addresses import domain_of

from .urls import folder_of, host_of, origin_of, standard_url, target_of


@lru_cache(maxsize=4096)
def _site_of(origin: str, is_whole_domain: bool) -> str:
    host = host_of(origin)
    return domain_of(host) if is_whole_domain else host.removeprefix("www.")


class Scope:
    def __init__(self, kind: str, seeds: Iterable[str]) -> None:
        self._kind = kind
        self._folders: dict[str, set[str]] = {}
        for seed in seeds:
            self.add(seed)

    def add(self, seed: str) -> None:
        if self._kind != "any":
            self._folders.setdefault(self._scope_key(seed), set()).add(self._scope_folder(seed))

    def __contains__(self, url: str) -> bool:
        if self._kind == "any":
            return True
        if not (folders := self._folders.get(self._scope_key(url))):
            return False
        if "/" in folders:
            return True
        # Looks up each parent folder of the URL, because a list of seeds may give one host thousands of folders.
        target, end = standard_url(target_of(url)), 0
        while end := target.find("/", end) + 1:
            if target[:end] in folders:
                return True
        return False

    def _scope_key(self, url: str) -> str:
        return _site_of(origin_of(url), self._kind == "domain")

    def _scope_folder(self, url: str) -> str:
        return standard_url(target_of(folder_of(url))) if self._kind == "path" else "/"

    def has_host_of(self, url: str) -> bool:
        return self._kind == "any" or self._scope_key(url) in self._folders

    def place_of(self, url: str) -> str:
        """Returns a URL's site and folder, such as `example.com/docs/`, to match by prefix against a start URL's."""
        return self._scope_key(url) + self._scope_folder(url)
