"""Collects a page's links, each with its kind, anchor and rel."""

import re
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlyard.crawling.policy.urls import MAX_URL_LENGTH, folder_of, origin_of, resolve, strip_parameters
from crawlyard.crawling.records import Fault, FaultError, Links, storable

from .tree import Tree, unmarked

MAX_LINKS = 100_000
MAX_ANCHOR_LENGTH = 500
_SELECTORS = {tag: f"{tag}[href]" for tag in ("a", "area", "link")}
_SELECTORS |= {tag: f"{tag}[src]" for tag in ("iframe", "frame", "script")}
_SELECTORS |= {tag: tag for tag in ("img", "source", "video", "audio", "track", "embed", "object")}
_REFRESH = re.compile(r"\s*[\d.]+(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?(.+)", re.I | re.S | re.ASCII)
_SRCSET_CANDIDATE = re.compile(r"[\s,]*(\S*[^\s,])(?:,+|[^,]*)")
_LINK_HEADER = re.compile(r"""<([^<>]*)>((?:\s*;\s*[\w*-]+\s*(?:=\s*(?:"[^"]*"|[^;,]*))?)*)""")
_LINK_PARAMETER = re.compile(r"""([\w*-]+)\s*=\s*(?:"([^"]*)"|([^;,\s]*))""")
_PRELOAD_KINDS = {"image": "i", "script": "j", "style": "s", "font": "v", "video": "v", "audio": "v"}
_FROM_ROOT = re.compile(r"/[\w.%~-]|https?://", re.ASCII).match
_FROM_FOLDER = re.compile(r"[\w.%~-]+(?:[/?#]|$)", re.ASCII).match
_MAX_REMEMBERED = 100_000
_remembered: dict[object, dict[str, str]] = {}  # an empty URL stands for a reference that leads to no page


class LinkCollector:
    def __init__(self, base: str, charset: str, stripped: tuple[str, ...]) -> None:
        self._charset = charset
        self._stripped = stripped
        self._found: dict[tuple[str, str, str | None, str | None, str | None], None] = {}
        self.rebase(base)

    def rebase(self, base: str) -> None:
        """Pages repeat each other's references, so each is resolved once for its origin, its folder or its page."""
        if len(_remembered) > 500 or sum(map(len, _remembered.values())) > _MAX_REMEMBERED:
            _remembered.clear()
        self._base = base
        self._for_origin = _remembered.setdefault((origin_of(base), self._charset, self._stripped), {})
        self._for_folder = _remembered.setdefault((folder_of(base), self._charset, self._stripped), {})
        self._for_page: dict[str, str] = {}

    def _resolve(self, address: str) -> str:
        """`address` keeps its `#`, since white space before one counts and at the end does not."""
        memory = (
            self._for_origin if _FROM_ROOT(address) else self._for_folder if _FROM_FOLDER(address) else self._for_page
        )
        if (url := memory.get(address)) is None:
            url = resolve(self._base, unmarked(address), self._charset)
            # Cut just past the limit: it is still recorded, and skipped as too long.
            url = strip_parameters(url, self._stripped)[: MAX_URL_LENGTH + 1] if url else ""
            if len(address) < 300:
                memory[address] = url
        return url

    def links(self) -> Links:
        if not self._found:
            return Links()
        targets, kinds, anchors, rels, fragments = zip(*self._found, strict=True)
        return Links(list(targets), "".join(kinds), list(anchors), list(rels), list(fragments))

    def add(self, reference: str | None, kind: str, anchor: str | None = None, rel: str | None = None) -> None:
        if reference is None:
            return
        address, mark, fragment = reference.partition("#")
        if target := self._resolve(address + mark):
            if rel:
                rel = " ".join(rel.lower().split())[:200]
                kind = kind.upper() if "nofollow" in re.split("[ ,]", rel) else kind
            self._found[target, kind, anchor, rel or None, _decoded(fragment) if fragment else None] = None
            if len(self._found) > MAX_LINKS:
                raise FaultError(Fault.TOO_MANY_LINKS, f"the page has more than {MAX_LINKS} links")

    def add_elements(self, tree: Tree) -> None:
        # A selector costs as much as twenty searches for a tag, so it names only those that the page has.
        selector = ",".join([selector for tag, selector in _SELECTORS.items() if tag == "a" or tree.tags(tag)])
        found = self._found
        for_origin, for_folder, for_page = self._for_origin.get, self._for_folder.get, self._for_page.get
        for node in tree.css(selector):
            tag, attributes = node.tag, node.attributes
            if tag == "a":
                reference = attributes["href"] or ""
                anchor = " ".join(node.text_lexbor().split())[:MAX_ANCHOR_LENGTH] or _stand_in_for_text(node)
                # Most links are plain and have been met before, and are worth sparing the calls.
                address, mark, fragment = reference.partition("#")
                target = for_origin(address := address + mark) or for_folder(address) or for_page(address)
                if target and "rel" not in attributes and len(found) < MAX_LINKS:
                    found[target, "a", anchor, None, _decoded(fragment) if fragment else None] = None
                else:
                    self.add(reference, "a", anchor, attributes.get("rel"))
            elif tag == "area":
                self.add(attributes.get("href") or "", "m", _short(attributes.get("alt") or ""), attributes.get("rel"))
            elif tag == "link":
                self._add_relation(attributes.get("href"), attributes)
            elif tag in ("iframe", "frame"):
                self.add(attributes.get("src") or None, "f", _short(attributes.get("title") or ""))
            elif tag == "script":
                self.add(attributes.get("src") or None, "j")
            else:
                self._add_media(tag, attributes)
        # What a site offers to clients without scripts is meant for crawlers too.
        for fallback in tree.tags("noscript"):
            if "<a" in (markup := fallback.text()).lower():
                for node in LexborHTMLParser(markup).css("a[href]"):
                    anchor = _short(node.text()) or _stand_in_for_text(node)
                    self.add(node.attributes.get("href") or "", "a", anchor, node.attributes.get("rel"))

    def add_refresh(self, content: str) -> None:
        if found := _REFRESH.match(content):
            reference = found[1]
            if reference[0] in "'\"":
                reference = reference[1:].partition(reference[0])[0]
            self.add(reference, "r")

    def add_link_header(self, value: str) -> None:
        for reference, parameters in _LINK_HEADER.findall(value):
            pairs = _LINK_PARAMETER.findall(parameters)
            self._add_relation(reference, {name.lower(): quoted or bare for name, quoted, bare in pairs})

    def _add_relation(self, reference: str | None, attributes: dict[str, str | None]) -> None:
        rel = attributes.get("rel") or ""
        words = rel.lower().split()
        if "canonical" in words:
            self.add(reference, "c", rel=rel)
        elif "stylesheet" in words:
            self.add(reference, "s", rel=rel)
        elif "alternate" in words:
            language = attributes.get("hreflang")
            self.add(reference, "h" if language else "l", _short(language) if language else None, rel)
        elif not {"next", "prev", "previous"}.isdisjoint(words):
            self.add(reference, "p", rel=rel)
        elif "icon" in rel.lower():
            self.add(reference, "i", rel=rel)
        elif "modulepreload" in words:
            self.add(reference, "j", rel=rel)
        elif "preload" in words and (kind := _PRELOAD_KINDS.get(attributes.get("as") or "")):
            self.add(reference, kind, rel=rel)

    def _add_media(self, tag: str | None, attributes: dict[str, str | None]) -> None:
        alt = _short(attributes["alt"] or "") if "alt" in attributes else None
        self.add(attributes.get("data" if tag == "object" else "src") or None, "i" if tag == "img" else "v", alt)
        self.add(attributes.get("poster") or None, "i")
        for reference in _SRCSET_CANDIDATE.findall(attributes.get("srcset") or ""):
            self.add(reference, "i", alt)


def _decoded(fragment: str) -> str:
    if "%" in fragment or not fragment.isprintable():
        return storable(unquote(unmarked(fragment).strip()))[:MAX_ANCHOR_LENGTH]
    return fragment.strip()[:MAX_ANCHOR_LENGTH]


def _stand_in_for_text(node: LexborNode) -> str:
    image = node.css_first("img[alt]")
    return _short((image.attributes["alt"] if image else node.attributes.get("aria-label")) or "")


def _short(text: str) -> str:
    return " ".join(unmarked(text).split())[:MAX_ANCHOR_LENGTH]
