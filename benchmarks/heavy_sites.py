"""Builds whole sites from single saved pages, as a CMS builds them from a template.

A site's pages share the saved page's markup, scripts, header, navigation and footer. Their text, their other links and
their images differ.
"""

import gzip
import random
import re
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from benchmarks.saved_pages import read_saved, saved_pages
from crawlyard.crawling.parsing.tree import has_ancestor

SITES, PAGES, CHILDREN = 4, 500, 8
_SHARED = ("head", "header", "nav", "footer", "script", "style", "svg")
_BLANK = re.compile(r"@@(\w+):(\d*)@@")
_WORD = re.compile(r"[A-Za-z]+")


def _choose_pages(folder: Path) -> list[bytes]:
    """Picks pages with a <nav> of links, evenly spaced through the larger half of those."""
    pages = [page for page in map(read_saved, saved_pages(folder)) if LexborHTMLParser(page).css_first("nav a[href]")]
    larger = sorted(pages, key=len)[len(pages) // 2 :]
    return [larger[len(larger) * (2 * number + 1) // (2 * SITES)] for number in range(SITES)] if larger else []


def _host(reference: str) -> str:
    found = re.match(r"\s*(?:https?:)?//([^/?#]*)", reference)
    return found[1] if found else ""


def _rewrite_link(link: LexborNode, own_host: str, menu: dict[str, int]) -> None:
    reference, is_shared = link.attrs["href"] or "", has_ancestor(link, _SHARED)
    if reference.startswith(("#", "mailto:", "tel:", "javascript:")):
        return
    if _host(reference) in ("", own_host):
        link.attrs["href"] = f"/{menu.setdefault(reference, len(menu) % PAGES)}.html" if is_shared else "@@page:@@"
        link.attrs["rel"] = ""  # The peers would follow a nofollow link, and so get other pages.
    elif not is_shared:
        link.attrs["href"] = f"https://{_host(reference)}/@@token:@@{urlsplit(reference).path}"


def _template(page: bytes) -> tuple[str, list[str]]:
    """Returns the page with blanks for whatever differs between the pages of its site, and the words of its content."""
    tree = LexborHTMLParser(page.decode(errors="replace"))
    assert tree.body
    for node in reversed(tree.css("base, iframe, area, meta[http-equiv], meta[name=robots i], link[rel=canonical]")):
        node.decompose()
    links, menu, words = tree.css("a[href]"), dict[str, int](), []
    hosts = Counter(filter(None, (_host(link.attrs.get("href") or "") for link in links)))
    own_host = max(hosts, key=hosts.__getitem__, default="")
    for link in links:
        if "href" in link.attrs:
            _rewrite_link(link, own_host, menu)
    for image in tree.css("img, source"):
        for name, urls in image.attributes.items():
            if urls and "src" in name and not has_ancestor(image, _SHARED):
                image.attrs[name] = re.sub(r"\.(?=(jpe?g|png|webp|gif|avif)\b)", "-@@token:@@.", urls)
    for node in list(tree.body.traverse(include_text=True)):
        if node.is_text_node and not has_ancestor(node, _SHARED) and (own := _WORD.findall(node.text())):
            words += own
            node.replace_with(f" @@words:{len(own)}@@ ")
    tree.body.insert_child("@@children:@@")
    html = re.sub(r"<title[^>]*>[^<]*", "<title>@@words:8@@", tree.html or "", count=1)
    return re.sub(rf"(https?:)?//{re.escape(own_host)}/", "/", html) if own_host else html, words or ["word"]


def _fill(template: str, words: list[str], number: int) -> str:
    chance = random.Random(number)
    children = range(CHILDREN * number + 1, min(CHILDREN * (number + 1) + 1, PAGES))
    fillers = {
        "page": lambda _: f"/{chance.randrange(PAGES)}.html",
        "token": lambda _: f"{chance.getrandbits(32):08x}",
        "words": lambda count: " ".join(chance.choices(words, k=int(count))),
        "children": lambda _: "".join(f'<a href="/{child}.html">Page {child}</a>' for child in children),
    }
    return _BLANK.sub(lambda blank: fillers[blank[1]](blank[2]), template)


def write_heavy_sites(folder: Path, target: Path) -> list[Path]:
    """Writes each site, gzipped. Every page can be reached from 0.html. Returns their folders."""
    roots = []
    for site, page in enumerate(_choose_pages(folder)):
        roots.append(root := target / str(site))
        root.mkdir(parents=True)
        template, words = _template(page)
        for number in range(PAGES):
            html = _fill(template, words, number).encode()
            (root / f"{number}.html.gz").write_bytes(gzip.compress(html, compresslevel=6))
        (root / "robots.txt").write_text("User-agent: *\nDisallow: /private/\n")
    return roots
