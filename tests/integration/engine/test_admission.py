"""Admission and the counters, in a real transaction with no workers. Nothing is requested."""

import pytest

from crawlyard.frontier.admission import admit
from crawlyard.frontier.transaction import crawl_transaction
from crawlyard.models.database import transaction
from crawlyard.models.urls import LinkType, Seed
from tests.support.crawls import Crawl, sql

ORIGIN = "http://127.0.0.1:9"
pytestmark = pytest.mark.usefixtures("no_workers")


def admit_link(crawl, path, rules="", **columns):
    """Admits a link of depth 1, with `rules` as the text of the origin's robots.txt."""
    with transaction() as db, crawl_transaction(db, crawl.id) as change:
        if rules is not None:
            change.crawl.origins.accept_rules(ORIGIN, rules)
        (row,) = change.crawl.urls.by_urls([ORIGIN + path]).values()
        for name, content in ({"link_type": LinkType.FOLLOW, "depth": 1} | columns).items():
            setattr(row, name, content)
        admit(change.crawl, row)
    crawl.check_books()
    return row.reason or row.state


@pytest.mark.parametrize(
    ("options", "columns", "outcome"),
    [
        ({}, {}, "queued"),
        ({"exclude": ["shop"]}, {}, "excluded"),
        ({"exclude": ["shop"]}, {"seed": Seed.LISTED}, "excluded"),
        ({"exclude": ["shop"]}, {"seed": Seed.TYPED}, "queued"),
        ({"include": ["blog"]}, {}, "excluded"),
        ({"include": ["blog"]}, {"seed": Seed.LISTED}, "queued"),
        ({}, {"link_type": LinkType.NOFOLLOW}, "nofollow"),
        ({"depth": 1}, {}, "queued"),
        ({"depth": 1}, {"depth": 2}, "depth"),
        ({"max_pages": 2}, {}, "queued"),
        ({"max_pages": 1}, {}, "max_pages"),
        ({"max_pages_per_domain": 1}, {}, "max_pages_per_domain"),
        ({}, {"trap_pattern": "calendar: here"}, "queued"),
        ({}, {"trap_pattern": "endless growth: here"}, "trap"),
        ({"allow_traps": True}, {"trap_pattern": "endless growth: here"}, "queued"),
        ({}, {"rules": "User-agent: *\nDisallow: /shop"}, "robots"),
        ({"ignore_robots": True}, {"rules": "User-agent: *\nDisallow: /shop"}, "queued"),
    ],
)
def test_a_link_is_queued_or_skipped_with_its_reason(options, columns, outcome):
    assert admit_link(Crawl.start(ORIGIN + "/", **options), "/shop", **columns) == outcome


def test_a_url_waits_for_robots_txt_which_is_queued_once():
    crawl = Crawl.start(ORIGIN + "/")
    admit_link(crawl, "/shop", rules=None)
    waiting = sql(
        "SELECT url, due_at <= now() AS is_due FROM frontier JOIN urls ON id = url_id ORDER BY frontier.depth"
    )
    assert [(crawl.path(row["url"]), row["is_due"]) for row in waiting] == [
        ("/robots.txt", True),
        ("/", False),
        ("/shop", False),
    ]
    assert sql("SELECT queued, pending FROM crawls") == [{"queued": 2, "pending": 3}]
