"""Extracts a page's visible text."""

from .tree import Tree

_INVISIBLE = ["script", "noscript", "template", "title", "iframe", "noframes", "noembed", "datalist", "desc"]
_EDGE = "\x00"  # the parser lets none into the text
_ASCII_SPACES = "\n\f\t\r\v\x1c\x1d\x1e\x1f"
_ALL_SPACES = _ASCII_SPACES + "".join(character for character in map(chr, range(0x80, 0x3001)) if character.isspace())


def collapse_spaces(text: str) -> str:
    """Return `" ".join(text.split())` without making an object of each word, which takes 9% of a crawl's CPU."""
    for space in _ASCII_SPACES if text.isascii() else _ALL_SPACES:
        text = text.replace(space, " ")
    return " ".join(filter(None, map(str.strip, text.split("  "))))


def remove_invisible(tree: Tree) -> None:
    for tag in _INVISIBLE:
        for node in reversed(tree.tags(tag)):
            node.decompose()
    for node in reversed(tree.css("[hidden]")):
        if node.tag not in ("html", "body") and node.attributes["hidden"] != "until-found":
            node.decompose()


def visible_text(tree: Tree) -> tuple[str, int, int]:
    """Return the text, and the start and length of its main content: what is marked so, else H1 to footer."""
    if (body := tree.parsed.body) is None:
        return "", 0, 0
    mains = tree.tags("main") or tree.css("[role=main]") or tree.tags("article")
    if len(mains) == 1 and mains[0].tag not in ("html", "body"):
        mains[0].insert_before(_EDGE)
        mains[0].insert_after(_EDGE)
    elif headings := tree.tags("h1"):
        headings[0].insert_before(_EDGE)
        footers = tree.tags("footer")
        footers[-1].insert_before(_EDGE) if footers else body.insert_child(_EDGE)
    parts = [collapse_spaces(part) for part in body.text_lexbor().split(_EDGE)]
    text = " ".join(filter(None, parts))
    if len(parts) != 3 or not parts[1]:
        return text, 0, len(text)
    return text, len(parts[0]) + bool(parts[0]), len(parts[1])
