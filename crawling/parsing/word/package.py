"""Opens the XML parts of a Word file, which is a zip archive."""

import io
import posixpath
import zipfile
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from crawlyard.crawling.records import ErrorCode, PageError

MAX_UNPACKED_BYTES = 200 * 1024**2


class Package:
    """The parts of a Word file. Their file names vary, so they are found by the type of their relationship.

    Tags lose their namespaces, which are all that distinguishes Strict Open XML from the usual format.
    """

    def __init__(self, body: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(body))
        if sum(member.file_size for member in self._archive.infolist()) > MAX_UNPACKED_BYTES:
            raise PageError(ErrorCode.FILE_TOO_LONG, f"it decompresses to over {MAX_UNPACKED_BYTES // 1024**2} MiB")
        self._members = {name.lower(): name for name in self._archive.namelist()}  # Part names ignore case.
        top = self._related_to("")
        self._paths = self._related_to(top["officeDocument"]) | top

    def part(self, kind: str) -> Element:
        """Returns the root of a part such as `footnotes`, or an empty element if the file has none."""
        return self._parse(self._paths.get(kind, ""))

    def _related_to(self, path: str) -> dict[str, str]:
        folder, name = posixpath.split(path)
        paths = {}
        for relationship in self._parse(posixpath.join(folder, "_rels", f"{name}.rels")):
            target = posixpath.join("/", folder, unquote(relationship.get("Target", "")))
            paths[relationship.get("Type", "").rpartition("/")[2]] = posixpath.normpath(target).lstrip("/")
        return paths

    def _parse(self, path: str) -> Element:
        if not (member := self._members.get(path.lower())):
            return Element("missing")
        parser = XMLParser(target=_BuilderWithoutDoctype())
        with self._archive.open(member) as file:
            while chunk := file.read(65536):
                parser.feed(chunk)
        root: Element = parser.close()
        names: dict[str, str] = {}
        for element in root.iter():
            element.tag = names.get(element.tag) or names.setdefault(element.tag, element.tag.rpartition("}")[2])
        return root


class _BuilderWithoutDoctype(TreeBuilder):
    def doctype(self, *_: object) -> None:
        """Refuses a DTD, as Word does. Its entities could expand far beyond the size limit."""
        raise ParseError("a part has a DTD")


def attribute(element: Element | None, name: str = "val") -> str | None:
    """Returns an attribute in any namespace, or None if it or the element is missing."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), None)


def integer(element: Element | None, default: int, name: str = "val") -> int:
    """Returns an attribute that is a whole number, or else the default."""
    text = attribute(element, name) or ""
    return int(text) if text.isdecimal() and len(text) < 10 else default
