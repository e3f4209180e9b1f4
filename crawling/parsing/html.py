"""Reads the fields of an HTML page with selectolax."""

import hashlib
import re
import time
from collections.abc import Callable
from itertools import chain
from typing import TypeVar

from crawlyard.crawling.http.media import media_type
from crawlyard.crawling.items.extraction import ItemReader
from crawlyard.crawling.policy.indexing import blocking_directive
from crawlyard.crawling.policy.robots import GOOGLEBOT, PRODUCT_TOKEN, page_directives
from crawlyard.crawling.policy.urls import MAX_URL_LENGTH, origin_of, resolve, target_of
from crawlyard.crawling.records import (
    ContentOptions,
    Document,
    ErrorCode,
    Links,
    PageError,
    ParseOptions,
    Result,
    storable,
)

from .audit.facts import Facts, add_facts
from .audit.size_limit import content_past_limit
from .charsets import decode
from .extraction import as_json, extract, read_open_graph, search
from .json_ld import read_json_ld
from .links import MAX_ANCHOR_LENGTH, LinkCollector
from .microdata import read_microdata
from .size import ParsedSize
from .text import collapse_spaces, count_words, remove_invisible, visible_text
from .tree import Tree, has_ancestor

MAX_NESTING = 10_000
MAX_FIELD_LENGTH = 10_000
MAX_ELEMENT_IDS = 20_000
MAX_HEADINGS = 100
MAX_HEADING_LENGTH = 200
_PRAGMAS = ("refresh", "content-language", "content-security-policy")
# Elements that stay open until they are closed, and so make the parser's stack grow.
_NESTING_TAG = re.compile(
    rb"<(/?)(?:div|span|section|article|ul|ol|dl|table|blockquote|b|i|u|em|strong|font|center|fieldset|pre)[\s>]", re.I
)
_SELF_CLOSED = re.compile(r"<(script|title|textarea|style|iframe|a|h1)(\s[^<>]*?)?/>")
_PREVIEW_IMAGES = ("og:image", "og:image:url", "og:image:secure_url", "twitter:image", "twitter:image:src")

T = TypeVar("T")


class _OptionalFields:
    """Reads a page's optional fields. A field that cannot be read is listed in the result's detail."""

    def __init__(self, result: Result) -> None:
        self._result = result
        self._unread: list[str] = []

    def read(self, name: str, reader: Callable[..., T], *arguments: object) -> T | None:
        try:
            return reader(*arguments)
        except PageError:
            raise
        except Exception as error:
            self.note_unread(name, type(error).__name__)
            return None

    def note_unread(self, name: str, cause: str) -> None:
        self._unread.append(f"{name} ({cause})")
        self._result.detail = f"could not read {', '.join(self._unread)}"


def read_html(body: bytes, result: Result, options: ParseOptions) -> Document:
    """Parses a page into a Document, and adds the page's robots directives to the result."""
    check_nesting(body)
    markup, charset = decode(body, "text/html; charset=utf-8" if result.is_rendered else result.content_type)
    matches = search(markup, options.contains)
    if media_type(result.content_type) == "application/xhtml+xml" and not result.is_rendered:
        markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup)  # in HTML, `<script/>` would swallow the rest of the page
    tree = Tree(markup)
    url = result.job.url
    base = next((node for node in tree.tags("base") if "href" in node.attributes), None)
    base_url = (base and resolve(url, base.attributes["href"] or "", charset)) or url
    size = ParsedSize(result.max_bytes)
    meta = _meta_values(tree)
    facts = _read_robots_tags(meta, result)
    titles = [node.text() for node in tree.tags("title") if not has_ancestor(node, ("svg",))]
    optional = _OptionalFields(result)
    element_ids = optional.read("element ids", _element_ids, tree) or []
    language, facts.language_source = _language_of(tree, meta, result)
    json_ld, json_ld_error = optional.read("JSON-LD", read_json_ld, tree) or ([], None)
    microdata = optional.read("microdata", read_microdata, tree, base_url, size) or []
    extracted = optional.read("--extract", extract, tree, options.extract, size) if options.extract else None
    for name in (name for name, is_found in matches.items() if is_found is None):
        optional.note_unread(f"--contains {name}", "the regular expression is too slow")
    items = None
    if options.rules:
        reader = ItemReader(tree, [json_ld, microdata], base_url, language, size)
        items = optional.read("--rules", reader.read, options.rules, url)
        facts.item_misses = reader.misses
    collector = LinkCollector(base_url, charset, options, size)

    optional.read("the links in CSS", collector.add_styles, tree)
    for node in tree.tags("style") + tree.tags("script"):  # otherwise they would count as anchor text
        if "src" not in node.attributes:
            node.decompose()
    optional.read("some links", collector.add_elements, tree)
    for name in _PREVIEW_IMAGES:
        for content in meta.get(name, []):
            collector.add(content.strip() or None, "o", rel=name)
    for content in meta.get("refresh", [])[:1]:
        collector.add_refresh(content)
    optional.read("the links in headers", _add_header_links, collector, result)
    links = collector.links()
    if options.staging:
        _move_to_staging(links, url)
    if collector.immediate_refresh_url not in (None, url):
        result.index_block = result.index_block or "refresh"

    remove_invisible(tree)
    headings = tree.tags("h1")
    h1 = one_line(headings[0].text()) if headings else None
    outline = _outline(tree)
    text, main_start, main_length = visible_text(tree)
    if not result.is_rendered:
        facts.past_size_limit = content_past_limit(body, charset, tree, text)
    document = Document(
        title=one_line(next(iter(titles), None)),
        description=one_line(next(iter(meta.get("description", [])), None)),
        h1=h1,
        language=language,
        canonical=_canonical_among(links),
        charset=charset,
        text=text,
        word_count=count_words(text),
        content_hash=hashlib.sha256(body).digest(),
        links=links,
        main_start=main_start,
        main_length=main_length,
        title_count=len(titles),
        description_count=len(meta.get("description", [])),
        h1_count=len(headings),
        element_ids=element_ids,
        headings=outline,
        json_ld=optional.read("JSON-LD", as_json, json_ld) if json_ld else None,
        microdata=as_json(microdata) if microdata else None,
        json_ld_error=json_ld_error,
        open_graph=optional.read("Open Graph", read_open_graph, meta),
        extracted=as_json({**(extracted or {}), **matches}) if extracted or matches else None,
        action_links=collector.action_links,
        certain_actions=collector.certain_actions,
        facts=optional.read("the audit data", add_facts, facts, tree, markup, text, meta, collector.notes),
        items=items,
    )
    if options.main_text:
        optional.read("the main text", _add_main_text, document, markup, base_url, size, options.content)
    fields = (text, document.json_ld, document.open_graph, document.main_text, document.title, document.description, h1)
    size.add(sum(map(len, filter(None, (*fields, *element_ids)))))
    collector.check_limits()
    return document


def _read_robots_tags(meta: dict[str, list[str]], result: Result) -> Facts:
    """Adds the directives of the robots meta tags to the result, and returns the facts about them."""
    directives = page_directives(meta.get("robots", []) + meta.get(PRODUCT_TOKEN, []))
    result.directives = list(dict.fromkeys(result.directives + directives))
    block = _blocked_by_tags(meta)
    # Google does not render a page that is served with noindex, so it never sees a script remove the tag.
    was_noindex = result.is_noindex_before_rendering
    result.index_block = "noindex" if was_noindex else result.index_block or block
    return Facts(
        has_noindex_tag=was_noindex or block == "noindex" or "noindex" in directives,
        script_removes_noindex=was_noindex and block != "noindex",
    )


def _blocked_by_tags(meta: dict[str, list[str]]) -> str | None:
    values = meta.get("robots", []) + meta.get(GOOGLEBOT, [])
    return blocking_directive(values, time.time()) if values else None


def has_noindex_tag(body: bytes, content_type: str | None) -> bool:
    """Checks whether a meta tag in a page's HTML tells Googlebot not to index it."""
    check_nesting(body)
    return _blocked_by_tags(_meta_values(Tree(decode(body, content_type)[0]))) == "noindex"


def _language_of(tree: Tree, meta: dict[str, list[str]], result: Result) -> tuple[str | None, str | None]:
    """Returns the page's language, and where it is declared if that is not on `<html>`."""
    root = tree.parsed.root.attributes if tree.parsed.root else {}
    if language := one_line(root.get("lang")) or one_line(root.get("xml:lang")):
        return language, None
    if language := next(filter(None, map(first_language, meta.get("content-language", []))), None):
        return language, "meta tag"
    language = first_language(result.header("content-language"))
    return language, language and "header"


def first_language(content_language: str | None) -> str | None:
    """Returns the first language of a Content-Language value, which can be a list."""
    return one_line((content_language or "").partition(",")[0])


def _outline(tree: Tree) -> list[str]:
    """Lists the first visible headings that have text, such as `h2: Delivery`."""
    outline = []
    for heading in tree.headings[: 10 * MAX_HEADINGS]:
        if heading.parent is not None and (words := heading.text_lexbor().split(maxsplit=MAX_HEADING_LENGTH)):
            text = " ".join(words)[:MAX_HEADING_LENGTH]
            outline.append(f"{heading.tag}: {text if text.isascii() else collapse_spaces(text)}")
            if len(outline) == MAX_HEADINGS:
                break
    return outline


def _add_main_text(document: Document, markup: str, base_url: str, size: ParsedSize, options: ContentOptions) -> None:
    from .content.main_content import main_content  # Only --main-text needs it.

    if found := main_content(markup, base_url, size, options=options):
        document.main_text, document.heading_ids = found.markdown, as_json(found.anchors)
        document.fingerprints = as_json(found.fingerprints) if found.fingerprints else None


def _element_ids(tree: Tree) -> list[str]:
    """Lists the ids and anchor names that a link's #fragment can refer to, including those in `<noscript>`."""
    ids = []
    for part in chain([tree], tree.noscripts()):
        ids += [node.id for node in part.css("[id]")] + [node.attributes["name"] for node in part.css("a[name]")]
    return [name[:MAX_ANCHOR_LENGTH] for name in list(dict.fromkeys(ids))[:MAX_ELEMENT_IDS] if name]


def canonical_in_headers(result: Result, options: ParseOptions) -> str | None:
    return _canonical_among(links_in_headers(result, options))


def links_in_headers(result: Result, options: ParseOptions) -> Links:
    collector = LinkCollector(result.job.url, "utf-8", options, ParsedSize())
    _add_header_links(collector, result)
    return collector.links()


def _move_to_staging(links: Links, url: str) -> None:
    """If a staging page's canonical is its own path on the live site, makes its <link> tags name the staging site."""
    canonical = _canonical_among(links)
    if canonical and len(canonical) <= MAX_URL_LENGTH and target_of(canonical) == target_of(url):
        live, staging = origin_of(canonical), origin_of(url)
        for index, (target, kind) in enumerate(zip(links.targets, links.kinds, strict=True)):
            if kind in "chpb" and target.startswith(f"{live}/"):
                links.targets[index] = staging + target_of(target)


def _canonical_among(links: Links) -> str | None:
    return links.targets[links.kinds.index("c")] if "c" in links.kinds else None


def _add_header_links(collector: LinkCollector, result: Result) -> None:
    if "link" in result.headers or "refresh" in result.headers:
        collector.rebase(result.job.url)  # <base> does not apply to headers
        for value in result.headers.get("link", []):
            collector.add_link_header(header_text(value))
        if refresh := result.header("refresh"):
            collector.add_refresh(header_text(refresh))


def header_text(value: str) -> str:
    """Decodes a Latin-1 header value as browsers do for a URL: as UTF-8, with other bytes percent-escaped."""
    text = value.encode("latin-1", "replace").decode("utf-8", "surrogateescape")
    return re.sub("[\x00\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)


def _meta_values(tree: Tree) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for node in tree.tags("meta"):
        attributes = node.attributes
        name = (attributes.get("name") or attributes.get("property") or "").strip().lower()
        pragma = (attributes.get("http-equiv") or "").strip().lower()
        # Browsers do not act on these two if they are given as a name.
        if key := pragma if pragma in _PRAGMAS else "" if name in ("refresh", "content-security-policy") else name:
            values.setdefault(key, []).append(attributes.get("content") or "")
    return values


def one_line(text: str | None) -> str | None:
    return storable(collapse_spaces(text or "")[:MAX_FIELD_LENGTH]) or None


def check_nesting(body: bytes) -> None:
    """Rejects a deeply nested page, which takes quadratic time to parse. The parse timeout catches other slow pages."""
    if len(body) < 5 * MAX_NESTING or (tags := body.count(b"<")) < MAX_NESTING:
        return
    if tags - 2 * body.count(b"</") < MAX_NESTING:
        return
    depth = 0
    for slash in _NESTING_TAG.findall(body):
        depth = max(depth - 1, 0) if slash else depth + 1
        if depth > MAX_NESTING:
            raise PageError(ErrorCode.TOO_DEEP, f"elements are nested more than {MAX_NESTING:,} levels deep")
