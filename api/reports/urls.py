"""Answers questions about one URL of a crawl."""

from crawlyard.api.results import Explanation, InboundLink, Links, OutboundLink, PageDetails, PageFinding, Try
from crawlyard.reports import url_details
from crawlyard.reports.url_details import crawl_of as crawl_of
from crawlyard.reports.url_details import find_url as find_url


def page_details(url_id: int) -> PageDetails:
    """Reads all that is stored about a URL."""
    found = url_details.page_details(url_id)
    found["tries"] = [Try(**row) for row in found["tries"]]
    found["findings"] = [PageFinding(**row) for row in found["findings"]]
    return PageDetails(**found)


def links_of(url_id: int, limit: int) -> Links:
    """Lists the links to and from a URL, at most `limit` of each."""
    found = url_details.links_of(url_id, limit)
    inbound = [InboundLink(**row) for row in found["inbound"]]
    return Links(found["url"], inbound, [OutboundLink(**row) for row in found["outbound"]])


def explain(url_id: int) -> Explanation:
    """Tells why a URL was fetched, failed or skipped."""
    found = url_details.explain_url(url_id)
    found["tries"] = [Try(**row) for row in found["tries"]]
    found["linked_from"] = [InboundLink(**row) for row in found["linked_from"]]
    return Explanation(**found)
