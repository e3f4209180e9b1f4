"""Reads labeled pages in the layout of WCXB, and prepares them for training."""

import gzip
import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from publicsuffixlist import PublicSuffixList

from crawlyard.crawling.parsing.content.features import PageFeatures
from crawlyard.crawling.parsing.content.main_content import describe
from crawlyard.crawling.parsing.content.structure import Floats

from .labels import label_blocks


@dataclass
class LabeledPage:
    file: Path
    domain: str  # its registrable domain
    kind: str
    content: str

    def html(self) -> str:
        return gzip.decompress(self.file.read_bytes()).decode(errors="replace")

    def fold(self, count: int) -> int:
        """Assigns the page to one of `count` folds. All pages of a domain are in the same fold."""
        return zlib.crc32(self.domain.encode()) % count


@dataclass
class Example:
    source: LabeledPage
    page: PageFeatures
    labels: Floats  # the share of each block that is main content

    def block_weights(self) -> Floats:
        """Weighs each block by about how much a mistake on it would lower the page's F1."""
        sizes = self.page.sizes**0.7
        return np.asarray(sizes / (sizes @ (self.labels + 0.15) + 20))


def read_pages(folders: tuple[Path, ...]) -> list[LabeledPage]:
    """Lists the pages by name, so that the order of the folders does not change the model."""
    pages, suffixes = [], PublicSuffixList()
    for folder in folders:
        for file in (folder / "ground-truth").glob("*.json"):
            label = json.loads(file.read_bytes())
            host = urlsplit(label["url"]).hostname or file.stem
            kind, content = label["_internal"]["page_type"]["primary"], label["ground_truth"]["main_content"] or ""
            html_file = folder / "html" / f"{file.stem}.html.gz"
            pages.append(LabeledPage(html_file, suffixes.privatesuffix(host) or host, kind, content))
    return sorted(pages, key=lambda page: page.file.name)


def examples_of(pages: list[LabeledPage]) -> list[Example]:
    """Labels the blocks of each page. A page without text, or with an empty label, teaches nothing and is skipped."""
    described = ((each, describe(each.html())) for each in pages if each.content)
    return [Example(each, page, label_blocks(page, each.content)) for each, page in described if page]
