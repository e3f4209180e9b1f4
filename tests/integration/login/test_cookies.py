"""Cookies with characters that Postgres cannot store."""

import contextlib
import json
from types import SimpleNamespace

import pytest
import requests

from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.records import Job
from tests.support.site import Reply


@pytest.mark.parametrize("attribute", ["Comment=x\x00y", "Path=/\x00", "CommentURL=\x00"])
def test_a_cookie_with_a_nul_does_not_affect_other_cookies(serve, attribute):
    site = serve({"/": Reply(headers={"Set-Cookie": f"odd=1; {attribute}", "set-cookie": "session=1"})})
    with contextlib.closing(Client(CrawlOptions(allow_private=True), Cookies([]))) as client:
        client.fetch(Job(1, site.url))
    assert "session" in [cookie["name"] for cookie in client.cookies.saved()]
    assert "\\u0000" not in json.dumps(client.cookies.saved())


@pytest.mark.parametrize("attribute", ["Comment=x\x00y", "Comment=\udc80"])
def test_the_jar_drops_only_the_cookie_that_it_could_not_save(attribute):
    response, cookies = requests.Response(), Cookies([])
    response.request = requests.Request("GET", "http://site.test/").prepare()
    response.headers["set-cookie"] = "session=1"
    headers = SimpleNamespace(
        get_all=lambda name, _: [f"odd=1; {attribute}", "session=1"] if name == "Set-Cookie" else []
    )
    response.raw = SimpleNamespace(_original_response=SimpleNamespace(msg=headers))
    cookies.accept(response)
    assert [cookie["name"] for cookie in cookies.saved()] == ["session"]
