"""Converts a Word document to Markdown and to plain text, as it reads once its tracked changes are accepted."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from crawlyard.crawling.parsing.size import ParsedSize
from crawlyard.crawling.records import ErrorCode, PageError

from .outline import BULLET, Outline
from .package import Package, attribute, integer

_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"  # used for encrypted Word files and for the old .doc format
# The zip and XML readers raise these for a corrupt file. RuntimeError includes elements that are nested too deeply.
_CORRUPT = (zipfile.BadZipFile, zlib.error, ParseError, EOFError, LookupError, OSError, RuntimeError, ValueError)
_MAX_SPAN = 63  # the most columns that a Word table can have

_REMOVED = {"del", "moveFrom"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_OPERATORS = {"num": "", "den": "/", "sup": "^", "sub": "_", "rad": "√"}  # before the parts of an equation
_EXPONENT = re.compile(r"[-−]?\d+")
# The font Symbol shows Greek letters and mathematical signs in place of these characters.
_SYMBOL_FONT = str.maketrans(
    "abcdefghijklmnopqrstuwxyzDFGLPQSWY\xa3\xa5\xae\xb1\xb3\xb4\xb8\xb9\xbb\xb7",
    "αβχδεφγηιϕκλμνοπθρστυωξψζΔΦΓΛΠΘΣΩΨ≤∞→±≥×÷≠≈•",
)
_NOTE_MARK = re.compile("\0(\\d+)\0")  # XML cannot contain NUL, so the text cannot imitate this.
_LIST_MARKER = re.compile(rf"{BULLET}|\d{{1,9}}[.)]")
_LOOKS_LIKE_MARKUP = re.compile(r"^(?=#{1,6}\s|>|```|~~~|[-=]+$)|(?=<[A-Za-z/!?])", re.M)


class Block(NamedTuple):
    markdown: str
    text: str


def read_word(body: bytes, size: ParsedSize) -> tuple[Block, str | None]:
    """Returns a document's content, followed by its footnotes and endnotes, and its declared title."""
    if body.startswith(_OFFICE_CONTAINER):
        raise PageError(ErrorCode.LOCKED_FILE, "the file needs a password, or is in the old .doc format")
    try:
        package = Package(body)
        (content,) = package.part("officeDocument").findall("body")
        blocks = list(_Converter(package, size).convert(content))
    except _CORRUPT:
        raise PageError(ErrorCode.DAMAGED_FILE, "the file is corrupt or is not a .docx file") from None
    try:
        title = package.part("core-properties").findtext("title")
    except _CORRUPT:  # The text is worth having without its title.
        title = None
    return Block("\n\n".join(each.markdown for each in blocks), "\n".join(each.text for each in blocks)), title


class _Converter:
    def __init__(self, package: Package, size: ParsedSize) -> None:
        self._size = size
        self._outline = Outline(package.part("styles"), package.part("numbering"))
        self._notes = {
            (f"{kind}Reference", attribute(note, "id")): note
            for kind in ("footnote", "endnote")
            for note in package.part(f"{kind}s")
        }
        self._cited: list[Element] = []
        self._note_numbers: dict[Element, int] = {}
        self._open_items: list[tuple[int, int]] = []  # the depth and the marker's width of each enclosing list item

    def convert(self, body: Element) -> Iterator[Block]:
        yield from self._blocks(body)
        for number, note in enumerate(self._cited, 1):  # The list grows if a note cites another.
            content = self._on_one_line(note)
            yield Block(f"[^{number}]: {content.markdown}", content.text)

    def _blocks(self, parent: Element, is_flat: bool = False) -> Iterator[Block]:
        """Yields paragraphs and tables. If `is_flat`, they have no Markdown for headings, lists or tables."""
        text = ""
        boxes: list[Element] = []
        children = list(_find(parent, ("p", "tbl")))
        for child, following in zip(children, [*children[1:], None], strict=False):
            if child.tag == "tbl":
                yield from self._flat_table(child) if is_flat else self._table(child)
                continue
            text += self._inline(child, boxes)
            if _is_removed(child, "pPr/rPr") and (not text or (following is not None and following.tag == "p")):
                continue  # The paragraph's end was deleted, so the next paragraph continues it.
            label, depth = self._outline.count(child)
            if text := text.strip():
                yield self._paragraph(text, label, depth, None if is_flat else self._outline.heading_level(child))
            for box in boxes:
                yield from self._blocks(box, is_flat)
            text, boxes = "", []

    def _paragraph(self, text: str, label: str, depth: int, heading_level: int | None) -> Block:
        markdown = _NOTE_MARK.sub(r"[^\1]", _LOOKS_LIKE_MARKUP.sub(r"\\", text))
        markdown = f"{label} {markdown}".lstrip()
        if heading_level == 0 and _LIST_MARKER.fullmatch(label):
            outer = [item for item in self._open_items if item[0] < depth]
            markdown = " " * sum(width for _, width in outer) + markdown
            self._open_items = [*outer, (depth, len(label) + 1)]
        else:
            self._open_items = []
        if heading_level:
            markdown = f"{'#' * heading_level} {' '.join(markdown.split())}"
        plain = f"{'' if label == BULLET else label} {_NOTE_MARK.sub('', text)}".lstrip()
        return Block(self._size.counted(markdown), plain)

    def _inline(self, element: Element, boxes: list[Element]) -> str:
        """Returns the text in a paragraph or a part of one, and adds the text boxes that it anchors to `boxes`."""
        tag = element.tag
        if tag == "t":
            return element.text or ""
        if tag in _REMOVED or tag.endswith("Pr") or (tag == "r" and _is_hidden(element)):
            return ""
        if tag == "sym":
            return _symbol(element)
        if tag in _CHARACTERS:
            return _CHARACTERS[tag]
        if tag in ("footnoteReference", "endnoteReference"):
            return self._cite(self._notes.get((tag, attribute(element, "id"))))
        if tag == "txbxContent":
            boxes.append(element)
            return ""
        parts = [self._inline(child, boxes) for child in _children(element)]
        if tag == "d":  # brackets in an equation
            opening, closing = (attribute(element.find(f"dPr/{end}Chr")) for end in ("beg", "end"))
            return f"{'(' if opening is None else opening}{', '.join(filter(None, parts))}{')' if closing is None else closing}"
        text = "".join(parts)
        if tag == "r" and attribute(element.find("rPr/vertAlign")) == "superscript" and _EXPONENT.fullmatch(text):
            return f"^{text}"
        if tag == "f":  # a fraction, whose denominator must not run into the next term
            return f"{text} "
        if tag == "nary":  # a sum or an integral
            return (attribute(element.find("naryPr/chr")) or "∫") + " ".join(filter(None, parts))
        if text and tag in _OPERATORS:
            return _OPERATORS[tag] + (text if len(text) == 1 or text.isdecimal() else f"({text})")
        return f"({text})" if text and tag == "rt" else text

    def _cite(self, note: Element | None) -> str:
        if note is None:
            return ""
        if note not in self._note_numbers:
            self._cited.append(note)
            self._note_numbers[note] = len(self._cited)
        return f"\0{self._note_numbers[note]}\0"

    def _table(self, table: Element) -> Iterator[Block]:
        rows = [list(self._cells(row)) for row in _rows(table)]
        self._open_items = []
        if text := " ".join(cell.text for row in rows for cell in row if cell.text):
            width = max(map(len, rows))
            header, *rest = ([cell.markdown.replace("|", r"\|") for cell in row] for row in rows)
            lines = [header + [""] * (width - len(header)), ["---"] * width, *rest]
            yield Block("\n".join(f"| {' | '.join(cells)} |" for cells in lines), text)

    def _flat_table(self, table: Element) -> Iterator[Block]:
        return (cell for row in _rows(table) for cell in self._cells(row) if cell.markdown)

    def _cells(self, row: Element) -> Iterator[Block]:
        """Yields a block for each column. A merged cell has its text in its first row and column."""
        yield from self._empty_cells(integer(row.find("trPr/gridBefore"), 0))
        for cell in _find(row, ("tc",)):
            yield self._on_one_line(cell)
            yield from self._empty_cells(integer(cell.find("tcPr/gridSpan"), 1) - 1)

    def _empty_cells(self, count: int) -> list[Block]:
        cells = [Block("", "")] * min(count, _MAX_SPAN)
        self._size.add(len(" | ") * len(cells))
        return cells

    def _on_one_line(self, parent: Element) -> Block:
        blocks = list(self._blocks(parent, is_flat=True))
        markdown = " ".join(block.markdown for block in blocks)
        return Block(" ".join(markdown.split()), " ".join(block.text for block in blocks))


def _children(element: Element) -> list[Element]:
    """Lists an element's children. Of several alternatives for the same content, it lists the first that has text."""
    if element.tag == "AlternateContent":
        return [each for each in element if each.find(".//t") is not None][:1]
    if element.tag == "sdt" and element.find("sdtPr/showingPlcHdr") is not None:
        return []  # An empty content control shows a prompt, such as "Click or tap here to enter text."
    return list(element)


def _symbol(element: Element) -> str:
    """Returns the character that was inserted as a symbol, or nothing if it is a picture, as in Wingdings."""
    if attribute(element, "font") != "Symbol" or not (
        code := re.fullmatch("(?:F0|00)?([2-9A-F][0-9A-F])", (attribute(element, "char") or "").upper())
    ):
        return ""
    return chr(int(code[1], 16)).translate(_SYMBOL_FONT)


def _find(parent: Element, tags: tuple[str, ...]) -> Iterator[Element]:
    """Yields the outermost elements with these tags, looking inside wrappers such as content controls."""
    for child in _children(parent):
        if child.tag in tags:
            yield child
        elif child.tag not in _REMOVED:
            yield from _find(child, tags)


def _rows(table: Element) -> Iterator[Element]:
    return (row for row in _find(table, ("tr",)) if not _is_removed(row, "trPr"))


def _is_removed(element: Element, properties: str) -> bool:
    return any(mark.tag in _REMOVED for mark in element.iterfind(f"{properties}/*"))


def _is_hidden(run: Element) -> bool:
    properties = run.find("rPr")
    hidden = None if properties is None else properties.find("vanish")
    return hidden is not None and attribute(hidden) not in ("0", "false", "off")
