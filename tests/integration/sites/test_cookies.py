"""Cookies that Postgres could not hold."""

import contextlib

import pytest

from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.records import Job
from tests.support.site import Reply


@pytest.mark.parametrize("attribute", ["Comment=x\x00y", "Path=/\x00", "CommentURL=\x00"])
def test_a_cookie_with_a_nul_is_dropped_alone(serve, attribute):
    site = serve({"/": Reply(headers={"Set-Cookie": f"odd=1; {attribute}", "set-cookie": "session=1"})})
    with contextlib.closing(Client(CrawlOptions(allow_private=True), (), Cookies([]))) as client:
        client.fetch(Job(1, site.url))
    assert [cookie["name"] for cookie in client.cookies.saved()] == ["session"]
