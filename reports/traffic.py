"""Reports the traffic data that is attached to a crawl's name, and which of its URLs the crawl has."""

from typing import NamedTuple

from .listings import Listing
from .queries import read_records

MATCHES = ("in_crawl", "not_in_crawl")

_ATTACHMENT = "SELECT metric_names, count_names, rank_by FROM attachments WHERE name = %s"
_TOTALS = """SELECT key AS name, count(*) AS urls, sum(value::float8) AS total
             FROM attached_urls, jsonb_each_text(metrics) WHERE name = %s GROUP BY key"""
_ATTACHED_URLS = """
    (SELECT t.url, traffic, metrics, page.id AS page_id,
            CASE WHEN page.id IS NULL THEN 'not_in_crawl' ELSE 'in_crawl' END AS match
     FROM traffic t LEFT JOIN LATERAL (
         SELECT id FROM equivalent_urls(%(crawl)s, t.url) WHERE state IS NOT NULL
         ORDER BY redirect_to IS NOT NULL, id LIMIT 1) page ON true
     WHERE name = %(name)s) attached"""


class Metric(NamedTuple):
    """One attached column. A rate or a position has no `total`."""

    name: str
    urls: int
    total: float | None
    ranks_findings: bool


def attached_metrics(name: str) -> list[Metric]:
    """Lists the metrics that are attached to a name, in the order of the files' columns."""
    totals = {row["name"]: row for row in read_records(_TOTALS, [name])}
    return [
        Metric(
            metric, row["urls"], row["total"] if metric in found["count_names"] else None, metric == found["rank_by"]
        )
        for found in read_records(_ATTACHMENT, [name])
        for metric in found["metric_names"]
        for row in [totals.get(metric, {"urls": 0, "total": 0})]
    ]


def count_matches(crawl_id: int, name: str) -> dict[str, int]:
    """Counts the attached URLs for each of MATCHES."""
    rows = read_records(f"SELECT match, count(*) FROM {_ATTACHED_URLS} GROUP BY 1", {"crawl": crawl_id, "name": name})
    return dict.fromkeys(MATCHES, 0) | {row["match"]: row["count"] for row in rows}


def attached_urls(crawl_id: int, name: str, match: str) -> Listing:
    """Lists the attached URLs, the busiest first. `match` is one of MATCHES, or empty for all URLs."""
    fields = "url, match, page_id, metrics, " + ", ".join(
        f"(SELECT {column} FROM urls WHERE id = page_id)" for column in ("state", "status", "reason")
    )
    source = f"{_ATTACHED_URLS} WHERE %(match)s IN ('', match)"
    return Listing(fields, source, "traffic DESC NULLS LAST, url", {"crawl": crawl_id, "name": name, "match": match})
