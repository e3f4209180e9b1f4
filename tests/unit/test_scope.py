"""Which hosts and addresses a crawl may reach."""

import pytest

from crawlyard.crawling.http.addresses import is_private
from crawlyard.crawling.policy.scope import Scope


@pytest.mark.parametrize(("kind", "inside"), [("path", 1), ("host", 2), ("domain", 3), ("any", 4)])
def test_scopes_widen_step_by_step(kind, inside):
    urls = [
        "http://www.example.com/docs/b",
        "https://example.com/docs2",
        "https://blog.example.com/",
        "https://badexample.com/",
    ]
    assert [url for url in urls if url in Scope(kind, ["https://example.com/docs/a"])] == urls[:inside]


def test_private_addresses_in_every_spelling():
    private = [
        "127.0.0.1",
        "10.0.0.1",
        "169.254.0.1",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "fe80::1",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ]
    assert [address for address in [*private, "93.184.216.34", "2606:4700::1"] if is_private(address)] == private
