"""Reads the fields of an HTML page with selectolax."""

import hashlib
import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from .charsets import decode
from .links import LinkCollector
from .media import media_type
from .records import Document, Fault, FaultError, Result, storable
from .robots import PRODUCT_TOKEN, page_directives
from .urls import resolve

MAX_NESTING = 10_000
MAX_FIELD_LENGTH = 10_000
_INVISIBLE = (
    "script,style,noscript,template,title,iframe,noframes,noembed,datalist,desc,[hidden]:not([hidden=until-found])"
)
_BLOCKS = (
    "p,div,li,td,th,h1,h2,h3,h4,h5,h6,br,hr,dt,dd,pre,blockquote,section,article,aside,header,footer,nav,main,"
    "ul,ol,dl,table,caption,figure,figcaption,form,fieldset,legend,address,details,summary,option,button,center"
)
# Elements that stay open until they are closed, and so make the parser's stack grow.
_NESTING_TAG = re.compile(
    rb"<(/?)(?:div|span|section|article|ul|ol|dl|table|blockquote|b|i|u|em|strong|font|center|fieldset|pre)[\s>]", re.I
)
_SELF_CLOSED = re.compile(r"<(script|title|textarea|style|iframe|a|h1)(\s[^<>]*?)?/>")


def read_html(body: bytes, result: Result) -> Document:
    """Also adds the page's own robots directives to the result."""
    _refuse_deep_nesting(body)
    markup, charset = decode(body, result.content_type)
    if media_type(result.content_type) == "application/xhtml+xml":
        markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup)  # as HTML, `<script/>` would swallow the page
    tree = LexborHTMLParser(markup, scripting=True)
    url = result.job.url
    base = tree.css_first("base[href]")
    collector = LinkCollector(
        (base and resolve(url, base.attributes["href"] or "", charset)) or url, charset, result.stripped_parameters
    )
    meta = _meta_values(tree)
    result.directives = list(
        dict.fromkeys(result.directives + page_directives(meta.get("robots", []) + meta.get(PRODUCT_TOKEN, [])))
    )
    title = next((node.text() for node in tree.tags("title") if not _is_in_svg(node)), None)

    for node in tree.css(_BLOCKS):  # so that the words of two blocks do not run together
        node.insert_before(" ")
        node.insert_after(" ")
    for node in tree.css("style,script:not([src])"):  # or they would count as the text of an anchor
        node.decompose()
    collector.add_elements(tree)
    for content in meta.get("refresh", [])[:1]:
        collector.add_refresh(content)
    _add_header_links(collector, result)
    links = collector.links()

    for node in reversed(tree.css(_INVISIBLE)):
        if node.tag not in ("html", "body"):
            node.decompose()
    h1 = tree.css_first("h1")
    words = tree.body.text().split() if tree.body else []
    root = tree.root.attributes if tree.root else {}
    languages = [root.get("lang"), root.get("xml:lang"), *meta.get("content-language", [])]
    languages.append(result.header("content-language"))
    return Document(
        title=_field(title),
        description=_field(next(iter(meta.get("description", [])), None)),
        h1=_field(h1.text() if h1 else None),
        language=next(filter(None, map(_field, languages)), None),
        canonical=links.targets[links.kinds.index("c")] if "c" in links.kinds else None,
        charset=charset,
        text=" ".join(words),
        word_count=len(words),
        content_hash=hashlib.sha256(body).digest(),
        links=links,
    )


def _add_header_links(collector: LinkCollector, result: Result) -> None:
    if "link" in result.headers or "refresh" in result.headers:
        collector.rebase(result.job.url)  # <base> does not apply to headers
        for value in result.headers.get("link", []):
            collector.add_link_header(header_text(value))
        if refresh := result.header("refresh"):
            collector.add_refresh(header_text(refresh))


def header_text(value: str) -> str:
    """Headers arrive as Latin-1. Browsers read a URL in one as UTF-8, and escape the bytes that are not."""
    text = value.encode("latin-1", "replace").decode("utf-8", "surrogateescape")
    return re.sub("[\x00\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)


def _meta_values(tree: LexborHTMLParser) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for node in tree.tags("meta"):
        attributes = node.attributes
        name = (attributes.get("name") or "").strip().lower()
        pragma = (attributes.get("http-equiv") or "").strip().lower()
        if key := pragma if pragma in ("refresh", "content-language") else name if name != "refresh" else "":
            values.setdefault(key, []).append(attributes.get("content") or "")
    return values


def _is_in_svg(node: LexborNode) -> bool:
    parent = node.parent
    while parent is not None and parent.tag != "svg":
        parent = parent.parent
    return parent is not None


def _field(text: str | None) -> str | None:
    return storable(" ".join((text or "").split())[:MAX_FIELD_LENGTH]) or None


def _refuse_deep_nesting(body: bytes) -> None:
    """The parser's time grows with the square of the depth. What this estimate misses meets the parse timeout."""
    if len(body) < 5 * MAX_NESTING or body.count(b"<") - 2 * body.count(b"</") < MAX_NESTING:
        return
    depth = 0
    for slash in _NESTING_TAG.findall(body):
        depth = max(depth - 1, 0) if slash else depth + 1
        if depth > MAX_NESTING:
            raise FaultError(Fault.TOO_DEEP, f"elements are nested more than {MAX_NESTING} deep")
