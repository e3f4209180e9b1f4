"""Exports the indexable pages as an XML sitemap, or as a sitemap index if they exceed the protocol's limits."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import escape

from crawlyard.crawling.policy.urls import host_of, origin_of
from crawlyard.models.database import ANALYSIS_LIMITS, transaction
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.files import write_pieces
from crawlyard.runtime.wording import plural

MAX_URLS = 50_000
MAX_BYTES = 50 * 1024**2 - 1000
MAX_URL_LENGTH = 2047
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")

_INDEXABLE = """SELECT id, url, content_hash, word_count, split_part(url, '/', 1) || '//' || split_part(url, '/', 3) AS origin
                FROM pages WHERE crawl_id = %(crawl)s AND indexable
                AND EXISTS (SELECT FROM documents WHERE url_id = id AND file_kind IS NULL)"""
# Counts the indexable HTML pages of each origin, the largest first.
_ORIGINS = f"SELECT origin, count(*) FROM ({_INDEXABLE}) page GROUP BY origin ORDER BY count(*) DESC, min(id)"
# Lists one origin's pages, keeping only the shortest URL among identical pages. Pages with almost no text may share a
# JavaScript shell, so they count as identical only if their paths also match.
_URLS = rf"""
    SELECT url FROM (
        SELECT DISTINCT ON (content_hash, path) id, url
        FROM ({_INDEXABLE}) page, LATERAL (
            SELECT CASE WHEN word_count < 20 THEN regexp_replace(url, '/(index\.\w+)?$', '') END) p(path)
        WHERE origin = %(origin)s ORDER BY content_hash, path, length(url), id) once
    ORDER BY id"""


def _document(root: str, tag: str, urls: list[str]) -> Iterator[bytes]:
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'.encode()
    yield from (_entry(tag, url) for url in urls)
    yield f"</{root}>\n".encode()


def _entry(tag: str, url: str) -> bytes:
    return f"<{tag}><loc>{escape(url, {chr(39): '&apos;'})}</loc></{tag}>\n".encode()


def as_uri(url: str) -> str:
    """Escapes the characters that browsers send unescaped but RFC 3986 forbids, such as `[` and `|`."""
    origin = origin_of(url)
    return origin + quote(_LONE_PERCENT.sub("%25", url[len(origin) :]), safe="/?#:@!$&'()*+,;=%")


def _parts(crawl_id: int, origin: str) -> Iterator[list[str]]:
    part: list[str] = []
    size = 0
    with transaction(limits=ANALYSIS_LIMITS) as db, db.cursor("sitemap") as cursor:
        cursor.itersize = 5000
        for (url,) in cursor.execute(_URLS, {"crawl": crawl_id, "origin": origin}):
            if len(uri := as_uri(url)) > MAX_URL_LENGTH:
                continue
            length = len(_entry("url", uri))
            if len(part) == MAX_URLS or size + length > MAX_BYTES:
                yield part
                part, size = [], 0
            part.append(uri)
            size += length
    yield part


def write_sitemap(path: str | None, crawl_id: int, host: str | None = None) -> str | None:
    """Writes the sitemap of one host, as the protocol requires. Returns a note if other hosts were omitted."""
    with transaction(limits=ANALYSIS_LIMITS) as db:
        pages: dict[str, int] = dict(db.execute(_ORIGINS, {"crawl": crawl_id}).fetchall())
    wanted = (host or "").lower().rstrip("/")
    matching = [
        origin for origin in pages if not host or wanted in (origin, origin.partition("://")[2], host_of(origin + "/"))
    ]
    if host and not matching:
        raise UsageError(f"The crawl has no indexable page on {host[:100]}. Check the spelling, or remove --host.")
    origin = matching[0] if matching else ""
    _write_files(path, _parts(crawl_id, origin))
    if others := [each for each in pages if each != origin]:
        named = ", ".join(others[:3]) + f" and {len(others) - 3:,} more" * (len(others) > 3)
        left_out = plural(sum(pages[each] for each in others), "page")
        return f"The sitemap covers {origin}, and omits {left_out} on {named}. Use --host to export another host."
    return None


def _write_files(path: str | None, parts: Iterator[list[str]]) -> None:
    first = list(islice(parts, 2))
    if len(first) == 1:
        write_pieces(path, _document("urlset", "url", first[0]))
        return
    if path is None or path == "-":
        raise UsageError("These pages need several sitemap files. Use --output sitemap.xml to write them to disk.")
    index, names = Path(path), []
    for number, part in enumerate(chain(first, parts), 1):
        names.append(f"{index.stem}-{number}.xml")
        write_pieces(str(index.with_name(names[-1])), _document("urlset", "url", part))
    urls = [f"{origin_of(first[0][0])}/{quote(name)}" for name in names]
    write_pieces(path, _document("sitemapindex", "sitemap", urls))
