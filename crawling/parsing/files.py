"""Extracts the text of the file types that --download selects."""

import hashlib
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from crawlyard.crawling.records import Document, ErrorCode, Links, PageError, ParseOptions, Result, storable

from .charsets import decode
from .html import canonical_in_headers, one_line
from .size import ParsedSize
from .text import collapse_spaces, count_words

MAX_PDF_PAGES = 2000
MAX_UNPACKED_BYTES = 200 * 1024**2  # of a docx
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"  # used for encrypted Word files and for the old .doc format
_DOCX_MARKS = re.compile(r"^#+ |^\|( --- \|)+$|(?<!\\)\||\\(?=\|)", re.M)  # the Markdown that `_paragraphs` adds
_FRONT_MATTER = re.compile(r"\A---\n(.*?\n)---\n", re.S)


class _Content(NamedTuple):
    text: str  # with its line breaks
    title: str | None = None
    charset: str | None = None


def read_file(body: bytes, kind: str, result: Result, options: ParseOptions) -> Document:
    """Reads a PDF, Word, Markdown or text file. The title is the declared one, or else the first line."""
    if kind in ("text", "markdown"):
        content = _read_text(body, kind, result.content_type)
    else:
        content = _read_pdf(body) if kind == "pdf" else _read_docx(body)
    lines = storable(ParsedSize(result.max_bytes).counted(content.text)).strip("\n").rstrip()
    text = collapse_spaces(_DOCX_MARKS.sub(" ", lines) if kind == "docx" else lines)
    if not text:
        result.detail = "the PDF has no text. A scanned PDF needs OCR" if kind == "pdf" else "the file has no text"
    first_line = lines.lstrip("#| \t\n").partition("\n")[0][:200]
    return Document(
        title=one_line(content.title) or one_line(first_line),
        description=None,
        h1=None,
        language=one_line(result.header("content-language")),
        canonical=canonical_in_headers(result, options),
        charset=content.charset,
        text=text,
        word_count=count_words(text),
        content_hash=hashlib.sha256(body).digest(),
        links=Links(),
        main_length=len(text),
        main_text=(options.main_text and lines) or None,
        file_kind=kind,
    )


def _read_text(body: bytes, kind: str, content_type: str | None) -> _Content:
    text, charset = decode(body, content_type)
    text, title = re.sub(r"\r\n?", "\n", text), None
    if kind == "markdown" and (front := _FRONT_MATTER.match(text)):
        named = re.search(r"""^title: *["']?(.*?)["']?$""", front[1], re.M)
        text, title = text[front.end() :], named and named[1]
    return _Content(text, title, charset)


def _read_pdf(body: bytes) -> _Content:
    import pypdfium2 as pdfium  # an optional extra

    try:
        with pdfium.PdfDocument(body) as pdf:
            if len(pdf) > MAX_PDF_PAGES:
                raise PageError(
                    ErrorCode.FILE_TOO_LONG, f"it has {len(pdf):,} pages, and the limit is {MAX_PDF_PAGES:,}"
                )
            pages = []
            for page in pdf:
                pages.append(page.get_textpage().get_text_bounded(errors="replace"))
                page.close()
            title = pdf.get_metadata_value("Title")
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise PageError(ErrorCode.LOCKED_FILE, "the PDF needs a password") from None
        raise PageError(ErrorCode.DAMAGED_FILE, "the file is corrupt or is not a PDF") from None
    # PDFium leaves one of these where a word was hyphenated at the end of a line.
    return _Content(re.sub("[\x02\ufffe]", "", "\n\n".join(pages)).replace("\r\n", "\n"), title)


def _read_docx(body: bytes) -> _Content:
    import docx  # an optional extra

    if body.startswith(_OFFICE_CONTAINER):
        raise PageError(ErrorCode.LOCKED_FILE, "the file needs a password, or is in the old .doc format")
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise PageError(ErrorCode.FILE_TOO_LONG, f"it decompresses to over {MAX_UNPACKED_BYTES // 1024**2} MiB")
        document = docx.Document(io.BytesIO(body))
    except PageError:
        raise
    except Exception:  # the zip, XML and Word readers each raise their own exceptions
        raise PageError(ErrorCode.DAMAGED_FILE, "the file is corrupt or is not a .docx file") from None
    has_properties = "docProps/core.xml" in archive.namelist()  # without them, python-docx invents a title
    headings = {each.style_id: each.name for each in document.styles if re.fullmatch("Heading [1-6]", each.name or "")}
    paragraphs = _paragraphs(document.element.body, headings)
    return _Content("\n\n".join(paragraphs), document.core_properties.title if has_properties else None)


def _paragraphs(body: Any, headings: dict[str, str]) -> Iterator[str]:
    """Yields the paragraphs and tables of a docx, with its headings and tables marked as in Markdown."""
    outermost = ".//*[self::w:p or self::w:tbl][not(ancestor::w:tbl or ancestor::*[local-name() = 'Fallback'])]"
    for part in body.xpath(outermost):
        if part.tag.endswith("tbl"):
            rows = [[" ".join(map(_text_of, cell.xpath(".//w:p"))) for cell in row.tc_lst] for row in part.tr_lst]
            width = max(map(len, rows), default=0)
            lines = (
                [cell.replace("|", r"\|").replace("\n", " ") for cell in row] + [""] * (width - len(row))
                for row in rows
            )
            first, *rest = [f"| {' | '.join(cells)} |" for cells in lines] or [""]
            yield "\n".join([first, "|" + " --- |" * width, *rest]) if width else ""
        elif text := _text_of(part):
            yield "#" * int(headings[part.style][-1]) + " " + text if part.style in headings else text


def _text_of(paragraph: Any) -> str:
    runs = paragraph.xpath("w:r | w:*[not(self::w:del)]/w:r | w:sdt/w:sdtContent/w:r")
    return "".join(run.text for run in runs).strip()
