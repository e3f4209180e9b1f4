"""Collects the facts about a page's markup that audit checks, lost-login detection and item summaries need."""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace
from selectolax.lexbor import LexborNode

from crawlyard.crawling.http.traits import policy_directives
from crawlyard.crawling.items.misses import Miss
from crawlyard.crawling.parsing.tree import Tree
from crawlyard.crawling.records import storable

from .link_notes import LinkNotes, NotedLink, why_outside_head

MAX_LENGTH = 300
_DOCTYPE = re.compile(r"<!doctype\s", re.I)
_SCHEME = re.compile(r"\s*[a-z][a-z0-9+.-]*:", re.I)
_SIZING_STYLE = re.compile(r"aspect-ratio|height|absolute|display\s*:\s*none", re.I)


class Facts(msgspec.Struct, omit_defaults=True):
    """The content of `documents.facts`. Defaults are omitted, so a page without issues stores almost nothing."""

    viewport: str | None = None
    lacks_doctype: bool = False
    marks_main: bool = False  # it has a <main> or <article> element
    has_placeholder: bool = False
    has_empty_h1: bool = False
    has_password_field: bool = False
    skipped_heading: str | None = None
    relative_canonical: str | None = None
    ignored_canonical: str | None = None  # this field and the next hold the cause
    ignored_hreflang: str | None = None
    insecure_form: str | None = None
    unsized_images: str | None = None  # this field and the next hold the first case, and the number of others
    unnamed_links: str | None = None
    malformed_links: list[NotedLink] = []
    tracked_links: list[NotedLink] = []
    has_security_policy: bool = False  # in a meta tag, as is the next
    upgrades_requests: bool = False
    # The caller of `add_facts` sets the rest.
    has_noindex_tag: bool = False  # in the server's HTML, or in the rendered one
    script_removes_noindex: bool = False
    language_source: str | None = None  # if the language is not from <html>
    past_size_limit: str | None = None  # what Googlebot does not read
    item_misses: list[Miss] = []  # why the item rules found nothing, or left a field empty


def add_facts(known: Facts, tree: Tree, markup: str, text: str, meta: dict[str, list[str]], links: LinkNotes) -> str:
    """Returns all of a page's facts as JSON. Invisible elements must already have been removed from the tree."""
    viewport, policies = meta.get("viewport"), meta.get("content-security-policy", [])
    canonicals = [link.attrs.get("href") or "" for link in tree.tags("link") if link.attrs.get("rel") == "canonical"]
    actions = (form.attributes.get("action") or "" for form in tree.tags("form"))
    headings = tree.tags("h1")
    facts = replace(
        known,
        viewport=_short(viewport[0]) if viewport else None,
        lacks_doctype=not _DOCTYPE.search(markup, 0, 20_000),
        marks_main=bool(tree.tags("main") or tree.tags("article")),
        has_placeholder="orem ipsum dolor sit amet" in text,
        has_empty_h1=bool(headings) and not any(each.text_lexbor().strip() or has_name(each) for each in headings),
        has_password_field=has_password_field(tree),
        skipped_heading=_skipped_heading(tree),
        relative_canonical=_first([href for href in canonicals if href and not _SCHEME.match(href)]),
        ignored_canonical=_ignored_canonical(markup, *links.ignored_canonical) if links.ignored_canonical else None,
        ignored_hreflang=why_outside_head(markup, "link[hreflang]") if links.has_hreflang_outside_head else None,
        insecure_form=_first([action for action in actions if action.lower().startswith("http:")]),
        unsized_images=_first(list(_unsized_images(tree))),
        unnamed_links=_first(links.unnamed),
        malformed_links=list(links.malformed.values()),
        tracked_links=list(links.tracked.values()),
        has_security_policy=bool(policies),
        upgrades_requests=any("upgrade-insecure-requests" in policy_directives(each) for each in policies),
    )
    return msgspec.json.encode(facts).decode()


def has_password_field(tree: Tree) -> bool:
    return any((field.attrs.get("type") or "").lower() == "password" for field in tree.tags("input"))


def has_name(element: LexborNode) -> bool:
    """Checks whether an element without text has an accessible name, or is hidden from screen readers."""
    for node in element.traverse():
        attributes = node.attributes
        if any(attributes.get(name) for name in ("alt", "title", "aria-label", "aria-labelledby")):
            return True
    return is_hidden_from_screen_readers(element)


def is_hidden_from_screen_readers(element: LexborNode) -> bool:
    node: LexborNode | None = element
    for _ in range(30):  # limited, so that a deeply nested page does not take quadratic time
        if node is None:
            break
        attributes = node.attributes
        if "hidden" in attributes or (attributes.get("aria-hidden") or "").lower() == "true":
            return True
        node = node.parent
    return False


def needs_alt(image: LexborNode, attributes: dict[str, str | None]) -> bool:
    """Checks whether an `<img>` needs alt text: it has no other name, and is not decorative or a tracking pixel."""
    is_named = any(attributes.get(name) for name in ("aria-label", "aria-labelledby", "title"))
    is_pixel = attributes.get("width") in ("0", "1") and attributes.get("height") in ("0", "1")
    is_decoration = (attributes.get("role") or "").lower() in ("presentation", "none")
    return not (is_named or is_pixel or is_decoration or is_hidden_from_screen_readers(image))


def _ignored_canonical(markup: str, href: str, cause: str | None) -> str:
    return f"the canonical {_short(href)} {cause or why_outside_head(markup, 'link[rel~=canonical i]')}"


def _skipped_heading(tree: Tree) -> str | None:
    before = 6  # the first heading may have any level
    for heading in tree.headings:
        if heading.parent is not None:
            if (level := int((heading.tag or "")[1])) > before + 1 and not is_hidden_from_screen_readers(heading):
                return _short(f"h{level} after h{before}: {heading.text_lexbor()}")
            before = level
    return None


def _unsized_images(tree: Tree) -> Iterator[str]:
    for image in tree.tags("img"):
        attributes = image.attrs
        if not ("width" in attributes and "height" in attributes):
            source = attributes.get("src") or ""
            if source and not source.startswith("data:") and not _SIZING_STYLE.search(attributes.get("style") or ""):
                yield source


def _first(found: list[str]) -> str | None:
    if not found:
        return None
    more = len(set(found)) - 1
    return f"{_short(found[0])} and {more} more" if more else _short(found[0])


def _short(text: str) -> str:
    return storable(" ".join(text[: 10 * MAX_LENGTH].split())[:MAX_LENGTH])
