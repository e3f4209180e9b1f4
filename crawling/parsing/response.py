"""Defines the response that the user's parser receives. Parsers import this module, so it must stay cheap to load."""

import json
import mimetypes
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlyard.crawling.policy.urls import resolve, resolve_with_fragment

from .charsets import decode

_BASE_TAG = re.compile(r"<base\s", re.I)


@dataclass(frozen=True)
class Follow:
    """A URL that a parser asks the crawl to request. `Response.follow` creates it."""

    url: str


class Headers(Mapping[str, str]):
    """The headers of a response. Names are case-insensitive, and the values of a repeated header are joined by commas."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._values: dict[str, list[str]] = {}
        for name, value in pairs:
            self._values.setdefault(name.lower(), []).append(value)

    def __getitem__(self, name: str) -> str:
        return ", ".join(self._values[name.lower()])

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Headers({dict(self)})"


class Response:
    """A successful response, as a parser receives it. `body` is decompressed, and is the rendered HTML with --render.

    `encoding` overrides the charset that the headers or the body declare.
    """

    def __init__(
        self,
        url: str,
        body: bytes | str = b"",
        *,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> None:
        self.url: str = url
        self.status: int = status
        self.headers: Mapping[str, str] = Headers((headers or {}).items())
        self.body: bytes = body.encode() if isinstance(body, str) else body
        self._encoding = "utf-8" if isinstance(body, str) else encoding

    @classmethod
    def from_file(
        cls, path: str | os.PathLike[str], *, url: str, status: int = 200, headers: Mapping[str, str] | None = None
    ) -> Self:
        """Builds a response from a saved page, to test a parser. The content type defaults to that of the file name."""
        given = {name.lower(): value for name, value in (headers or {}).items()}
        given.setdefault("content-type", mimetypes.guess_type(path)[0] or "text/html")
        return cls(url, Path(path).read_bytes(), status=status, headers=given)

    def __repr__(self) -> str:
        return f"<Response {self.status} {self.url}>"

    @cached_property
    def text(self) -> str:
        """The body, decoded as a browser would."""
        if self._encoding:
            return self.body.decode(self._encoding, "replace")
        content_type = self.headers.get("content-type", "")
        # JSON has no <meta>, but one of its strings may quote one.
        if "json" in content_type.lower() and "charset" not in content_type.lower():
            content_type += "; charset=utf-8"
        return decode(self.body, content_type)[0]

    @cached_property
    def html(self) -> LexborHTMLParser:
        """The body as a selectolax tree. It belongs to this response, so changing it affects nothing else."""
        return LexborHTMLParser(self.text)

    def json(self) -> Any:
        """Parses the body as JSON. Raises ValueError if it is not JSON."""
        try:
            return json.loads(self.text)
        except json.JSONDecodeError as error:
            content_type = self.headers.get("content-type", "missing")
            raise ValueError(f"the response is not JSON ({error}). Its Content-Type is {content_type}") from None

    def urljoin(self, url: str) -> str:
        """Makes a URL absolute, as a browser would for a link on this page. One that is not HTTP is left as it is."""
        return resolve_with_fragment(self._base_url, url) or url

    def follow(self, url: str | LexborNode) -> Follow:
        """Returns the value to yield in order to crawl a URL. It takes a relative or absolute URL, or an `<a>` element."""
        given: object = url.attributes.get("href") if isinstance(url, LexborNode) else url
        if not isinstance(given, str):
            found = f"<{url.tag}> with no href" if isinstance(url, LexborNode) else repr(url)[:50]
            raise TypeError(f"follow() needs a URL or a link element, but was given {found}")
        return Follow(self.urljoin(given))

    @cached_property
    def _base_url(self) -> str:
        may_have_base = "json" not in self.headers.get("content-type", "").lower() and _BASE_TAG.search(self.text)
        base = self.html.css_first("base[href]") if may_have_base else None
        return (base and resolve(self.url, base.attributes.get("href") or "")) or self.url
