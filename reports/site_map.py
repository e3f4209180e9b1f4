"""Lists the links of each page of a crawl."""

from collections.abc import Iterator

from msgspec import Struct, convert
from sqlmodel import select

from crawlyard.models.views import SiteMapRow

from .rows import columns, read_in_chunks


class SiteMapEntry(Struct):
    """An HTML page's distinct links, in three groups."""

    url: str
    internal_links: list[str]
    external_links: list[str]
    assets: list[str]


def site_map(crawl_id: int) -> Iterator[SiteMapEntry]:
    query = select(*columns(SiteMapRow, ["id", *SiteMapEntry.__struct_fields__]))
    for chunk in read_in_chunks(query.where(SiteMapRow.crawl_id == crawl_id), SiteMapRow.id, 500):
        yield from convert(chunk, list[SiteMapEntry])
