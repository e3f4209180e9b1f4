"""Finds a page's forms and the controls that each one owns, by the rules of the HTML standard."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

# The parser gives a control to the form whose start tag it has seen and whose end tag it has not, even if a table or a
# stray end tag has separated them in the tree. selectolax does not expose that, so each tag is marked with its offset
# before parsing. Marks that land in a script or a comment are harmless, and those in a value are removed again.
_OFFSET = "crawlyard-offset"
_TAG = re.compile(r"<(?:/form|form|input|select|textarea|button)(?=[\t\n\f\r />])", re.I | re.ASCII)
_MARK = re.compile(rf" {_OFFSET}=\d+ |<!{_OFFSET}=\d+>")
_END_TAG_MARK = re.compile(rf"<!--{_OFFSET}=(\d+)-->")
_MAX_DEPTH = 512  # browsers do not nest elements more deeply
_SPACES = re.compile(r"[\t\n\f\r ]+")


class Control(NamedTuple):
    kind: str  # `select`, `textarea`, or the type of an input or a button
    attributes: dict[str, str]
    values: list[str]  # what a browser submits if the user does not touch it
    text: str  # of a <button>
    ancestors: frozenset[int]
    disabled_by: frozenset[int]  # those of its ancestors that are disabled fieldsets

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")

    @property
    def labels(self) -> list[str]:
        """The texts that a button may show."""
        texts = (self.text, self.attributes.get("value", ""), self.attributes.get("alt", ""))
        return [" ".join(text.split()) for text in texts]

    @property
    def is_submit_button(self) -> bool:
        return self.kind in ("submit", "image")


class Form(NamedTuple):
    attributes: dict[str, str]
    controls: list[Control]  # in tree order, without disabled fields


def read_forms(markup: str) -> list[Form]:
    page = LexborHTMLParser(_TAG.sub(_marked, markup))
    nodes = page.css(f"form[{_OFFSET}]")
    forms = {node.mem_id: Form(_attributes(node), []) for node in nodes}
    by_id = {node.id: node.mem_id for node in reversed(page.css("[id]"))}
    open_from: dict[int, int | None] = {-1: None} | dict.fromkeys(_end_tag_offsets(page))
    open_from |= {_offset(node): node.mem_id for node in nodes}
    offsets = sorted(open_from)
    for node in page.css(f":is(input, select, textarea, button)[{_OFFSET}]"):
        ancestors = list(islice(_ancestors(node), _MAX_DEPTH))
        if "form" in node.attributes:
            owner = by_id.get(node.attributes["form"])
        else:
            nearest = next((each.mem_id for each in ancestors if each.tag == "form"), None)
            owner = open_from[offsets[bisect(offsets, _offset(node)) - 1]] or nearest
        control = _control(node, ancestors)
        # Scripts enable a disabled submit button once the fields are filled in.
        if owner in forms and (control.is_submit_button or "disabled" not in control.attributes):
            forms[owner].controls.append(control)
    for form in forms.values():
        _uncheck_earlier_radio_buttons(form)
    return list(forms.values())


def _marked(tag: re.Match[str]) -> str:
    mark = f"{_OFFSET}={tag.start()}"
    return f"<!{mark}>{tag[0]}" if tag[0].startswith("</") else f"{tag[0]} {mark} "


def _offset(node: LexborNode) -> int:
    return int(node.attributes[_OFFSET] or 0)


def _end_tag_offsets(page: LexborHTMLParser) -> Iterator[int]:
    for node in page.root.traverse(include_text=True) if page.root else ():
        if node.is_comment_node and (mark := _END_TAG_MARK.fullmatch(node.html or "")):
            yield int(mark[1])


def _attributes(node: LexborNode) -> dict[str, str]:
    return {name: _MARK.sub("", value or "") for name, value in node.attributes.items()}


def _ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while (parent := node.parent) is not None:
        yield (node := parent)


def _control(node: LexborNode, ancestors: list[LexborNode]) -> Control:
    attributes, ids = _attributes(node), frozenset(each.mem_id for each in ancestors)
    kind = attributes.get("type", "text").lower()
    if node.tag == "button":
        kind = kind if kind in ("button", "reset") else "submit"
    elif node.tag != "input":
        kind = str(node.tag)
    elif kind == "submit":
        attributes.setdefault("value", "Submit")  # browsers send the label that they show
    disabled_by = frozenset(each.mem_id for each in ancestors if _disables(each, ids))
    text = node.text() if node.tag == "button" else ""
    return Control(kind, attributes, _values(node, kind, attributes), text, ids, disabled_by)


def _disables(node: LexborNode, ancestors: frozenset[int]) -> bool:
    """Checks whether one of a control's ancestors is a disabled fieldset, and the control is not in its legend."""
    if node.tag != "fieldset" or "disabled" not in node.attributes:
        return False
    return next((child.mem_id for child in node.iter() if child.tag == "legend"), None) not in ancestors


def _values(node: LexborNode, kind: str, attributes: dict[str, str]) -> list[str]:
    value = attributes.get("value", "")
    match kind:
        case "submit" | "image" | "button" | "reset":
            return []
        case "checkbox" | "radio":
            return [attributes.get("value", "on")] if "checked" in attributes else []
        case "select":
            return _selected_values(node, attributes)
        case "textarea":
            return [_MARK.sub("", node.text())]
        case "hidden":
            return [value]
        case "file":
            return [""]
    value = re.sub(r"[\r\n]", "", value)
    return [value.strip("\t\f ") if kind in ("email", "url") else value]


def _selected_values(select: LexborNode, attributes: dict[str, str]) -> list[str]:
    options = select.css("option")
    disabled = {each.mem_id for each in select.css("option[disabled], optgroup[disabled] option")}
    selected = [each for each in options if "selected" in each.attributes]
    if "multiple" not in attributes:
        is_drop_down = not re.match(r"\s*\+?0*([2-9]|[1-9][0-9])", attributes.get("size", ""))
        selected = selected[-1:] or [each for each in options if is_drop_down and each.mem_id not in disabled][:1]
    enabled = (each for each in selected if each.mem_id not in disabled)
    return [_attributes(each).get("value", _SPACES.sub(" ", each.text()).strip(" ")) for each in enabled]


def _uncheck_earlier_radio_buttons(form: Form) -> None:
    checked = defaultdict[str, list[Control]](list)
    for control in form.controls:
        if control.kind == "radio" and control.values:
            checked[control.name].append(control)
    for group in checked.values():
        for control in group[:-1]:
            control.values.clear()
