"""Decides which URLs belong to a crawl."""

from collections.abc import Iterable

from crawlyard.crawling.http.addresses import domain_of

from .urls import folder_of, host_of, target_of


class Scope:
    def __init__(self, kind: str, seeds: Iterable[str]) -> None:
        self._kind = kind
        self._folders: dict[str, tuple[str, ...]] = {}
        for seed in seeds:
            self.add(seed)

    def add(self, seed: str) -> None:
        if seed not in self:
            key = self._scope_key(seed)
            folder = target_of(folder_of(seed)) if self._kind == "path" else "/"
            self._folders[key] = (*self._folders.get(key, ()), folder)

    def __contains__(self, url: str) -> bool:
        return self._kind == "any" or target_of(url).startswith(self._folders.get(self._scope_key(url), ()))

    def _scope_key(self, url: str) -> str:
        host = host_of(url)
        return domain_of(host) if self._kind == "domain" else host.removeprefix("www.")

    def has_host_of(self, url: str) -> bool:
        return self._kind == "any" or self._scope_key(url) in self._folders
