"""Finds the URLs that a stylesheet loads."""

import re
from collections.abc import Iterator

_STRING = r""""[^"\n]*+"|'[^'\n]*+'"""
# Comments and strings are skipped, together with any url() inside them.
_TO_NEXT_URL = re.compile(
    rf"""(?:[^/"'(@]++|/\*.*?(?:\*/|\Z)|{_STRING}|(?<!url)\(|@(?!import\s*["'u])|[/"'])*+
         (?:(@import\s*(?:url)?)?(?:\(\s*+(?:({_STRING})|([^\s"'()]*+)\s*+\))|({_STRING}))|.|\Z)""",
    re.I | re.S | re.X,
)
_FONT = re.compile(r"\.(woff2?|ttf|otf|eot)($|[?#])", re.I)
_ESCAPE = re.compile(r"\\(?:([0-7]?[0-9a-f]|0+[0-7][0-9a-f])(?![0-9a-f]) ?|(.))", re.I)


def css_references(css: str) -> Iterator[tuple[str, str]]:
    """Yields each URL in `url()` or `@import`, with the letter for its kind of link (see LINK_KINDS)."""
    if "url(" not in (lowered := css.lower()) and "@import" not in lowered:
        return
    for is_import, quoted, bare, imported in _TO_NEXT_URL.findall(css):
        address = bare or (quoted or imported)[1:-1]
        if address and not address.startswith(("#", "data:")):
            address = _ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), address)
            yield address, "s" if is_import else "v" if _FONT.search(address) else "i"
