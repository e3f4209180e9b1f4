"""Reads PDF files."""

import ctypes
import re

import pypdfium2 as pdfium

from crawlyard.crawling.records import ErrorCode, PageError

MAX_PAGES = 2000


def read_pdf(body: bytes) -> tuple[str, str]:
    """Returns a PDF's text and its declared title."""
    try:
        with pdfium.PdfDocument(body) as pdf:
            if len(pdf) > MAX_PAGES:
                raise PageError(ErrorCode.FILE_TOO_LONG, f"it has {len(pdf):,} pages, and the limit is {MAX_PAGES:,}")
            pages = []
            for page in pdf:
                pages.append(page.get_textpage().get_text_bounded(errors="replace"))
                page.close()
            title = _title(pdf)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise PageError(ErrorCode.LOCKED_FILE, "the PDF needs a password") from None
        raise PageError(ErrorCode.DAMAGED_FILE, "the file is corrupt or is not a PDF") from None
    # PDFium leaves one of these where a word was hyphenated at the end of a line.
    return re.sub("[\x02\ufffe]", "", "\n\n".join(pages)).replace("\r\n", "\n"), title


def _title(pdf: pdfium.PdfDocument) -> str:
    """Returns the title without its broken characters, on which pypdfium2's `get_metadata_value` would fail."""
    buffer = ctypes.create_string_buffer(pdfium.raw.FPDF_GetMetaText(pdf, b"Title", None, 0))
    pdfium.raw.FPDF_GetMetaText(pdf, b"Title", buffer, len(buffer))
    return re.sub("[\x00-\x08\x0e-\x1f\x7f\ufeff\ufffd]", "", buffer.raw.decode("utf-16-le", "ignore"))
