"""Masks tokens in URLs, for output that is meant to be shared."""

from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from crawlyard.crawling.policy.urls import origin_of, without_secrets
from crawlyard.reports.queries import read_values

T = TypeVar("T")

_SIGN_IN_LINKS = "SELECT url FROM sign_in_pages s JOIN urls u ON u.id = s.page_id WHERE s.crawl_id = %(crawl)s"


class Masker:
    """Masks URL parameters that are named like secrets, and the whole path of a crawl's sign-in links."""

    def __init__(self, crawl_id: int) -> None:
        links = read_values(_SIGN_IN_LINKS, {"crawl": crawl_id}, by_index=True)
        self._links = [link for link in links if without_secrets(link) == link]

    def mask(self, content: T) -> T:
        """Returns a copy in which every string is masked, at any depth of structs, dicts and lists."""
        return cast(T, self._mask(content))

    def _mask(self, content: Any) -> Any:
        if isinstance(content, str):
            for link in self._links:
                content = content.replace(link, f"{origin_of(link)}/***")
            return without_secrets(content)
        if isinstance(content, list):
            return list(map(self._mask, content))
        if isinstance(content, dict):
            return {key: self._mask(value) for key, value in content.items()}
        return replace(content, **self._mask(asdict(content))) if isinstance(content, Struct) else content
