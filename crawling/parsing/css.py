"""Finds the URLs that a stylesheet loads."""

import re
from functools import lru_cache

_MAX_CACHED_LENGTH = 1_000_000
_STRING = r""""[^"\n]*+"|'[^'\n]*+'"""
# Comments, strings and namespaces are skipped, together with any url() inside them.
_TO_NEXT_URL = re.compile(
    rf"""(?:[^/"'(@]++|/\*.*?(?:\*/|\Z)|{_STRING}|(?<!url)\(|@namespace[^;]{{0,2000}}+|@(?!import\s*["'u])|[/"'])*+
         (?:(@import\s*(?:url)?)?(?:\(\s*+(?:({_STRING})|([^\s"'()]*+)\s*+\))|({_STRING}))|.|\Z)""",
    re.I | re.S | re.X,
)
# In image-set(), a bare string is a URL too.
_IMAGE_SET = re.compile(rf"image-set\(((?:{_STRING}|\([^()]*+\)|[^()\"'])*+)\)", re.I)
_FUNCTION_OR_STRING = re.compile(rf"\([^()]*+\)|({_STRING})")
_FONT = re.compile(r"\.(woff2?|ttf|otf|eot)($|[?#])", re.I)
_ESCAPE = re.compile(r"\\(?:([0-7]?[0-9a-f]|0+[0-7][0-9a-f])(?![0-9a-f]) ?|(.))", re.I)


def css_references(css: str) -> list[tuple[str, str]]:
    """Lists each URL in `url()` or `@import`, with the letter for its kind of link (see LINK_KINDS)."""
    return _cached_references(css) if len(css) <= _MAX_CACHED_LENGTH else _references(css)


def _references(css: str) -> list[tuple[str, str]]:
    if "image-set(" in (lowered := css.lower()):
        css = _IMAGE_SET.sub(_with_explicit_urls, css)
    elif "url(" not in lowered and "@import" not in lowered:
        return []
    references = []
    for is_import, quoted, bare, imported in _TO_NEXT_URL.findall(css):
        address = bare or (quoted or imported)[1:-1]
        if address and not address.startswith(("#", "data:")):
            address = _ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), address)
            references.append((address, "s" if is_import else "v" if _FONT.search(address) else "i"))
    return references


def _with_explicit_urls(image_set: re.Match[str]) -> str:
    return _FUNCTION_OR_STRING.sub(lambda found: f"url({found[1]})" if found[1] else found[0], image_set[1])


_cached_references = lru_cache(maxsize=64)(_references)  # Many sites repeat a large inline stylesheet on every page.
