"""Converts an element to Markdown. It is first reduced to plain HTML, so that classes and styles have no effect."""

import re
from html import escape

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.size import ParsedSize
from crawlyard.crawling.parsing.text import without_break_hints
from crawlyard.crawling.parsing.tree import BLOCK_TAGS, HEADING_TAGS
from crawlyard.crawling.policy.urls import resolve_with_fragment

from .blocks import is_data_table

MAX_NESTING = 40  # elements that are nested deeper contribute only their text
_OPTIONS = ConversionOptions(
    extract_metadata=False,
    preprocessing=PreprocessingOptions(enabled=False),
    autolinks=False,
    compact_tables=True,
    br_in_tables=True,
    escape_asterisks=True,
    bullets="-",
)
_KEPT = {"p", "ul", "ol", "li", "blockquote", "strong", "em", "code", "del", *HEADING_TAGS}
_RENAMED = {"b": "strong", "i": "em", "tt": "code", "kbd": "code", "samp": "code", "s": "del", "strike": "del"}
_TABLE_PARTS = {"table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td"}
_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush: ?|sourceCode )([\w+#-]{1,30})")
_NO_LANGUAGE = {"default", "none", "plain", "plaintext", "undefined", "wrapper", "container", "wrap"}
_PERMALINK_MARKS = {"¶", "#", "§", "🔗", "", "\u200b"}
# The converter escapes either none of these places, or every period and hyphen as well. So they are marked with a
# Unicode noncharacter, which becomes a backslash after conversion.
_LOOKS_LIKE_MARKUP = re.compile(r"(?=[<`&(_~])(?=<[A-Za-z/!?]|`|&#?\w+;|(?<=\])\(|(?<![^\W_])_|_(?![^\W_])|~~)")
_BACKSLASH = "\ufdd0"
_LINES = "div, li, p, .line, .token-line, .code-line"
_SPACES = re.compile(r"[\n\r\t]")
_OTHER_SCHEMES = ("mailto:", "tel:", "ftp:")


class MarkdownWriter:
    """Converts one page. Afterward, `heading_ids` pairs each heading's text with its fragment id, or None."""

    def __init__(self, base_url: str, size: ParsedSize) -> None:
        self._base_url, self._size = base_url, size
        self._html: list[str] = []
        self._open: list[str] = []
        self.heading_ids: list[tuple[str, str | None]] = []

    def write(self, root: LexborNode) -> str:
        pending: list[tuple[LexborNode | None, str, bool]] = []  # the next node, the end tag, and the state to restore
        node, is_in_grid = root.child, False
        while node is not None or pending:
            if node is None:
                node, end, is_in_grid = pending.pop()
                self._close(end)
                continue
            tag = node.tag or ""
            if self._write_leaf(node, tag):
                node = node.next
                continue
            was_in_grid = is_in_grid
            if tag == "table":  # a Markdown table cannot contain a code block or another table
                is_in_grid = "table" not in self._open and is_data_table(node) and not node.css_first("pre")
            pending.append((node.next, self._start(node, _RENAMED.get(tag, tag), is_in_grid), was_in_grid))
            node = node.child
        return (convert("".join(self._html), _OPTIONS).content or "").replace(_BACKSLASH, "\\").strip()

    def _write_leaf(self, node: LexborNode, tag: str) -> bool:
        """Writes a node if its children do not need to be visited, and returns whether it did."""
        if tag == "-text":
            self._write_text(node.text_content or "")
        elif tag == "pre" or (tag == "code" and _is_code_block(node)):
            if (code := code_of(node)).strip():
                self._html.append(f'<pre><code class="language-{language_of(node)}">{escape(code)}</code></pre>')
        elif tag == "math" and (tex := node.attributes.get("alttext")):
            self._html.append(f"<code>{escape(' '.join(tex.split()))}</code>")
        elif tag == "sup" and re.fullmatch(r"[-−]?\d+", node.text()) and not node.css_first("a"):
            self._write_text("^" + node.text())
        elif tag in ("rt", "rp"):  # a ruby annotation, and its fallback parentheses
            self._write_text(f"({node.text()})" if tag == "rt" else "")
        elif tag in ("br", "hr"):
            self._html.append("<br>")
        elif tag == "img":
            if _needs_alt_as_text(node):
                self._write_text(node.attributes.get("alt") or "")
        else:
            return tag == "a" and _is_permalink(node)
        return True

    def _write_text(self, text: str) -> None:
        text = _SPACES.sub(
            " ", without_break_hints(text)
        )  # otherwise a source line that starts with "1)" would become a list
        if "code" not in self._open:
            text = _LOOKS_LIKE_MARKUP.sub(_BACKSLASH, text)
        self._html.append(escape(text, quote=False))

    def _start(self, node: LexborNode, tag: str, is_in_grid: bool) -> str:
        """Writes an element's start tag if it needs one. Returns the tag name, or the separator to write at its end."""
        is_block = tag in BLOCK_TAGS or tag in _TABLE_PARTS
        attributes = ""
        if len(self._open) >= MAX_NESTING or (tag in ("strong", "em", "code", "a") and tag in self._open):
            name = ""
        elif tag in _TABLE_PARTS and is_in_grid:
            name, attributes = tag, _numbers(node, 2, "colspan", "rowspan")
        elif tag == "a":
            target = self._target(node.attributes.get("href"))
            name, attributes = ("a", f' href="{escape(target)}"') if target else ("", "")
        elif tag in _KEPT:
            name, attributes = tag, _numbers(node, 9, "start") if tag == "ol" else ""
        else:
            name = "div" if is_block and _has_inline_content(node) else ""
        if name in HEADING_TAGS:
            self.heading_ids.append((without_break_hints(node.text()).strip()[:500], _id_of(node)))
        if not name:
            self._html.append(separator := " " if is_block else "")
            return separator
        self._join_with_last(name)
        self._open.append(name)
        self._html.append(f"<{name}{attributes}>")
        return name

    def _join_with_last(self, name: str) -> None:
        """Fixes the output just before an element if the two would be misread together, such as "!" before a link."""
        if name == "a" and self._html and self._html[-1].endswith("!"):  # "!" would turn the link into an image
            self._html[-1] = self._html[-1][:-1] + _BACKSLASH + "!"
        if name in ("div", "p") and self._open[-1:] in (["td"], ["th"]):  # a cell must not start with a line break
            self._drop_spaces()
        if name in ("ul", "ol") and self._open[-1:] in (["ul"], ["ol"]):  # a sublist belongs in the item before it
            self._drop_spaces()
            if self._html[-1] == "</li>":
                self._html.pop()

    def _drop_spaces(self) -> None:
        while not self._html[-1].strip():
            self._html.pop()

    def _close(self, name: str) -> None:
        self._html.append(f"</{self._open.pop()}>" if name.strip() else name)

    def _target(self, href: str | None) -> str | None:
        if href is None:
            return None
        href = href.strip()
        target = href if href.lower().startswith(_OTHER_SCHEMES) else resolve_with_fragment(self._base_url, href)
        return target and self._size.counted(re.sub(r"[\s()<>|\\]", lambda found: f"%{ord(found[0]):02X}", target))


def _has_inline_content(node: LexborNode) -> bool:
    children = node.iter(include_text=True)
    return any(child.tag not in BLOCK_TAGS and (child.tag != "-text" or child.text().strip()) for child in children)


def _numbers(node: LexborNode, max_digits: int, *names: str) -> str:
    given = {name: node.attributes.get(name) or "" for name in names}
    return "".join(f' {name}="{text}"' for name, text in given.items() if text.isdecimal() and len(text) <= max_digits)


def _is_permalink(link: LexborNode) -> bool:
    href, text = link.attrs.get("href") or "", link.text().strip()
    is_mark = text in _PERMALINK_MARKS if href.startswith("#") else "#" in href and text in ("", "¶")
    return is_mark and not link.css_first("img")


def _is_code_block(node: LexborNode) -> bool:
    return "pre" in (node.attrs.get("style") or "") and "\n" in node.text().strip()


def _needs_alt_as_text(image: LexborNode) -> bool:
    """Checks whether an image is the only content of a link or a cell, so that its alt text is needed."""
    parent = image.parent
    while parent is not None and parent.tag in ("picture", "span"):
        parent = parent.parent
    return parent is not None and parent.tag in ("a", "td", "th") and not parent.text().strip()


def _id_of(heading: LexborNode) -> str | None:
    """Returns the id of a heading, of an anchor inside it, or of an element that starts with it."""
    if named := heading.css_first("[id], a[name]"):
        return named.id or named.attributes.get("name")
    node = heading
    while (parent := node.parent) is not None and parent.tag not in ("body", "main"):
        if next((child for child in parent.iter() if child.child is not None), None) != node:
            break
        if parent.id:
            return parent.id
        node = parent
    return None


def code_of(pre: LexborNode) -> str:
    """Returns a code block's text. Syntax highlighters may separate lines with <br> or wrap each in an element."""
    lines = {node.mem_id for node in pre.css(_LINES) if node != pre and len(node.css(_LINES)) == 1}
    if not lines and not pre.css_first("br"):
        return pre.text()
    pieces, is_line_open = [], False
    for node in pre.traverse(include_text=True):
        if node.mem_id in lines:
            pieces.append("\n" if is_line_open else "")
            is_line_open = True
        elif text := "\n" if node.tag == "br" else node.text_content if node.tag == "-text" else None:
            pieces.append(text)
            is_line_open = not text.endswith("\n")
    return "".join(pieces)


def language_of(pre: LexborNode) -> str:
    """Returns the language declared on a code block, its <code> or a close ancestor, or an empty string."""
    nodes = [pre.css_first("code") or pre, pre]
    while len(nodes) < 8 and (parent := nodes[-1].parent) is not None and len(parent.css("pre")) == 1:
        nodes.append(parent)
    for node in nodes:
        attributes = node.attributes
        named = attributes.get("data-language") or attributes.get("data-lang") or ""
        found = _LANGUAGE.search(f"language-{named}" if named else attributes.get("class") or "")
        if found and found[1].lower() not in _NO_LANGUAGE and node.tag not in ("html", "body", "main", "article"):
            return found[1].lower()
    return ""
