"""Parses a page, and rearranges it into what a visitor can read once its usual scripts have run."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

# React's scripts name a placeholder and the streamed part that replaces it, in either order.
_REPLACEMENT = re.compile(r"""\$R[CRS]\(["']([^"']{1,200})["'], ?["']([^"']{1,200})["']""")
_STREAMED_ID = re.compile(r"(.*)S:([0-9a-f]+)")
_STREAMED = '[hidden][id*="S:"], table[hidden] [id*="S:"]'


def parse_as_displayed(markup: str, *, scripting: bool = True) -> LexborHTMLParser:
    source = markup.encode("utf-8", "ignore")
    parsed = LexborHTMLParser(source, scripting=scripting, options=LexborDocumentOptions.WO_EVENTS)
    if parsed.tags("template"):
        _place_streamed_content(parsed, markup)
        _open_shadow_roots(parsed)
    if parsed.tags("math"):
        _drop_drawn_formulas(parsed)
    return parsed


def _place_streamed_content(parsed: LexborHTMLParser, markup: str) -> None:
    """Moves the parts that React streams at the end of a page to their placeholders."""
    if not (placeholders := {node.id: node for node in parsed.css('template[id*=":"]')}):
        return
    pairs = _REPLACEMENT.findall(markup)
    named = dict(pairs) | {second: first for first, second in pairs}
    for part in dict.fromkeys(parsed.css(_STREAMED)):
        if not (found := _STREAMED_ID.fullmatch(part.id or "")):
            continue
        names = [named[found[0]]] if found[0] in named else [f"{found[1]}{kind}:{found[2]}" for kind in "BP"]
        placeholder = next((placeholders.pop(name) for name in names if name in placeholders), None)
        if placeholder is None or _contains(part, placeholder):
            continue
        if "B:" in (placeholder.id or ""):
            _drop_fallback(placeholder)
        for child in list(part.iter(include_text=True)):
            placeholder.insert_before(child, move=True)


def _contains(outer: LexborNode, node: LexborNode | None) -> bool:
    while node is not None and node.mem_id != outer.mem_id:
        node = node.parent
    return node is not None


def _drop_fallback(placeholder: LexborNode) -> None:
    """Removes the spinner that follows a placeholder. It ends at the comment `/$`, and may have nested ones."""
    fallback, depth, node = list[LexborNode](), 1, placeholder.next
    while node is not None:
        mark = node.comment_content or ""
        depth += mark.startswith("$") - (mark == "/$")
        if not depth:
            for each in fallback:
                each.decompose(recursive=False)
            return
        fallback.append(node)
        node = node.next


def _open_shadow_roots(parsed: LexborHTMLParser) -> None:
    """Replaces each declarative shadow root with its content, and moves the host's children into its slots."""
    for template in reversed(parsed.css("template[shadowrootmode]")):
        shadow = LexborHTMLParser("<body>" + (template.html or "").partition(">")[2])
        _open_shadow_roots(shadow)
        if shadow.body is not None and (host := template.parent) is not None:
            children = list(host.iter(include_text=True))
            host.insert_child(shadow.body)
            root = host.last_child
            assert root is not None
            _fill_slots(root, [child for child in children if child.mem_id != template.mem_id])
            root.unwrap()


def _fill_slots(root: LexborNode, children: list[LexborNode]) -> None:
    slots = {slot.attributes.get("name") or "": slot for slot in reversed(root.css("slot"))}
    filled = set()
    for child in children:
        name = child.attributes.get("slot") or "" if child.is_element_node else ""
        if name in slots and not child.is_empty_text_node:
            filled.add(name)
        if name in slots:
            slots[name].insert_before(child, move=True)
    for name in filled:
        slots[name].decompose(recursive=False)  # A slot's own content is only a fallback.


def _drop_drawn_formulas(parsed: LexborHTMLParser) -> None:
    """Keeps only the MathML of a formula that KaTeX or MathJax has also drawn with ordinary elements."""
    for formula in parsed.css(":not(p, div, li, td) > :is(span, mjx-assistive-mml) > math:only-child"):
        assert formula.parent is not None
        for twin in (formula.parent.prev, formula.parent.next):
            if twin is not None and twin.is_element_node and twin.attributes.get("aria-hidden") == "true":
                twin.decompose(recursive=False)
