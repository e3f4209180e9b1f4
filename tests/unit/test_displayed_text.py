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
