"""Removes the elements that are never content: scripts, controls, hidden text, notices and tables of contents."""

import re

from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.hidden import remove_hidden

from .code import gather_code_lines
from .contents_lists import contents_lists

MAX_NOTICE_CHARACTERS = 4000
MIN_FALLBACK_WORDS = 60
_NO_CONTENT = """script, style, template, svg, iframe, object, embed, canvas, video, audio, select, textarea,
                 input, datalist, annotation, annotation-xml"""
_LINE_NUMBERS = """pre .linenos, pre .lineno, pre .line-number, pre .line-numbers-rows, pre .ln, pre button, td.linenos,
                   td.gutter, td.rouge-gutter, td.lntd:first-child"""
_DIALOGS = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]"
_PAGE_MARKS = "main, [role=main], h1, pre"  # a consent notice never contains these
_ACCEPT = re.compile(
    r"\W*(i |ich |j.)?(accept(?!-)|agree|allow|got it|ok\b"
    r"|(alle[ns]? )?(akzeptier|zustimm|accepteren)|(tout )?accepte|ace[pi]t|accett)",
    re.I,
)
_CONSENT = re.compile(r"cookie|consent|privacy|datenschutz|confidentialité|privacidad", re.I)


def remove(nodes: list[LexborNode]) -> None:
    """Removes nodes that are listed in document order. Working backward removes each child before its parent."""
    for node in reversed(dict.fromkeys(nodes)):
        node.decompose()


def remove_clutter(body: LexborNode, *, is_overruled: bool = False) -> None:
    """`is_overruled` keeps dialogs, notices and tables of contents, which the user's selector may ask for."""
    for icon in reversed(body.css("td svg[aria-label]")):  # such as the check marks in a comparison table
        icon.insert_before(icon.attributes["aria-label"] or "")
    for formula in body.css("math"):
        if tex := formula.css_first("annotation[encoding='application/x-tex']"):
            formula.attrs["alttext"] = tex.text()
    remove(body.css(_NO_CONTENT))
    # A long <noscript> is the content for clients without JavaScript. A short one only asks to enable it.
    remove([node for node in body.css("noscript") if len(node.text().split()) < MIN_FALLBACK_WORDS])
    gather_code_lines(body)
    if body.css_first("pre"):
        remove(body.css(_LINE_NUMBERS))
    if not is_overruled:
        _remove_notices(body)
        remove(contents_lists(body))
    remove_hidden(body)  # This comes last, because a hidden button still identifies its notice.


def _remove_notices(body: LexborNode) -> None:
    # Some sites show the page itself in a dialog.
    remove([node for node in body.css(_DIALOGS) if node.tag != "body" and not node.css_first("main, [role=main]")])
    while notice := _consent_notice(body):
        notice.decompose()


def _consent_notice(body: LexborNode) -> LexborNode | None:
    """Finds the smallest element that contains an accept button and mentions cookies or privacy."""
    for button in body.css("button, [role=button], a[href='#'], a:not([href], [name], [id])"):
        if len(label := button.text()) > 60 or not _ACCEPT.match(label):
            continue
        node = button.parent
        while node is not None and node.tag != "body" and not node.css_first(_PAGE_MARKS):
            if len(text := " ".join(node.text().split())) > MAX_NOTICE_CHARACTERS:
                break
            if len(text) > 100 and _CONSENT.search(text):
                return node
            node = node.parent
    return None
