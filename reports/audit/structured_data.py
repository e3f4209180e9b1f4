"""Finds the errors in structured data that prevent a rich result, based on the properties that Google documents as required."""

import re
from collections.abc import Iterator
from typing import Any

from crawlyard.crawling.parsing.graph import Graph, Node, listed, type_names

MAX_ISSUES = 20  # per page
_PLACE = ["name", "address"]
_EVENT = ["name", "startDate", "location"]
_JOB = ["title", "description", "datePosted", "hiringOrganization", "jobLocation|applicantLocationRequirements"]
# `a|b` requires either property.
_REQUIRED = {
    "Product": ["name", "offers|review|aggregateRating"],
    "BreadcrumbList": ["itemListElement"],
    "Recipe": ["name", "image"],
    "VideoObject": ["name", "thumbnailUrl", "uploadDate"],
    "JobPosting": _JOB,
    "FAQPage": ["mainEntity"],
    "Review": ["author", "reviewRating"],
    "Dataset": ["name", "description"],
    **dict.fromkeys(("Event", "MusicEvent", "SportsEvent", "TheaterEvent", "BusinessEvent"), _EVENT),
    **dict.fromkeys(("LocalBusiness", "Restaurant", "Store", "Hotel"), _PLACE),
}
# The required properties of nested items, by the parent's type and property.
_REQUIRED_OF_PARTS = {
    ("Product", "offers"): ["price|priceSpecification|lowPrice"],
    ("Product", "aggregateRating"): ["ratingValue", "ratingCount|reviewCount"],
    ("Product", "review"): ["author"],
    ("BreadcrumbList", "itemListElement"): ["position", "name|item"],
    ("FAQPage", "mainEntity"): ["name", "acceptedAnswer"],
}
_DATE = re.compile(r"\d{4}(-\d\d(-\d\d([T ]\d\d?:\d\d.*)?)?)?|\d{8}(T.*)?", re.ASCII)
_PRICE = re.compile(r"\d+(\.\d*)?|\.\d+", re.ASCII)
_DATE_PROPERTIES = ("datePublished", "dateModified", "datePosted", "uploadDate", "startDate")
_FORMS = dict.fromkeys(_DATE_PROPERTIES, (_DATE, "an ISO 8601 date"))
_FORMS |= dict.fromkeys(("price", "lowPrice", "highPrice"), (_PRICE, "a plain number"))


def issues_in(blocks: list[Any]) -> list[tuple[str, str]]:
    """Lists the issues in blocks of structured data, each with its kind: `untyped`, `incomplete` or `bad_value`."""
    return list(dict.fromkeys(_issues(blocks)))[:MAX_ISSUES]


def _issues(blocks: list[Any]) -> Iterator[tuple[str, str]]:
    tops = [top for block in blocks for top in _nodes(block) if top]
    if any("@context" not in top and "@type" in top and "://" not in str(top["@type"]) for top in tops):
        yield "untyped", "a block has no @context"
    if any(top.keys().isdisjoint(("@type", "type", "@graph", "@id")) for top in tops):
        yield "untyped", "a block has no @type"
    whole = Graph(blocks).whole
    for item in (whole(item) for top in tops for item in _nodes(top.get("@graph", top))):
        for kind in type_names(item):
            yield from _issues_of(item, kind, _REQUIRED.get(kind, []))
            for (of_kind, name), required in _REQUIRED_OF_PARTS.items():
                for part in map(whole, _nodes(item.get(name)) if of_kind == kind else []):
                    if part.keys() != {"@id"}:  # A bare reference may be defined on another page.
                        yield from _issues_of(part, f"{kind}.{name}", required)


def _issues_of(node: Node, label: str, required: list[str]) -> Iterator[tuple[str, str]]:
    for choices in (each.split("|") for each in required):
        if all(node.get(name) in (None, "", []) for name in choices):
            yield "incomplete", f"{label} has no {' or '.join(choices)}"
    for name, (form, wanted) in _FORMS.items():
        if isinstance(written := node.get(name), str) and written.strip() and not form.fullmatch(written.strip()):
            yield "bad_value", f"{label[:100]}.{name} is not {wanted}"


def _nodes(content: Any) -> list[Node]:
    return [each for each in listed(content) if isinstance(each, dict)]
