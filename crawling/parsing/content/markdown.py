"""Converts an element to Markdown. It is first reduced to plain HTML, so that classes and styles have no effect."""

import re
from dataclasses import dataclass
from html import escape

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.size import ParsedSize
from crawlyard.crawling.parsing.text import without_break_hints
from crawlyard.crawling.parsing.tree import BLOCK_TAGS, HEADING_TAGS, element_starting_with
from crawlyard.crawling.policy.urls import resolve_with_fragment
from crawlyard.crawling.records import ContentOptions, storable

from .blocks import is_data_table
from .code import code_of, language_of

BLANK_LINE = "\n\n"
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
_PASSAGE_TAGS = BLOCK_TAGS - {"br"}
_HEADINGS = ", ".join(sorted(HEADING_TAGS))
_NOTE_NAME = re.compile(
    r"admonition|callout|(?<!\S)(?:alert|note|tip|hint|warning|caution|danger|important)(?:-?box)?(?!\S)", re.I
)
_NOTE_TITLE = re.compile(r"\W*(?:note|tip|hint|warning|caution|danger|important)\W*", re.I)
_PERMALINK_MARKS = {"¶", "#", "§", "🔗", "", "\u200b"}
# The converter escapes either none of these places, or every period and hyphen as well. So they are marked with a
# Unicode noncharacter, which becomes a backslash after conversion.
_MAY_BE_MARKUP = re.compile(r"[<`&(_~]")
_LOOKS_LIKE_MARKUP = re.compile(r"(?=<[A-Za-z/!?]|`|&#?\w+;|(?<=\])\(|(?<![^\W_])_|_(?![^\W_])|~~)")
_BACKSLASH = "\ufdd0"
_BOUNDARY = "\ufdd1"  # another noncharacter, which marks where one passage ends and the next begins
_OTHER_SCHEMES = ("mailto:", "tel:", "ftp:")


@dataclass(slots=True)
class Passage:
    """A top-level part of the Markdown, such as a heading, a paragraph, a whole list or a table."""

    first_node: LexborNode  # the first and the last node that gave it any content
    last_node: LexborNode
    term: LexborNode | None  # the <dt> that it is
    headings: list[LexborNode]
    markdown: str = ""
    start: int = 0  # its offset in the page's Markdown, in which passages are joined by `BLANK_LINE`

    @property
    def end(self) -> int:
        return self.start + len(self.markdown)


class MarkdownWriter:
    """Converts the content of one page."""

    def __init__(self, base_url: str, size: ParsedSize, options: ContentOptions) -> None:
        self._base_url, self._size, self._options = base_url, size, options
        self._html: list[str] = []
        self._open: list[str] = []
        self._passages: list[Passage] = []
        self._is_in_passage = False
        self._link_start, self._link_has_content = 0, False
        self._term: LexborNode | None = None  # This and the headings belong to the next node that has content.
        self._headings: list[LexborNode] = []

    def write(self, roots: list[LexborNode]) -> list[Passage]:
        """Returns the Markdown of these elements as passages."""
        for root in roots:
            self._write_tree(root)
            self._end_passage()
        converted = (convert("".join(self._html), _OPTIONS).content or "").replace(_BACKSLASH, "\\")
        start = 0
        for passage, markdown in zip(self._passages, converted.split(_BOUNDARY), strict=False):
            if markdown := storable(markdown.strip()):
                passage.markdown, passage.start = markdown, start
                start = passage.end + len(BLANK_LINE)
        return [passage for passage in self._passages if passage.markdown]

    def _write_tree(self, root: LexborNode) -> None:
        pending: list[tuple[LexborNode, str, bool]] = []  # an open element, its end tag, and the state to restore
        node: LexborNode | None = root
        is_in_grid = False
        while node is not None or pending:
            if node is None:
                node, end, is_in_grid = pending.pop()
                self._close(end)
            else:
                tag = node.tag or ""
                if tag in _PASSAGE_TAGS:
                    self._end_passage()
                if not self._write_leaf(node, tag):
                    was_in_grid = is_in_grid
                    if tag == "table":  # a Markdown table cannot contain a code block or another table
                        is_in_grid = "table" not in self._open and is_data_table(node) and not node.css_first("pre")
                    pending.append((node, self._start(node, _RENAMED.get(tag, tag), is_in_grid), was_in_grid))
                    node = node.child
                    continue
            if node.tag in _PASSAGE_TAGS:
                self._end_passage()
                self._term = None
            node = node.next if pending else None

    def _end_passage(self) -> None:
        if self._is_in_passage and all(name == "div" for name in self._open):
            self._html.append(f"<p>{_BOUNDARY}</p>")
            self._is_in_passage = False

    def _add_content(self, node: LexborNode, html: str) -> None:
        self._html.append(html.replace(_BOUNDARY, ""))
        if html.isspace() or not html:
            return
        if not self._is_in_passage:
            self._passages.append(Passage(node, node, self._term, []))
            self._is_in_passage, self._term = True, None
        self._passages[-1].last_node, self._link_has_content = node, True
        self._passages[-1].headings += self._headings
        self._headings.clear()

    def _write_leaf(self, node: LexborNode, tag: str) -> bool:
        """Writes a node if its children do not need to be visited, and returns whether it did."""
        if tag == "-text":
            self._write_text(node, node.text_content or "")
        elif tag == "pre" or (tag == "code" and _is_code_block(node)):
            if (code := code_of(node)).strip():
                self._add_content(node, f'<pre><code class="language-{language_of(node)}">{escape(code)}</code></pre>')
        elif tag == "math" and (tex := node.attributes.get("alttext")):
            self._add_content(node, f"<code>{escape(' '.join(tex.split()))}</code>")
        elif tag == "sup" and re.fullmatch(r"[-−]?\d+", node.text()) and not node.css_first("a"):
            self._write_text(node, "^" + node.text())
        elif tag in ("rt", "rp"):  # a ruby annotation, and its fallback parentheses
            self._write_text(node, f"({node.text()})" if tag == "rt" else "")
        elif tag in ("br", "hr"):
            self._html.append("<br>" if self._is_in_passage else "")
        elif tag == "img":
            self._write_image(node)
        else:
            return tag == "a" and _is_permalink(node)
        return True

    def _write_image(self, image: LexborNode) -> None:
        alt = image.attributes.get("alt") or ""
        if self._options.keep_images and (source := self._target(image_source(image))):
            self._add_content(image, f'<img src="{escape(source)}" alt="{escape(" ".join(alt.split()))}">')
        elif _needs_alt_as_text(image):
            self._write_text(image, alt)

    def _write_text(self, node: LexborNode, text: str) -> None:
        # Without this, a source line that starts with "1)" would become a list.
        text = text.replace("\n", " ").replace("\r", " ").replace("\t", " ")
        if not text.strip(" "):  # Most nodes are only the indentation of the source.
            self._html.append(text[:1])
            return
        text = without_break_hints(text)
        if _MAY_BE_MARKUP.search(text) and "code" not in self._open:
            text = _LOOKS_LIKE_MARKUP.sub(_BACKSLASH, text)
        self._add_content(node, escape(text, quote=False))

    def _start(self, node: LexborNode, tag: str, is_in_grid: bool) -> str:
        """Writes an element's start tag if it needs one. Returns the tag name, or the separator to write at its end."""
        is_block = tag in BLOCK_TAGS or tag in _TABLE_PARTS
        attributes = ""
        if len(self._open) >= MAX_NESTING or (tag in ("strong", "em", "code", "a") and tag in self._open):
            name = ""
        elif tag in _TABLE_PARTS and is_in_grid:
            name, attributes = tag, _numbers(node, 2, "colspan", "rowspan")
        elif tag == "a":
            target = not self._options.drop_link_targets and self._target(node.attributes.get("href"))
            name, attributes = ("a", f' href="{escape(target)}"') if target else ("", "")
        elif tag in HEADING_TAGS and _is_title_of_note(node):
            name = "strong"
        elif tag in _KEPT:
            name, attributes = tag, _numbers(node, 9, "start") if tag == "ol" else ""
        else:
            name = "div" if is_block and _has_inline_content(node) else ""
        if name in HEADING_TAGS:
            self._headings.append(node)
        elif tag == "dt" and not self._is_in_passage:
            self._term = node
        if not name:
            self._html.append(separator := " " if is_block else "")
            return separator
        self._join_with_last(name)
        if name == "a":
            self._link_start, self._link_has_content = len(self._html), False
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
        if name == "a" and not self._link_has_content:
            self._html[self._link_start] = "<span>"  # A link around an icon would become `[](url)`.
            self._open[-1] = "span"
        self._html.append(f"</{self._open.pop()}>" if name.strip() else name)

    def _target(self, href: str | None) -> str | None:
        if href is None:
            return None
        href = href.strip().replace(_BOUNDARY, "")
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


def image_source(image: LexborNode) -> str | None:
    """Returns an image's address, which a lazy loader keeps in another attribute. A tracking pixel has none."""
    attributes = image.attributes
    if attributes.get("width") in ("0", "1") or attributes.get("height") in ("0", "1"):
        return None
    sources = [attributes.get(name) for name in ("data-src", "data-lazy-src", "src")]
    sources += (attributes.get("srcset") or "").split()[:1]
    return next((source for source in sources if source and not source.startswith("data:")), None)


def _is_title_of_note(heading: LexborNode) -> bool:
    """Checks whether a heading only labels a box such as "Note" or "Tip", after which its section continues."""
    node = heading
    while (
        heading.tag != "h1"
        and (box := element_starting_with(node))
        and box.tag in ("div", "aside", "header", "blockquote")
    ):
        if len(box.css(_HEADINGS)) > 1:
            break
        names = f"{box.attrs.get('class') or ''} {box.attrs.get('role') or ''}"
        if _NOTE_NAME.search(names) or _NOTE_TITLE.fullmatch(heading.text().strip()):
            return True
        node = box
    return False
