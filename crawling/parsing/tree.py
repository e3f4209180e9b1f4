"""Parses HTML into a tree whose text keeps the words of neighbouring blocks apart."""

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

# fmt: off
_BLOCKS = {
    "address", "article", "aside", "blockquote", "br", "button", "caption", "center", "dd", "details", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr",
    "legend", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "td", "th", "ul",
}
# fmt: on


class Tree:
    """Holds a parsed page, with a space added on both sides of each block element."""

    def __init__(self, markup: str, *, scripting: bool = True) -> None:
        source = markup.encode("utf-8", "ignore")
        self.parsed = LexborHTMLParser(source, scripting=scripting, options=LexborDocumentOptions.WO_EVENTS)
        self.css = self.parsed.css
        self.tag_names: set[str | None] = set()
        for node in self.parsed.root.traverse() if self.parsed.root else ():
            self.tag_names.add(tag := node.tag)
            if tag in _BLOCKS:
                node.insert_before(" ")
                node.insert_after(" ")

    def tags(self, name: str) -> list[LexborNode]:
        """Find the elements with this tag, in document order."""
        return self.parsed.tags(name) if name in self.tag_names else []
