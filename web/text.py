"""A page's visible text."""

import re

from selectolax.lexbor import LexborHTMLParser

_INVISIBLE = ["script", "noscript", "template", "title", "iframe", "noframes", "noembed", "datalist", "desc"]
_BLOCKS = (
    "p(?:re)?|d(?:iv|t|d|l|etails)|l(?:i|egend)|t(?:d|h|able)|h(?:[1-6]|r|eader)|b(?:r|lockquote|utton)"
    "|s(?:ection|ummary)|a(?:rticle|side|ddress)|f(?:ooter|igure|igcaption|orm|ieldset)|ul|o(?:l|ption)|nav|main"
    "|c(?:aption|enter)"
)
_BLOCK_TAG = re.compile(rf"<(?=/?(?:{_BLOCKS}|(?=[A-Z])(?i:{_BLOCKS}))[\s/>])", re.ASCII)
_ASCII_SPACES = "\n\f\t\r\v\x1c\x1d\x1e\x1f"
_OTHER_SPACES = "".join(character for character in map(chr, range(0x80, 0x3001)) if character.isspace())
_SPACES = re.compile("  +")
_EDGE = "\x00"  # the parser lets none into the text


def with_blocks_marked(markup: str) -> str:
    """Puts white space before each block's tags, so that the words of two blocks do not run together.

    Doing so in the tree costs three times as much. The mark is a form feed, which `unmarked` can take out again.
    """
    return _BLOCK_TAG.sub("\f<", markup)


def unmarked(value: str) -> str:
    """For an attribute or a script, where what looked like a tag was none."""
    return value.replace("\f<", "<")


def collapsed(text: str) -> str:
    """The same as `" ".join(text.split())`, without making an object of each word."""
    for space in _ASCII_SPACES if text.isascii() else _ASCII_SPACES + _OTHER_SPACES:
        if space in text:
            text = text.replace(space, " ")
    return _SPACES.sub(" ", text).strip(" ")


def remove_invisible(tree: LexborHTMLParser) -> None:
    for tag in _INVISIBLE:
        for node in reversed(tree.tags(tag)):
            node.decompose()
    for node in reversed(tree.css("[hidden]")):
        if node.tag not in ("html", "body") and node.attributes["hidden"] != "until-found":
            node.decompose()


def visible_text(tree: LexborHTMLParser) -> tuple[str, int, int]:
    """The text, and the start and length in it of the main content: what is marked so, else from H1 to footer."""
    if (body := tree.body) is None:
        return "", 0, 0
    mains = tree.tags("main") or tree.css("[role=main]") or tree.tags("article")
    if len(mains) == 1 and mains[0].tag not in ("html", "body"):
        mains[0].insert_before(_EDGE)
        mains[0].insert_after(_EDGE)
    elif headings := tree.tags("h1"):
        headings[0].insert_before(_EDGE)
        footers = tree.tags("footer")
        footers[-1].insert_before(_EDGE) if footers else body.insert_child(_EDGE)
    parts = [collapsed(part) for part in body.text().split(_EDGE)]
    text = " ".join(filter(None, parts))
    if len(parts) != 3 or not parts[1]:
        return text, 0, len(text)
    return text, len(parts[0]) + bool(parts[0]), len(parts[1])
