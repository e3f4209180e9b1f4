"""How a reason and a page's detail become one explanation."""

import pytest

from crawlyard.crawling.reasons import advice_for, explain


@pytest.mark.parametrize(
    ("reason", "detail", "expected"),
    [
        ("connection", None, "the connection failed. Check that the site is up"),
        ("connection", "Connection refused", "the connection failed (Connection refused). Check that the site is up"),
        ("damaged_file", "the file is corrupt or is not a PDF", "the file is corrupt or is not a PDF"),
        ("too_large", "it has 9 bytes", "it has 9 bytes. To accept a larger body, raise --max-bytes"),
        ("proxy", "the proxy returned 407. Give a password", "the proxy returned 407. Give a password"),
    ],
)
def test_the_cause_comes_once_and_before_the_remedy(reason, detail, expected):
    assert explain(reason, detail) == expected


def test_advice_names_the_crawl():
    assert "`crawlyard retry 7`" in str(advice_for("http_error", 7))
    assert advice_for("robots", 7) is None
