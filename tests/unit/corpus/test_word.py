"""Word documents."""

import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlyard.crawling.parsing.size import ParsedSize
from crawlyard.crawling.parsing.word.document import read_word
from crawlyard.crawling.records import ErrorCode, PageError

USUAL = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
STRICT = "http://purl.oclc.org/ooxml/wordprocessingml/main"


def package(body, namespace=USUAL, main="document.xml", prolog="", core="<core/>", **parts):
    def relationships(targets):
        each = (f'<Relationship Type="{namespace}/{kind}" Target="{path}"/>' for kind, path in targets.items())
        return f"<Relationships>{''.join(each)}</Relationships>"

    def xml(root, content):
        return f'{prolog}<{root} xmlns="{namespace}" xmlns:w="{namespace}">{content}</{root}>'

    top = {"officeDocument": f"/word/{main}", "core-properties": "core.xml", "thumbnail": "missing.jpeg"}
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", relationships(top))
        archive.writestr("core.xml", core)
        archive.writestr(f"word/_rels/{main}.rels", relationships({kind: f"{kind}.xml" for kind in parts}))
        archive.writestr(f"word/{main}", xml("document", f"<body>{body}</body>"))
        for kind, content in parts.items():
            archive.writestr(f"word/{kind}.xml", xml(kind, content))
    return file.getvalue()


def content_of(body, **options):
    return read_word(package(body, **options), ParsedSize())[0]


def r(text):
    return f"<r><t>{text}</t></r>"


def p(text, properties=""):
    return f"<p><pPr>{properties}</pPr>{r(text)}</p>"


def control(content):
    return f"<sdt><sdtPr><alias w:val='Name'/></sdtPr><sdtContent>{content}</sdtContent></sdt>"


def tc(text, properties=""):
    return f"<tc><tcPr>{properties}</tcPr>{p(text)}</tc>"


BOX = f"<txbxContent>{p('Boxed')}</txbxContent>"
BOX_TWICE = f"<r><AlternateContent><Choice>{BOX}</Choice><Fallback>{BOX}</Fallback></AlternateContent></r>"


@pytest.mark.parametrize(
    ("body", "markdown"),
    [
        (control(p("A") + control(f"<p>{control(f'<hyperlink><ins>{r(1)}</ins></hyperlink>')}</p>")), "A\n\n1"),
        (f"<p><moveFrom>{r('A')}</moveFrom><del>{r('X')}</del>{r('B')}<moveTo>{r('A')}</moveTo></p>", "BA"),
        (p("Ti", "<rPr><del/></rPr>") + p("de") + p("End", "<rPr><del/></rPr>"), "Tide\n\nEnd"),
        (f"<p>{r('A')}{BOX_TWICE}{r('B')}</p>", "AB\n\nBoxed"),
        (f"<p><AlternateContent><Choice><symEx/></Choice><Fallback>{r('😀')}</Fallback></AlternateContent></p>", "😀"),
        (f"<p><r><instrText>PAGE</instrText></r>{r(3)}<r><rPr><vanish/></rPr><t>hidden</t></r></p>", "3"),
        ("<p><pPr><tabs><tab/></tabs></pPr><r><t>a</t><noBreakHyphen/><t>b</t><softHyphen/><t>c</t></r></p>", "a-bc"),
        (
            f"<p><oMath><f><num>{r('a+b')}</num><den>{r(2)}</den></f>{r('x')}<sup>{r(3)}</sup></oMath></p>",
            "(a+b)/2 x^3",
        ),
        (p("# of seats") + p("&lt;script>"), "\\# of seats\n\n\\<script>"),
    ],
    ids=["controls", "moved", "joined", "box", "emoji", "field", "hyphens", "equation", "markup"],
)
def test_the_text_is_what_word_shows_with_all_changes_accepted(body, markdown):
    assert content_of(body).markdown == markdown


def test_notes_follow_the_text_in_the_order_that_they_are_cited():
    cite = "<r><endnoteReference w:id='2'/><footnoteReference w:id='2'/><footnoteReference w:id='9'/></r>"
    content = content_of(
        f"<p>{r('Pets')}{cite}<del><r><footnoteReference w:id='3'/></r></del></p>",
        footnotes=f"<footnote w:id='2'>{p('Dogs')}{p('too')}</footnote><footnote w:id='3'>{p('Gone')}</footnote>",
        endnotes=f"<endnote w:id='2'>{p('Cats')}<p><r><endnoteReference w:id='2'/></r></p></endnote>",
    )
    assert content.markdown == "Pets[^1][^2]\n\n[^1]: Cats [^1]\n\n[^2]: Dogs too"
    assert content.text.split() == ["Pets", "Cats", "Dogs", "too"]


def test_every_value_stays_under_its_heading():
    rows = [
        tc("Ticket") + control(tc("Days")) + tc("Price"),
        tc("Single", "<vMerge w:val='restart'/>") + tc("Mon|Tue") + tc(12),
        tc("", "<vMerge/>") + f"<tc>{p('Sun')}<tbl><tr>{tc('am')}{tc('pm')}</tr></tbl></tc>" + tc(15),
        "<trPr><del/></trPr>" + tc("Gone"),
        tc("Season", "<gridSpan w:val='2'/>") + tc(340),
        "<trPr><gridBefore w:val='2'/></trPr>" + tc(367),
    ]
    content = content_of(f"<tbl>{control(''.join(f'<tr>{row}</tr>' for row in rows))}</tbl>")
    assert content.markdown.splitlines() == [
        "| Ticket | Days | Price |",
        "| --- | --- | --- |",
        r"| Single | Mon\|Tue | 12 |",
        "|  | Sun am pm | 15 |",
        "| Season |  | 340 |",
        "|  |  | 367 |",
    ]
    assert content.text == "Ticket Days Price Single Mon|Tue 12 Sun am pm 15 Season 340 367"


def test_headings_and_list_items_have_their_numbers():
    def definition(number, *levels):
        each = (
            f"<lvl w:ilvl='{depth}'><start w:val='1'/><numFmt w:val='{style}'/><lvlText w:val='{text}'/></lvl>"
            for depth, (style, text) in enumerate(levels)
        )
        return f"<abstractNum w:abstractNumId='{number}'>{''.join(each)}</abstractNum>"

    def item(number, depth=0):
        return f"<numPr><ilvl w:val='{depth}'/><numId w:val='{number}'/></numPr>"

    numbering = definition(1, ("upperRoman", "%1"), ("lowerLetter", "%1.%2"))
    numbering += definition(2, ("decimal", "%1."), ("bullet", "o"))
    numbering += "".join(f"<num w:numId='{n}'><abstractNumId w:val='{n}'/></num>" for n in (1, 2))
    numbering += """<num w:numId='3'><abstractNumId w:val='2'/>
                    <lvlOverride w:ilvl='0'><startOverride w:val='7'/></lvlOverride></num>"""
    styles = f"""<style w:styleId='Titre1'><name w:val='heading 1'/><pPr>{item(1)}</pPr></style>
                 <style w:styleId='Own'><basedOn w:val='Titre1'/></style>
                 <style w:styleId='Loop'><basedOn w:val='Loop'/></style>"""
    own, second = "<pStyle w:val='Own'/>", f"<outlineLvl w:val='1'/>{item(1, 1)}"
    properties = [own, second, second, own, second, own + item(0), item(2), item(2, 1), item(2), item(3), item(3)]
    body = "".join(p("x", each) for each in [*properties, "<pStyle w:val='Loop'/>"])
    assert content_of(body, styles=styles, numbering=numbering).markdown.split("\n\n") == [
        *("# I x", "## I.a x", "## I.b x", "# II x", "## II.a x", "# x"),
        *("1. x", "   - x", "2. x", "7. x", "8. x", "x"),
    ]


@pytest.mark.parametrize(
    "options", [{"namespace": STRICT}, {"main": "document2.xml"}, {"core": "<title>\x01"}], ids=str
)
def test_unusual_packages_are_read(options):
    assert read_word(package(p("Tides"), **options), ParsedSize()) == (("Tides", "Tides"), None)


@pytest.mark.parametrize(
    "file",
    [package(p("&a;"), prolog="<!DOCTYPE d [<!ENTITY a 'b'>]>"), package("<sdt>" * 5000 + "</sdt>" * 5000)],
    ids=["entities", "nesting"],
)
def test_markup_that_word_never_writes_is_refused(file):
    with pytest.raises(PageError, match="corrupt"):
        read_word(file, ParsedSize())


def test_spans_count_toward_the_size_limit(monkeypatch):
    monkeypatch.setattr("crawlyard.crawling.parsing.size.MAX_PARSED_CHARACTERS", 1000)
    wide = tc("a", "<gridSpan w:val='999999999'/>")
    assert content_of(f"<tbl><tr>{wide}</tr></tbl>").text == "a"
    with pytest.raises(PageError) as refused:
        content_of(f"<tbl><tr>{wide * 10}</tr></tbl>")
    assert refused.value.code is ErrorCode.PARSED_TOO_LARGE


@given(st.data())
def test_a_damaged_file_is_refused_or_read_correctly(data):
    file = bytearray(package(p("Tides")))
    file[data.draw(st.integers(0, len(file) - 1))] = data.draw(st.integers(0, 255))
    try:
        outcome = read_word(bytes(file), ParsedSize())[0].text
    except PageError as error:
        outcome = error.code
    assert outcome in ("Tides", ErrorCode.DAMAGED_FILE, ErrorCode.FILE_TOO_LONG)


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (r(10) + "<r><rPr><vertAlign w:val='superscript'/></rPr><t>6</t></r>", "10^6"),
        (r(5) + "<r><sym w:font='Symbol' w:char='F06D'/><sym w:font='Wingdings' w:char='F06D'/></r>" + r("g"), "5μg"),
        (r("Name:") + f"<sdt><sdtPr><showingPlcHdr/></sdtPr><sdtContent>{r('Click here')}</sdtContent></sdt>", "Name:"),
        ("<d><dPr><begChr w:val='{'/><endChr w:val=''/></dPr><e>" + r("x") + "</e></d>", "{x"),
    ],
)
def test_formatting_that_changes_the_meaning(runs, text):
    assert content_of(f"<p>{runs}</p>").text == text
