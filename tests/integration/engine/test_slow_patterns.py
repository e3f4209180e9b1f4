"""A slow URL pattern delays no other crawl. The tests act as the worker."""

import pytest

from crawlyard.crawling.policy.patterns import TimeBudget
from crawlyard.frontier import admission
from crawlyard.frontier.transaction import crawl_transaction
from crawlyard.models.database import transaction
from crawlyard.models.urls import LinkType
from crawlyard.services import control
from tests.support.crawls import Crawl

ORIGIN = "http://127.0.0.1:9"  # never requested
SLOW, SLOW_PATH = r"(?=/)/(a|aa)+\1$", "/" + "a" * 80 + "!"

pytestmark = pytest.mark.usefixtures("no_workers")


def admit_links(crawl, paths, rules=""):
    with transaction() as db, crawl_transaction(db, crawl.id) as change:
        change.crawl.origins.accept_rules(ORIGIN, rules)
        rows = list(change.crawl.urls.by_urls([ORIGIN + path for path in paths]).values())
        for row in rows:
            row.link_type, row.depth = LinkType.FOLLOW, 1
            admission.admit(change.crawl, row)
    return {row.reason or row.state for row in rows}


@pytest.mark.parametrize(
    ("options", "outcome"),
    [
        ({"include": [SLOW]}, "pattern_timeout"),
        ({"exclude": [SLOW]}, "pattern_timeout"),
        ({"include": [SLOW, "!"]}, "queued"),
        ({"exclude": [SLOW, "!"]}, "excluded"),
        ({"exclude": [SLOW], "include": ["shop"]}, "excluded"),
    ],
)
def test_a_pattern_timeout_counts_only_if_no_other_pattern_decides(options, outcome):
    assert admit_links(Crawl.start(ORIGIN + "/", **options), [SLOW_PATH]) == {outcome}


def test_thousands_of_slow_links_share_one_time_budget_and_a_simpler_pattern_admits_them():
    crawl = Crawl.start(ORIGIN + "/", include=[SLOW])
    assert admit_links(crawl, [f"{SLOW_PATH}{number}" for number in range(4000)]) == {"pattern_timeout"}
    control.change_options(crawl.id, {"include": ["!"]})
    assert crawl.check_books().status.counts["queued"] == 4001


def test_a_robots_txt_that_uses_up_its_time_allows_nothing_more(monkeypatch):
    rules = "User-agent: *\n" + "".join(f"Disallow: /*x{number}\n" for number in range(500))
    crawl = Crawl.start(ORIGIN + "/")
    assert admit_links(crawl, ["/a", "/x1"], rules) == {"queued", "robots"}
    monkeypatch.setattr(admission, "TimeBudget", lambda **_: TimeBudget(0, 0))
    assert admit_links(crawl, ["/b"], rules) == {"robots_timeout"}
