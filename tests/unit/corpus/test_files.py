"""The files that --download reads."""

import pytest

from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.records import ErrorCode, Job, ParseOptions, Result
from tests.support.files import pdf, word_file

EVERY_KIND = ("pdf", "docx", "markdown", "text")
BYTES = "application/octet-stream"


def parsed(name, body, content_type=BYTES, download=EVERY_KIND):
    result = Result(Job(1, f"http://h/{name}"), status=200, content_type=content_type, body=body)
    read(result, ParseOptions(download=download, main_text=True))
    return result


@pytest.mark.parametrize(
    ("name", "body", "content_type", "title", "main_text"),
    [
        (
            "get?id=1",
            pdf("Tide table", "Page two", title="Tides"),
            "application/pdf",
            "Tides",
            "Tide table\n\nPage two",
        ),
        ("A.PDF?v=2", pdf("Tide table"), BYTES, "Tide table", "Tide table"),
        ("a.md", b"---\ntitle: 'Fares'\n---\n# Zones\n\n    code", "text/plain", "Fares", "# Zones\n\n    code"),
        ("a", "\ufeffCafé\r\nau lait\x00".encode(), "text/plain", "Café", "Café\nau lait\ufffd"),
    ],
    ids=["pdf", "pdf by name", "markdown", "text"],
)
def test_a_file_gives_its_title_text_and_word_count(name, body, content_type, title, main_text):
    document = parsed(name, body, content_type).document
    assert (document.title, document.main_text) == (title, main_text)
    assert (document.text, document.word_count) == (" ".join(main_text.split()), len(main_text.split()))


@pytest.mark.parametrize(
    ("name", "body", "error"),
    [
        ("a.pdf", pdf("Cut off")[:90], ErrorCode.DAMAGED_FILE),
        ("a.pdf", b"", ErrorCode.DAMAGED_FILE),
        ("a.pdf", pdf("Secret", is_locked=True), ErrorCode.LOCKED_FILE),
        ("a.docx", word_file("A", "B")[:-200], ErrorCode.DAMAGED_FILE),
        ("a.docx", b"\xd0\xcf\x11\xe0" + bytes(600), ErrorCode.LOCKED_FILE),
    ],
    ids=["cut pdf", "empty pdf", "locked pdf", "cut docx", "locked docx"],
)
def test_a_file_that_cannot_be_read_fails_with_its_reason(name, body, error):
    assert parsed(name, body).error is error


def test_a_word_file_keeps_its_headings_and_every_cell():
    document = parsed("a.docx", word_file("Fares", "Two zones", ["A", "", "5"])).document
    assert document.main_text == "## Fares\n\nTwo zones\n\n| A |  | 5 |\n| --- | --- | --- |"
    assert (document.title, document.text, document.word_count) == ("Fares", "Fares Two zones A 5", 5)


def test_the_limits_fail_a_file_and_never_truncate_it(monkeypatch):
    monkeypatch.setattr("crawlyard.crawling.parsing.pdf.MAX_PAGES", 1)
    monkeypatch.setattr("crawlyard.crawling.parsing.word.package.MAX_UNPACKED_BYTES", 1000)
    assert parsed("a.pdf", pdf("One", "Two")).error is ErrorCode.FILE_TOO_LONG
    assert parsed("a.docx", word_file("A", "B")).error is ErrorCode.FILE_TOO_LONG


@pytest.mark.parametrize(
    ("declared", "title"),
    [
        (r"\376\377\000A\330\075", "A"),
        (r"\376\377\334\000", "Tide table"),
        (r"\376\377\000A\000", "A"),
        (r"Tides\000", "Tides"),
        (r"Mar\351es", "Marées"),
    ],
    ids=["half an emoji", "only a surrogate", "odd length", "NUL", "PDFDocEncoding"],
)
def test_a_pdf_keeps_its_text_whatever_its_title(declared, title):
    document = parsed("a.pdf", pdf("Tide table", title=declared)).document
    assert (document.title, document.text) == (title, "Tide table")


def test_ligatures_in_a_pdf_become_letters():
    assert parsed("a.pdf", pdf(r"of\256ce \257oor")).document.text == "office floor"


@pytest.mark.parametrize(
    ("start", "title", "text"),
    [
        ('---\ntitle: The "Swan"\n---\n', 'The "Swan"', "Zones"),
        ("---\ntitle: 'It''s late' # a comment\n--- \n", "It's late", "Zones"),
        ("---\r\ntitle: >-\r\n  Winter\r\n  fares\r\n...\r\n", "Winter fares", "Zones"),
        ("---\ntitle: 1.10\ndate: 2026-13-45\n---\n", "1.10", "Zones"),
        ("---\ntitle: [a, b]\n---\n", "Zones", "Zones"),
        ("---\nBetween two rules\n---\n", "Between two rules", "--- Between two rules --- Zones"),
        ("---\nnot: valid: YAML\n---\n", "not: valid: YAML", "--- not: valid: YAML --- Zones"),
    ],
)
def test_front_matter_is_read_as_yaml(start, title, text):
    document = parsed("a.md", f"{start}Zones".encode()).document
    assert (document.title, document.text) == (title, text)


def test_a_scan_says_that_it_has_no_text():
    result = parsed("a.pdf", pdf(""))
    assert (result.error, result.document.word_count) == (None, 0)
    assert "no text" in result.detail


def test_only_the_kinds_asked_for_are_read():
    assert parsed("a.pdf", pdf("Tides"), download=("text",)).document is None
    assert parsed("a.txt", b"Tides", "text/plain", download=("markdown",)).document is None
    assert parsed("a.pdf", b"<title>Log in</title>", "text/html").document.file_kind is None
