"""A page's text is what a visitor can read, however the markup delivers it."""

import pytest

from tests.support.audit_site import prose

from .test_html_parsing import parsed


def waiting(number, fallback="<p>Loading</p>"):
    return f'<!--$?--><template id="B:{number}"></template>{fallback}<!--/$-->'


def streamed(number, content):
    return f'<div hidden id="S:{number}">{content}</div>'


MATHML = "<math><semantics><mn>47</mn><annotation encoding=application/x-tex>47</annotation></semantics></math>"
CASES = {
    "a streamed part": (f"A {waiting(0)} C{streamed(0, 'B')}", "A B C"),
    "a part that a script names": (f"A {waiting(0)} C{streamed(1, 'B')}<script>$RC(\"B:0\",\"S:1\")</script>", "A B C"),
    "nested parts": (f"{waiting(0)} C{streamed(0, 'A ' + waiting(1))}{streamed(1, 'B')}", "A B C"),
    "an early segment": (f"{waiting(0)}{streamed(1, 'B')}" + streamed(0, "A <template id=P:1></template> C"), "A B C"),
    "a nested fallback": (f"{waiting(0, waiting(1) + 'Wait')} B{streamed(0, 'A')}{streamed(1, 'Late')}", "A B"),
    "streamed rows": (f"<table><tbody>{waiting(0, '')}</table><table hidden><tbody id=S:0><tr><td>A<td>B</table>", "A B"),
    "a part that never arrives": (f"{waiting(0)}{streamed(1, '')}<i id=S:0></i>", "Loading"),
    "a part that holds its own placeholder": ("A" + streamed(0, waiting(0)), "A"),
    "a shadow root": (
        "<x-card><template shadowrootmode=open><b>A</b> <slot name=n>No</slot> <slot></slot> <slot name=o>D</slot>"
        "</template>C<i slot=n>B</i></x-card>",
        "A B C D",
    ),
    "nested shadow roots": (
        "<p><template shadowrootmode=open>A <span><template shadowrootmode=open>B</template></span></template></p>", "A B"
    ),
    "a closed tab": ("<div role=tabpanel>A</div><div role=tabpanel hidden>B <i hidden>No</i></div>", "A B"),
    "an accordion": ("<button aria-expanded=false aria-controls=p>A</button><hr><div id=p hidden>B</div>", "A B"),
    "an accordion without ids": ("<h3><button aria-expanded=false>A</button></h3>\n<div hidden>B</div>", "A B"),
    "an accordion by class": ("<div class=faq-accordion__body hidden>A</div><div class=table-content hidden>No</div>", "A"),
    "tabs by name": ("<div class=product-tab hidden>A</div><div data-tab-content hidden>B</div>", "A B"),
    "hidden by style": ("A <p style='color:red; DISPLAY : none'>No</p><i style='visibility:hidden'>No</i>", "A"),
    "styles that hide nothing": ("<p style='border:none;overflow:hidden;backface-visibility:hidden'>A</p>", "A"),
    "until found": ("A <div hidden=until-found>B</div>", "A B"),
    "a tab closed by style": ("<div class=tabs><div>A</div><div style=display:none>B</div><p hidden>No</div>", "A B"),
    "a closed answer": ("<h3>A</h3><div class=faq__answer style=display:none>B</div>", "A B"),
    "a page that waits for its script": ("<div style=visibility:hidden><h1>A</h1>B <i hidden>No</i></div>", "A B"),
    "a hidden second page": ("<h1>A</h1><div style=display:none><h1>No</h1>Not at all</div>", "A"),
    "a panel after its button": ("<button class=accordion>A</button><div class=panel style=display:none>B</div>", "A B"),
    "panels by other names": ("<div class=productTabContent hidden>A</div><div x-show=open style=display:none>B</div>", "A B"),
    "a message in an accordion": ("<div class=faq>A<div class=error hidden>No</div><i class=expand-icon hidden>No</i>", "A"),
    "shown again by its style": ("<p style=display:none;display:block>A<p hidden style=display:block>B", "A B"),
    "a menu": ("<nav><button aria-expanded=false aria-controls=m>A</button><ul id=m hidden><li>No</ul></nav>", "A"),
    "a dialog": ("<button aria-expanded=false aria-controls=d>A</button><div id=d role=dialog hidden>No</div>", "A"),
    "break hints": ("&#8203; Fahr&shy;rad&#8288;w&#8203;eg", "Fahrradweg"),
    "KaTeX": (f"<span class=katex><span>{MATHML}</span><span aria-hidden=true>47</span></span>", "47"),
    "MathJax": (f"<span class=MathJax><nobr aria-hidden=true>47</nobr><span>{MATHML}</span></span>", "47"),
}  # fmt: skip


@pytest.mark.parametrize(("markup", "text"), CASES.values(), ids=CASES)
def test_text(markup, text):
    assert parsed("<body>" + markup).document.text == text


def test_streamed_content_gives_the_heading_and_the_main_content():
    article = f"<h1>Is&shy;land ferry</h1><p>{prose('ferry', 120)} Fahr&shy;rad</p>"
    result = parsed(f"<main>{waiting(0)}</main>{streamed(0, article)}<script></script>", main_text=True, render="auto")
    document = result.document
    assert (document.h1, document.main_length, result.needs_rendering) == ("Island ferry", len(document.text), False)
    assert document.main_text.startswith("# Island ferry\n")
    assert document.main_text.endswith(" Fahrrad")


def test_a_formula_appears_once_in_the_main_content():
    document = parsed(f"<main><p>{prose('ferry', 120)} {CASES['KaTeX'][0]}</p></main>", main_text=True).document
    assert document.main_text.count("47") == 1


def test_a_short_streamed_page_is_not_an_empty_shell():
    assert not parsed(
        f"<main>{waiting(0)}</main>{streamed(0, '<h1>Closed today</h1>')}<script></script>"
    ).is_empty_shell


@pytest.mark.parametrize(
    ("attributes", "is_shown"),
    [
        ("hidden", False),
        ("style='display: none'", False),
        ("style=visibility:hidden", False),
        ("hidden=until-found", True),
        ("role=tabpanel style=display:none", True),
        ("class=accordion-body hidden", True),
    ],
)
def test_the_main_content_hides_what_the_text_does(attributes, is_shown):
    content = f"<p>{prose('ferry', 60)}</p><div {attributes}><p>Draft {prose('boat', 60)}</div><p>{prose('pier', 60)}"
    document = parsed(f"<main><h1>Ferry</h1>{content}</main>", main_text=True).document
    assert ("Draft" in document.text, "Draft" in document.main_text) == (is_shown, is_shown)
