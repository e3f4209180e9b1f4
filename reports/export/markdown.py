"""Exports the Markdown of pages as a folder of files."""

import contextlib
import hashlib
import re
from pathlib import Path
from urllib.parse import unquote

from crawlyard.models.database import Record
from crawlyard.runtime.wording import plural

from .encoding import to_json
from .markdown_pages import FRONT_MATTER, MarkdownPages

MAX_FOLDERS = 6
_MAX_NAME_BYTES = 80
_RESERVED_NAME = re.compile(r"con|prn|aux|nul|(com|lpt)\d")  # on Windows


def file_name(url: str) -> Path:
    """Returns the path of a page's file, in a folder for its host. A hash of the URL makes the name unique."""
    host, *folders, last = url.partition("?")[0].split("/")[2:]
    digest = hashlib.sha256(url.encode()).hexdigest()[:12]
    stem = _safe(re.sub(r"\.(html?|php|md)$", "", last) or "index")
    host = re.sub(r"[^a-z0-9.-]", "_", host)[:200].strip(".") or "_"
    return Path(host, *map(_safe, folders[:MAX_FOLDERS]), f"{stem}-{digest}.md")


def _safe(segment: str) -> str:
    name = re.sub(r"\W+", "-", unquote(segment).lower()).encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip("-")
    return f"{name}_" if not name or _RESERVED_NAME.fullmatch(name) else name


def write_folder(folder: str, pages: MarkdownPages) -> str | None:
    """Writes a file for each page, and removes the files of pages that are gone. Returns a note if it removed any."""
    root = Path(folder).expanduser()
    root.mkdir(exist_ok=True)
    gone = set(pages.gone_urls())
    for page in pages:
        gone.discard(page["url"])  # An older crawl may still have it.
        file = root / file_name(page["url"])
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"%s\n%s\n" % (front_matter(page), page["main_text"].encode()))
    removed = sum(_remove_file(root, url) for url in (*gone, *pages.empty_urls))
    return f"Removed {plural(removed, 'file')} of pages that are gone or now empty." if removed else None


def _remove_file(root: Path, url: str) -> bool:
    """Removes a page's file, and the folders that this leaves empty. A file without our front matter is the user's."""
    name = file_name(url)
    our_start = b"---\nurl: %s\n" % to_json(url)
    if not (file := root / name).is_file() or file.is_symlink() or not file.read_bytes().startswith(our_start):
        return False
    file.unlink()
    with contextlib.suppress(OSError):
        for parent in name.parents[:-1]:
            (root / parent).rmdir()
    return True


def front_matter(page: Record) -> bytes:
    """Returns a page's YAML front matter. The strings that `to_json` writes are also valid YAML."""
    lines = (b"%s: %s\n" % (name.encode(), to_json(page[name])) for name in FRONT_MATTER if page[name])
    return b"---\n%s---\n" % b"".join(lines)
