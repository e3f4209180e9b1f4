"""Reads sitemaps: XML, indexes and plain text, gzipped or not."""

import contextlib
import re
from xml.parsers import expat

from crawlyard.crawling.http.compression import GZIP_MAGIC, MAX_LAYERS, decompress
from crawlyard.crawling.policy.urls import MAX_URL_LENGTH, normalise, resolve, strip_parameters
from crawlyard.crawling.records import Fault, FaultError, Sitemap, storable

from .charsets import decode
from .size import ParsedSize

MAX_SITEMAP_URLS = 200_000  # the protocol says 50,000, which real sites exceed
_ROOT = re.compile(r"<(?:[\w-]+:)?(?:urlset|sitemapindex)[\s>/]")
# With every other & escaped and the DOCTYPE cut off, no entity can be declared or expanded.
_CDATA_OR_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[[^<>]*\]\]>)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read_sitemap(body: bytes, url: str, limit: int, stripped: tuple[str, ...] = ()) -> Sitemap | None:
    """Return the pages and sitemaps that the body lists, or None if it is no sitemap."""
    for _ in range(MAX_LAYERS):
        if body.startswith(GZIP_MAGIC):
            body = decompress(body, ["gzip"], limit)
    text = storable(decode(body.lstrip(), None)[0]).lstrip()
    if text.startswith("<"):
        if not (root := _ROOT.search(text, 0, 65_536)) or "<html" in text[: root.start()].lower():
            return None
        pages, sitemaps = _locations(text[root.start() :])
    else:
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        pages, sitemaps = [line for line in lines if line.startswith("http") and normalise(line)], []
        if len(pages) * 2 <= len(lines):
            return None
    if len(pages) + len(sitemaps) > MAX_SITEMAP_URLS:
        raise FaultError(Fault.TOO_MANY_LINKS, f"the sitemap lists more than {MAX_SITEMAP_URLS} URLs")

    size = ParsedSize(limit)

    def resolved(locations: list[str], names: tuple[str, ...]) -> list[str]:
        found: dict[str, None] = {}
        for each in filter(None, (resolve(url, location) for location in locations if location)):
            if (target := strip_parameters(each, names)[: MAX_URL_LENGTH + 1]) not in found:
                found[size.counted(target)] = None
        return list(found)

    return Sitemap(resolved(pages, stripped), resolved(sitemaps, ()))


def _locations(xml: str) -> tuple[list[str], list[str]]:
    found: dict[str, list[str]] = {"url": [], "sitemap": []}
    path: list[str] = []
    pieces: list[str] = []

    def start(name: str, _attributes: object) -> None:
        path.append(name.rpartition(":")[2])
        pieces.clear()

    def end(_name: str) -> None:
        # The depth keeps out an image's or a video's own <loc>.
        if path.pop() == "loc" and len(path) == 2 and path[1] in found:
            found[path[1]].append("".join(pieces).strip())

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, pieces.append
    with contextlib.suppress(expat.ExpatError):  # keep what came before the damage
        parser.Parse(_CDATA_OR_BARE_AMPERSAND.sub(lambda part: part[1] or "&amp;", _CONTROL.sub("", xml)), True)
    return found["url"], found["sitemap"]
