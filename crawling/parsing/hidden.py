"""Removes the elements that a page hides from its visitors. Only the markup is read, not the style sheets."""

import re

from selectolax.lexbor import LexborNode

from .tree import HEADING_TAGS, ancestors_of, has_ancestor

_MAYBE_HIDDEN = ":is([hidden], [style]:is([style*=none i], [style*=hidden i]))"
_DECLARATION = re.compile(r"(?<![\w-])(display|visibility)\s*:\s*([a-z]+)")
_CONTROLS = "[aria-controls]:is(button, [role=tab], [aria-expanded]):not([aria-haspopup])"
_PANEL_NAME = re.compile(
    r"(?<![a-z])(?:accordion|tabbed|tab(?!\S)|collaps|expand|spoiler|faq|answer|read[-_]*more|x-show)|tabs?[-_]*(?:pane|content)",
    re.I,
)
_OPENER_NAME = re.compile(r"(?<![a-z])(?:accordion|collaps|question)", re.I)
_MESSAGE_NAME = re.compile(r"(?<![a-z])(?:error|success|modal|popup|spinner|loading|icon)", re.I)
_PANEL_GROUP_NAME = re.compile(r"(?<![a-z])(?:(?:accordion|faq)(?:[-_]*item)?|tabs|tab[-_]*content)(?!\S)", re.I)
_POPUP_ROLES = ("dialog", "alertdialog", "menu", "listbox", "tooltip", "navigation")
_MIN_SHARE_OF_PAGE = 0.25


def remove_hidden(body: LexborNode) -> None:
    """Removes hidden elements. Those that a visitor can open, and a page that is hidden while it loads, are shown."""
    hidden = []
    for node in reversed(body.css(_MAYBE_HIDDEN)):
        if node.tag == "body" or not _is_hidden(node):
            continue
        if node.child is None or node.tag in ("svg", "iframe"):  # These are the most common, and need no more thought.
            node.decompose()
        else:
            hidden.append(node)
    if not hidden:
        return
    panel_ids = {name for node in body.css(_CONTROLS) for name in (node.attributes["aria-controls"] or "").split()}
    around_page = _elements_around_page(body)
    for node in hidden:
        is_whole_page = node.mem_id in around_page and _has_much_of_the_text(node, body)
        is_searchable = (node.attrs.get("hidden") or "").lower() == "until-found"
        if is_whole_page or is_searchable or _is_closed_panel(node, panel_ids):
            for name in node.attributes.keys() & {"hidden", "style", "aria-hidden"}:
                del node.attrs[name]
        else:
            node.decompose()


def _is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    style = dict(_DECLARATION.findall((attributes.get("style") or "").lower()))
    display = style.get("display", "none" if "hidden" in attributes else "")
    return display == "none" or style.get("visibility") == "hidden"


def _elements_around_page(body: LexborNode) -> set[int]:
    """Returns the ids of the elements that hold every <main> of the page, or else every <h1>."""
    if not (landmarks := body.css("main") or body.css("h1")):
        return set()
    first, last = (
        {node.mem_id for node in (landmark, *ancestors_of(landmark)) if node.tag != "h1"}
        for landmark in (landmarks[0], landmarks[-1])
    )
    return first & last


def _has_much_of_the_text(node: LexborNode, body: LexborNode) -> bool:
    return len(node.text().split()) > _MIN_SHARE_OF_PAGE * len(body.text().split())


def _is_closed_panel(node: LexborNode, panel_ids: set[str]) -> bool:
    """Checks whether a hidden element is a tab or an accordion section that the visitor can open, but not a menu."""
    attributes = node.attributes
    if (role := attributes.get("role")) == "tabpanel":
        return True
    if role in _POPUP_ROLES or node.tag in ("nav", "dialog"):
        return False
    is_labelled_region = role == "region" and "aria-labelledby" in attributes
    is_panel = node.id in panel_ids or is_labelled_region or _is_named_as_panel(node) or _follows_its_opener(node)
    return is_panel and not _is_in_menu(node)


def _is_named_as_panel(node: LexborNode) -> bool:
    attributes = node.attributes
    if _MESSAGE_NAME.search(attributes.get("class") or ""):
        return False
    if _PANEL_NAME.search(" ".join([attributes.get("class") or "", *attributes])):
        return True
    group = node.parent.attributes.get("class") if node.parent and node.tag in ("div", "section", "dd") else None
    return bool(group and _PANEL_GROUP_NAME.search(group))


def _follows_its_opener(node: LexborNode) -> bool:
    before = node.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    if before is None or before.tag not in (*HEADING_TAGS, "dt", "button"):
        return False
    is_named = bool(_OPENER_NAME.search(before.attrs.get("class") or ""))
    return is_named or before.css_matches("[aria-expanded=false]:not([aria-haspopup])")


def _is_in_menu(node: LexborNode) -> bool:
    is_in_site_header = has_ancestor(node, ("header",)) and not has_ancestor(node, ("main", "article"))
    return is_in_site_header or has_ancestor(node, ("nav",))
