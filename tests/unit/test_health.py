"""The rules for a crawl's health, for empty shells, and for the identity that a crawl presents to the site."""

import pytest

from crawlyard.crawling.items.losses import ItemComparison, ItemCounts
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.policy.health import Comparison, Evidence, PageCounts, StartUrl, assess
from crawlyard.crawling.policy.identity import is_same_user, site_variant
from crawlyard.crawling.records import Job, ParseOptions, Result


def since(before, after):
    """Each side is the pages, their distinct texts, and the largest group that looks alike, or has one body."""
    return {"statuses": {200: after[0]}, "comparisons": [Comparison(1, PageCounts(*before), PageCounts(*after))]}


def items(before, after, **more):
    return {
        "statuses": {200: 30},
        "item_comparisons": [ItemComparison(1, ItemCounts(before), ItemCounts(after))],
        **more,
    }


def prices(before, after):
    """Each side is how many of 20 items have a price, or None if the field is not yielded."""
    old, new = (ItemCounts({"a": 20}, {} if each is None else {("a", "price"): each}) for each in (before, after))
    return {"statuses": {200: 30}, "item_comparisons": [ItemComparison(1, old, new)]}


VERDICTS = {
    "a healthy site": ({"statuses": {200: 30, 301: 5}}, "ok"),
    "some broken links": ({"statuses": {200: 30, 404: 12}}, "ok"),
    "a tiny site with a few broken links": ({"statuses": {200: 1, 404: 3}}, "ok"),
    "one error among many pages": ({"statuses": {200: 30}, "failed": {"timeout": 1}}, "ok"),
    "pages that its own rules skip": ({"statuses": {200: 2}, "skipped": {"robots": 90, "depth": 90}}, "ok"),
    "a list of URLs that are gone": ({"statuses": {404: 30}, "is_list": True}, "ok"),
    "a cap": ({"statuses": {200: 3}, "skipped": {"max_pages": 9}}, "partial max_pages"),
    "a cancel": ({"statuses": {200: 3}, "skipped": {"cancelled": 9}, "is_cancelled": True}, "partial cancelled"),
    "a trap and a cap": ({"statuses": {200: 3}, "skipped": {"trap": 1, "max_time": 1}}, "partial max_time trap"),
    "a tenth failed": ({"statuses": {200: 27, 403: 1}, "failed": {"http_error": 2}}, "partial pages_failed"),
    "half failed": ({"statuses": {200: 5}, "failed": {"http_error": 5}}, "partial pages_failed"),
    "most files are too large": ({"statuses": {200: 2}, "failed": {"too_large": 9}}, "partial pages_failed"),
    "an empty shell": ({"statuses": {200: 1}, "empty_shells": 1}, "partial empty_shell"),
    "a parser error": ({"statuses": {200: 2}, "parser_errors": 1}, "partial parser_error"),
    "the parser mostly fails": ({"statuses": {200: 3, 404: 5}, "parser_errors": 2}, "failed parser_error"),
    "it did so before": (
        {"statuses": {200: 3}, "parser_errors": 2, "last_good": Evidence(statuses={200: 3}, parser_errors=2)},
        "partial parser_error",
    ),
    "half of the items are left": (items({"a": 20}, {"a": 10}), "ok"),
    "a rare kind is gone": (items({"a": 20, "b": 9}, {"a": 20}), "ok"),
    "a common kind is gone": (items({"a": 20, "b": 10}, {"a": 20}), "failed items_vanished"),
    "the only item is gone": (items({"a": 1}, {}), "failed items_vanished"),
    "errors cost a rare kind": (
        items({"a": 20, "b": 2}, {"a": 20}, parser_errors=2),
        "failed items_vanished parser_error",
    ),
    "a field is always null now": (prices(18, 0), "failed field_vanished"),
    "the site no longer sends a field": (prices(20, None), "failed field_vanished"),
    "an optional field is empty": (prices(17, 0), "ok"),
    "a field has become rare": (prices(20, 1), "ok"),
    "an incomplete page": ({"statuses": {200: 30}, "incomplete": 1}, "partial incomplete"),
    "the start URL is refused": ({"statuses": {403: 1}}, "failed no_pages"),
    "only redirects": ({"statuses": {302: 2}}, "failed no_pages"),
    "cancelled at once": ({"is_cancelled": True}, "failed no_pages"),
    "most are blocked": ({"statuses": {200: 1, 403: 30}}, "failed blocked"),
    "most are blocked behind redirects": ({"statuses": {200: 1, 301: 30, 403: 30}}, "failed blocked"),
    "a bot wall": ({"statuses": {200: 1}, "failed": {"access_blocked": 2}}, "failed blocked"),
    "a list that is blocked": ({"statuses": {403: 30}, "is_list": True}, "failed blocked"),
    "a list that is disallowed": ({"statuses": {200: 1}, "skipped": {"robots": 9}, "is_list": True}, "failed blocked"),
    "most are errors": ({"statuses": {200: 5}, "failed": {"http_error": 6}}, "failed errors"),
    "most are not found": ({"statuses": {200: 1, 404: 30}}, "failed errors"),
    "the site went down": ({"statuses": {200: 9}, "skipped": {"domain_down": 900}}, "failed errors"),
    "most have vanished": (since((40, 40, 1), (19, 19, 1)), "failed pages_vanished"),
    "half have vanished": (since((40, 40, 1), (20, 20, 1)), "ok"),
    "all have one text": (since((40, 40, 1), (40, 1, 40)), "failed same_page"),
    "a notice in three languages": (since((42, 42, 1), (42, 3, 14)), "failed same_page"),
    "a notice with a request id": (since((40, 40, 1), (40, 40, 39)), "failed same_page"),
    "a login wall in each page's template": (since((40, 40, 1, 2), (40, 40, 1, 39)), "failed same_page"),
    "a notice on some pages": (since((40, 40, 1), (40, 23, 18)), "partial some_same_page"),
    "new pages that look alike": (since((40, 40, 1), (58, 41, 18)), "ok"),
    "they always looked alike": (since((40, 40, 39), (40, 40, 39)), "ok"),
    "a redesign": (since((40, 40, 1), (35, 35, 2)), "ok"),
    "an accepted collapse": (since((40, 40, 1), (1, 1, 1)) | {"is_accepted": True}, "ok"),
    "accepted refusals": ({"statuses": {200: 1, 403: 30}, "is_accepted": True}, "partial pages_failed"),
    "refusals that were accepted before": (
        {"statuses": {200: 9, 403: 30}, "last_good": Evidence(statuses={200: 9, 403: 29})},
        "partial pages_failed",
    ),
    "refusals that are new": (
        {"statuses": {200: 9, 403: 30}, "last_good": Evidence(statuses={200: 39})},
        "failed blocked",
    ),
    "pages that became shells": (
        since((9, 9, 1), (1, 1, 1)) | {"empty_shells": 8},
        "failed pages_vanished empty_shell",
    ),
    "no page cannot be accepted": ({"statuses": {403: 1}, "is_accepted": True}, "failed no_pages"),
}


@pytest.mark.parametrize(("evidence", "expected"), VERDICTS.values(), ids=VERDICTS)
def test_health(evidence, expected):
    health, reasons = assess(Evidence(**evidence))
    assert " ".join([health, *(reason.code for reason in reasons)]) == expected


@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        ({"status": 403}, "http://h/ returned 403. It needs a login"),
        ({"status": 404}, "http://h/ returned 404"),
        ({"status": 302}, "redirects in a loop"),
        (
            {"status": 500, "reason": "http_error"},
            "Could not fetch http://h/: the server returned an error status on every attempt (status 500)",
        ),
        ({"reason": "robots_unreachable", "robots_reason": "dns"}, "Could not connect to http://h/: the host name"),
    ],
)
def test_a_crawl_with_no_page_says_what_became_of_its_start_url(outcome, words):
    assert words in assess(Evidence(start_url=StartUrl("http://h/", **outcome))).reasons[0].message


SCRIPT = "<script src=/app.js></script>"


@pytest.mark.parametrize(
    ("body", "is_shell"),
    [
        (f"<div id=root></div>{SCRIPT}", True),
        (f"<noscript>You need JavaScript.</noscript><my-shop></my-shop>{SCRIPT}", True),
        (f"<p>Loading, please wait</p>{SCRIPT}", True),
        (
            f"<nav>{'<a href=/a>A long link</a> ' * 30}</nav><main></main><footer>All rights reserved</footer>{SCRIPT}",
            True,
        ),
        (f"<div id=root><div class=spinner><img src=/wait.gif></div></div>{SCRIPT}", True),
        (f"<div id=root>Wird geladen…</div>{SCRIPT}", True),
        (f"<a href=/imprint>Imprint</a><div id=___gatsby></div>{SCRIPT}", True),
        (f"<form style='display: none'></form><noscript><a href=/topics>Topics</a></noscript>{SCRIPT}", True),
        ("<div id=root></div>", False),
        (f"<main><a href=/js>JavaScript tutorials</a></main>{SCRIPT}", False),
        (f"<a id=main-content></a><ul>{'<li><a href=/post>A post</a>' * 20}</ul>{SCRIPT}", False),
        (f"<main><img src=/photo.jpg></main><div id=app></div>{SCRIPT}", False),
        (f"<div id=content></div><main>Open from 9 to 5.</main>{SCRIPT}", False),
        (f"<p>We are closed on Mondays.</p>{SCRIPT}", False),
        (f"<img src=/photo.jpg>{SCRIPT}", False),
        (f"<form><input name=q></form>{SCRIPT}", False),
        (f"<meta http-equiv=refresh content='0; url=/new'>{SCRIPT}", False),
        (f"<h1>Opening hours</h1><p>{'word ' * 30}</p><div id=app></div>{SCRIPT}", False),
    ],
)
def test_empty_shells(body, is_shell):
    result = Result(Job(1, "http://h/"), status=200, content_type="text/html", body=body.encode(), max_bytes=10**6)
    read(result, ParseOptions())
    assert (result.error, result.is_empty_shell) == (None, is_shell)


def test_a_shell_whose_main_text_is_in_noscript_is_read():
    body = f"<main></main><noscript><p>{'The ferry leaves at nine, and returns at noon. ' * 12}</p></noscript>{SCRIPT}"
    result = Result(Job(1, "http://h/"), status=200, content_type="text/html", body=body.encode(), max_bytes=10**6)
    read(result, ParseOptions(main_text=True))
    assert ("ferry" in result.document.main_text, result.is_empty_shell) == (True, False)


def form(user, password):
    return {"login": "http://h/login", "login_field": [f"user={user}", f"password={password}"]}


@pytest.mark.parametrize(
    ("old", "new", "is_recrawl", "is_same"),
    [
        ({"auth": "ann:1"}, {"auth": "ann:2"}, False, True),
        ({"auth": "ann:1"}, {"auth": "bob:1"}, True, False),
        (form("ann", 1), form("ann", 2), False, True),
        (form("ann", 1), form("bob", 1), True, False),
        ({"cookie": ["sid=1"]}, {"cookie": ["sid=1"]}, False, True),
        ({"cookie": ["sid=1"]}, {"cookie": ["sid=2"]}, False, False),
        ({"cookie": ["sid=1"]}, {"cookie": ["sid=2"]}, True, True),
        ({"auth": "ann:1"}, {"auth": "ann:1", "header": ["X-Key: admin"]}, True, False),
    ],
)
def test_who_counts_as_the_same_user(old, new, is_recrawl, is_same):
    assert is_same_user(CrawlOptions(**old), CrawlOptions(**new), is_recrawl=is_recrawl) is is_same


def test_another_server_or_language_is_another_variant_of_the_site():
    given = [
        {},
        {"resolve": ["h:127.0.0.1"]},
        {"resolve": ["h:127.0.0.2"]},
        {"header": ["Accept-Language: de"]},
        {"folder": "/built"},
    ]
    assert len({site_variant(CrawlOptions(**each)) for each in given}) == len(given)
    assert site_variant(CrawlOptions(header=["From: me@h.test"], user_agent=["mine"])) == ""
