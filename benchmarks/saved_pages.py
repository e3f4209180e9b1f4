"""Turns a folder of saved pages into several sites, which differ enough that no cache gains from the copying."""

import gzip
import re
import string
from pathlib import Path

COPIES = 4
_TEXT = re.compile(rb">[^<>{}]+<")  # with braces it is a script or a style sheet
_WORD = re.compile(rb"(?<![&#\w\\])[a-z]{3,}")  # but no entity
_HOST = re.compile(rb"(?<=//)(?=[a-z0-9-]+\.[a-z0-9])")


def saved_pages(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.name.removesuffix(".gz").endswith((".html", ".htm")))


def read_saved(path: Path) -> bytes:
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def altered(page: bytes, copy: int) -> bytes:
    """Rotates the letters of the page's words, and puts a label before each host name."""
    letters = string.ascii_lowercase.encode()
    rotation = bytes.maketrans(letters, letters[copy:] + letters[:copy])
    page = _TEXT.sub(lambda text: _WORD.sub(lambda word: word[0].translate(rotation), text[0]), page)
    return _HOST.sub(b"c%d." % copy, page)


def write_copies(folder: Path, target: Path) -> list[Path]:
    """Writes each copy, gzipped, with an index page that links to every page. Returns their folders."""
    pages, roots = saved_pages(folder), [target / str(copy) for copy in range(COPIES)]
    for copy, root in enumerate(roots):
        root.mkdir(parents=True)
        for number, path in enumerate(pages):
            page = altered(read_saved(path), copy)
            (root / f"saved-{number}.html.gz").write_bytes(gzip.compress(page, compresslevel=6))
        links = "".join(f'<a href="saved-{number}.html">Page {number}</a>\n' for number in range(len(pages)))
        (root / "index.html").write_text(f"<!doctype html><title>Copy {copy}</title>{links}")
        (root / "robots.txt").write_text("User-agent: *\nDisallow: /private/\n")
    return roots
