"""The fields that crawlyard extracts, read with lxml directly."""

import hashlib
from typing import Any
from urllib.parse import urljoin

from lxml import etree

_PARSER = etree.HTMLParser(encoding="utf-8")
_FIELDS = {
    "title": etree.XPath("string(/html/head/title)"),
    "description": etree.XPath("string(/html/head/meta[@name='description']/@content)"),
    "h1": etree.XPath("string((//h1)[1])"),
    "language": etree.XPath("string(/html/@lang)"),
    "canonical": etree.XPath("string(/html/head/link[@rel='canonical']/@href)"),
    "robots": etree.XPath("string(/html/head/meta[@name='robots']/@content)"),
}
_TEXT = etree.XPath("string(/html/body)")


def fields_of(url: str, body: bytes) -> dict[str, Any]:
    root = etree.fromstring(body, _PARSER)
    etree.strip_elements(root, "script", "style", with_tail=False)
    words = _TEXT(root).split()
    links = [
        {"url": urljoin(url, href).partition("#")[0], "anchor": "".join(a.itertext()).strip(), "rel": a.get("rel")}
        for a in root.iter("a")
        if (href := a.get("href")) is not None
    ]
    record = {name: str(path(root)) for name, path in _FIELDS.items()}
    content_hash = hashlib.sha256(body).hexdigest()
    return record | {
        "url": url,
        "text": " ".join(words),
        "word_count": len(words),
        "content_hash": content_hash,
        "links": links,
    }
