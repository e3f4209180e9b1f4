"""Lists the duplicate pages of a crawl."""

from itertools import groupby
from operator import itemgetter

from msgspec import Struct, convert
from sqlmodel import select

from crawlyard.models.views import DuplicateRow
from crawlyard.reports.queries import read_value
from crawlyard.reports.rows import read
from crawlyard.runtime.wording import plural

from .analysis.refresh import refresh
from .rows import columns


class DuplicatePage(Struct):
    """A page in a cluster of duplicates, and the page that is most similar to it."""

    url: str
    similarity: float
    similar_to: str


class DuplicateCluster(Struct):
    """Pages that are `exact` or `near` duplicates of each other."""

    kind: str
    pages: list[DuplicatePage]


def list_duplicates(crawl_id: int) -> list[DuplicateCluster]:
    """Lists the clusters of exact and near duplicates, largest first. They are computed if they are out of date."""
    refresh(crawl_id, "duplicates")
    keys = columns(DuplicateRow, ["kind", "cluster", "page_id"])
    query = select(*keys, *columns(DuplicateRow, DuplicatePage.__struct_fields__))
    rows = read(query.where(DuplicateRow.crawl_id == crawl_id).order_by(*keys))
    clusters = [
        DuplicateCluster(kind, convert(list(members), list[DuplicatePage]))
        for (kind, _), members in groupby(rows, itemgetter("kind", "cluster"))
    ]
    return sorted(clusters, key=lambda cluster: -len(cluster.pages))


def duplicates_coverage(crawl_id: int) -> str:
    if not (notes := read_value("SELECT notes FROM analyses WHERE crawl_id = %s AND kind = 'duplicates'", [crawl_id])):
        return "The duplicates have not been computed."
    text = f"Compared {plural(notes['compared'], 'page')} for near duplicates, counting exact duplicates once."
    if notes["too_short"]:
        text += f" Checked {plural(notes['too_short'], 'very short page')} only for exact duplicates."
    if notes["not_indexable"]:
        text += f" Skipped {plural(notes['not_indexable'], 'non-indexable page')}."
    return text
