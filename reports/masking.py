"""Masks the tokens in URLs, in what is meant to be sent to other people."""

from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from crawlyard.crawling.policy.urls import origin_of, without_secrets
from crawlyard.models.database import transaction, values

T = TypeVar("T")

# A seed that does not redirect is more likely a page with a random id than a sign-in link.
_SIGN_IN_LINKS = """
    SELECT url FROM credentials c, unnest(sign_in_links) link
    JOIN urls u ON url_key(u.crawl_id, u.role, u.url) = url_key(%(crawl)s, 'page', link)
    WHERE c.crawl_id = %(crawl)s AND u.status BETWEEN 300 AND 399"""


class Masker:
    """Masks the parameters that are named like secrets, and one crawl's sign-in links whatever they look like."""

    def __init__(self, crawl_id: int) -> None:
        with transaction(by_index=True) as db:
            links = values(db, _SIGN_IN_LINKS, {"crawl": crawl_id})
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
