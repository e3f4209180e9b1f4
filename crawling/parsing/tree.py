"""A parsed page."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

_BLOCKS = (
    "p(?:re)?|d(?:iv|t|d|l|etails)|l(?:i|egend)|t(?:d|h|able)|h(?:[1-6]|r|eader)|b(?:r|lockquote|utton)"
    "|s(?:ection|ummary)|a(?:rticle|side|ddress)|f(?:ooter|igure|igcaption|orm|ieldset)|ul|o(?:l|ption)|nav|main"
    "|c(?:aption|enter)"
)
# fmt: off
_RARE = {
    "area", "audio", "base", "datalist", "desc", "embed", "frame", "iframe", "noembed", "noframes", "noscript",
    "object", "source", "template", "track", "video",
}
# fmt: on
# In both, the first look-ahead only saves time, on the most common of the other tags.
_BLOCK_TAG = re.compile(rf"<(?!/?+(?:span|a[ >]|code|em))(?=/?+(?:{_BLOCKS}|(?=[A-Z])(?i:{_BLOCKS}))[\s/>])".encode())
_RARE_TAG = re.compile(rf"<(?!/|span|a |code|em>|li|div|p)((?i:{'|'.join(_RARE)}))".encode())


class Tree:
    """Has white space before each block's tags, so that the words of two blocks do not run together.

    Putting it there after parsing costs three times as much. It is a form feed, which `unmarked` can take out again.
    """

    def __init__(self, markup: str) -> None:
        source = markup.encode("utf-8", "ignore")
        marked = _BLOCK_TAG.sub(b"\f<", source)
        self.parsed = LexborHTMLParser(marked, scripting=True, options=LexborDocumentOptions.WO_EVENTS)
        self.css = self.parsed.css
        self._absent = _RARE - {name.lower().decode() for name in _RARE_TAG.findall(source)}

    def tags(self, name: str) -> list[LexborNode]:
        """Each search walks the whole tree, so none is made for a tag that is known not to be there."""
        found = [] if name in self._absent else self.parsed.tags(name)
        if not found:
            self._absent.add(name)
        return found


def unmarked(value: str) -> str:
    """For an attribute or a script, where what looked like a tag was none."""
    return value.replace("\f<", "<")
