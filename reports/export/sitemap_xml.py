"""sitemap.xml of the indexable pages. Past the protocol's limits it becomes an index of numbered files."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import escape

from sqlmodel import col, func, true

from crawlyard.crawling.policy.urls import origin_of
from crawlyard.models.views import Page
from crawlyard.reports.pages import page_chunks
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.files import write_pieces

MAX_URLS = 50_000
MAX_BYTES = 50 * 1024**2 - 1000
MAX_URL_LENGTH = 2047


def _document(root: str, tag: str, urls: list[str]) -> Iterator[bytes]:
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'.encode()
    yield from (_entry(tag, url) for url in urls)
    yield f"</{root}>\n".encode()


def _entry(tag: str, url: str) -> bytes:
    return f"<{tag}><loc>{escape(url, {chr(39): '&apos;'})}</loc></{tag}>\n".encode()


def _parts(crawl_id: int) -> Iterator[list[str]]:
    part: list[str] = []
    size = 0
    listed = [
        col(Page.indexable) == true(),
        col(Page.word_count).is_not(None),
        func.length(Page.url) <= MAX_URL_LENGTH,
    ]
    for chunk in page_chunks(crawl_id, ["url"], listed):
        for page in chunk:
            length = len(_entry("url", page["url"]))
            if len(part) == MAX_URLS or size + length > MAX_BYTES:
                yield part
                part, size = [], 0
            part.append(page["url"])
            size += length
    yield part


def write_sitemap(path: str | None, crawl_id: int) -> None:
    parts = _parts(crawl_id)
    first = list(islice(parts, 2))
    if len(first) == 1:
        write_pieces(path, _document("urlset", "url", first[0]))
        return
    if path is None or path == "-":
        raise UsageError("These pages need several sitemap files: give --output sitemap.xml.")
    index, names = Path(path), []
    for number, part in enumerate(chain(first, parts), 1):
        names.append(f"{index.stem}-{number}.xml")
        write_pieces(str(index.with_name(names[-1])), _document("urlset", "url", part))
    write_pieces(
        path, _document("sitemapindex", "sitemap", [f"{origin_of(first[0][0])}/{quote(name)}" for name in names])
    )
