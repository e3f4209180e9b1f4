"""Finds the addresses that a style sheet loads."""

import re
from collections.abc import Iterator

# Comments and strings are matched too, so that a url() within one is passed over.
_TOKEN = re.compile(
    r"""/\*.*?(?:\*/|\Z)|(@import\s*)?(?:url\(\s*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'()]*)\s*\))|"([^"\n]*)"|'([^'\n]*)')""",
    re.I | re.S,
)
_LOADS_SOMETHING = re.compile(r"url\(|@import", re.I)
_FONT = re.compile(r"\.(woff2?|ttf|otf|eot)($|[?#])", re.I)
_ESCAPE = re.compile(r"\\(?:([0-7]?[0-9a-f]|0+[0-7][0-9a-f])(?![0-9a-f]) ?|(.))", re.I)


def css_references(css: str) -> Iterator[tuple[str, str]]:
    """Yield each address in `url()` or `@import`, with the letter of its kind of link."""
    if not _LOADS_SOMETHING.search(css):
        return
    for is_import, *addresses, double_quoted, single_quoted in _TOKEN.findall(css):
        address = "".join(addresses) or (is_import and (double_quoted or single_quoted))
        if address and not address.startswith(("#", "data:")):
            address = _ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), address)
            yield address, "s" if is_import else "v" if _FONT.search(address) else "i"
