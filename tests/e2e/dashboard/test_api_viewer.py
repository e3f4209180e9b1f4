"""The API viewer's prefilled examples work, and it documents the errors."""

import pytest
import requests
from playwright.sync_api import expect

from crawlyard.dashboard.routes.parameters import EXAMPLE_SITE
from crawlyard.reports.crawls import find_crawl
from tests.support.crawls import Crawl
from tests.support.site import page

# These need a page's id, a list of URLs or Markdown, which the example crawl does not give.
NOT_FOR_THE_EXAMPLE = ("/api/pages/", "/api/crawls/{crawl}/redirects", "/api/crawls/{crawl}/chunk-updates")
FIRST = [("post", "/api/crawls"), ("post", "/api/crawls/{crawl}/recrawl"), ("post", "/api/schedules")]


def execute(tab, method, path, site):
    """Sends an operation's example as it is, except that it is for the test's site. Returns the response."""
    block = tab.locator(f".opblock-{method}", has=tab.locator(f'[data-path="{path}"]'))
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    expect(block.get_by_role("button", name="Execute")).to_be_visible()
    for control in block.locator("textarea.body-param__text, input[type=text]").all():
        if EXAMPLE_SITE in control.input_value():
            control.fill(control.input_value().replace(EXAMPLE_SITE, site.url))
    with tab.expect_response(lambda response: response.request.resource_type == "fetch") as sent:
        block.get_by_role("button", name="Execute").click()
    expect(block.locator(".live-responses-table")).to_contain_text(str(sent.value.status))
    block.locator(".opblock-summary-control").click()
    return sent.value


@pytest.mark.slow
def test_every_example_works(tab, base, serve):
    site = serve({"*": page(title="An example")})
    paths = requests.get(f"{base}/api/openapi.json").json()["paths"]
    operations = [
        (method, path) for path in paths for method in paths[path] if not path.startswith(NOT_FOR_THE_EXAMPLE)
    ]
    # Only an operation with something to fill in has an example that could be wrong.
    operations = [
        (method, path)
        for method, path in operations
        if "requestBody" in paths[path][method] or method == "delete" or _takes_more_than_a_crawl(paths[path][method])
    ]
    tab.goto("/api/docs")
    for method, path in sorted(operations, key=lambda each: (each not in FIRST, each[0] == "delete")):
        response = execute(tab, method, path, site)
        assert response.ok, (method, path, response.text())
        if method == "post":
            Crawl(find_crawl("example")).wait()


def _takes_more_than_a_crawl(operation):
    return any(each["required"] and each["name"] != "crawl" for each in operation.get("parameters", []))


def test_the_errors_of_every_route_are_documented_as_they_are_sent(tab, base):
    document = requests.get(f"{base}/api/openapi.json").json()
    for path, operations in document["paths"].items():
        for operation in operations.values() if path not in ("/metrics", "/healthz", "/readyz") else ():
            assert operation["responses"].keys() >= {"401", "404", "409", "422", "503"}, path
            assert operation["responses"]["422"]["content"]["application/json"]["schema"]["$ref"].endswith("/Problem")
    sent = requests.post(f"{base}/api/crawls", json={"urls": 1})
    assert (sent.status_code, [*sent.json()]) == (422, [*document["components"]["schemas"]["Problem"]["properties"]])
    tab.goto("/api/docs")
    tab.get_by_text("Create Crawl").click()
    expect(tab.get_by_text("The request is not valid.")).to_be_visible()
