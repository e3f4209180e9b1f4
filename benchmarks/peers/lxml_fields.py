"""The fields, links and visible text that crawlyard extracts, read with lxml directly."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

from lxml import etree

_PARSER = etree.HTMLParser(encoding="utf-8", huge_tree=True)
_FIELDS = {
    "title": etree.XPath("string(/html/head/title)"),
    "description": etree.XPath("string(/html/head/meta[@name='description']/@content)"),
    "h1": etree.XPath("string((//h1)[1])"),
    "language": etree.XPath("string(/html/@lang)"),
    "canonical": etree.XPath("string(/html/head/link[@rel='canonical']/@href)"),
    "robots": etree.XPath("string(/html/head/meta[@name='robots']/@content)"),
}
_TEXT = etree.XPath("string(/html/body)")
_IDS = etree.XPath("//@id", smart_strings=False)
_CSS_URL = re.compile(r"""url\(\s*["']?(?!data:|#)([^"')]+)""")


def _references(root: Any) -> Iterator[tuple[str | None, str, str | None, str | None]]:
    """Yields the address, tag, anchor and rel of each link and asset."""
    for node in root.iter("a", "area", "link", "img", "source", "script", "iframe", "video", "audio", "style"):
        if (tag := node.tag) in ("a", "area", "link"):
            yield node.get("href"), tag, "".join(node.itertext()).strip(), node.get("rel")
        elif tag == "style":
            yield from ((address, tag, None, None) for address in _CSS_URL.findall(node.text or ""))
        else:
            candidates = [part.split()[0] for part in node.get("srcset", "").split(", ") if part.strip()]
            for address in (node.get("src"), node.get("data-src"), *candidates):
                yield address, tag, node.get("alt"), None


def _json_ld(root: Any) -> Iterator[Any]:
    for node in root.iter("script"):
        if node.get("type") == "application/ld+json":
            with contextlib.suppress(ValueError):
                yield json.loads(node.text or "")


def fields_of(url: str, body: bytes) -> dict[str, Any]:
    root = etree.fromstring(body, _PARSER)
    links = []
    for address, tag, anchor, rel in _references(root):
        if address is not None and not address.startswith("data:"):
            try:
                links.append(
                    {"url": urljoin(url, address).partition("#")[0], "kind": tag, "anchor": anchor, "rel": rel}
                )
            except ValueError:
                continue
    record: dict[str, Any] = {name: str(path(root)) for name, path in _FIELDS.items()}
    properties = {node.get("property", ""): node.get("content") for node in root.iter("meta")}
    record["open_graph"] = {name: value for name, value in properties.items() if name.startswith("og:")}
    record["json_ld"], record["element_ids"] = list(_json_ld(root)), _IDS(root)
    etree.strip_elements(root, "script", "style", "noscript", "template", with_tail=False)
    words = _TEXT(root).split()
    return record | {
        "url": url,
        "text": " ".join(words),
        "word_count": len(words),
        "content_hash": hashlib.sha256(body).hexdigest(),
        "links": links,
    }
