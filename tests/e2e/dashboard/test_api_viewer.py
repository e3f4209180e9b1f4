"""The API viewer's prefilled examples work, and it documents the errors."""

from contextlib import closing

import pytest
import requests
from playwright.sync_api import expect

from crawlyard.dashboard.routes.parameters import EXAMPLE_SITE
from crawlyard.reports.crawls import find_crawl
from tests.support.crawls import Crawl
from tests.support.manual import Command, Reader, steps_of
from tests.support.site import page

from .steps import GUIDE

# These need a page's id, a list of URLs, item rules or Markdown, which the example crawl does not give.
NOT_FOR_THE_EXAMPLE = (
    "/api/pages/",
    *(f"/api/crawls/{{crawl}}/{end}" for end in ("redirects", "items", "chunk-updates")),
)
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


def send_documented(base, method, path, operation, site):
    """Sends the examples of an operation's parameters without the viewer, which takes seconds for each."""
    values = {
        each["name"]: each["examples"]["example"]["value"]
        for each in operation.get("parameters", [])
        if each["required"]
    }
    query = {name: value.replace(EXAMPLE_SITE, site.url) for name, value in values.items() if f"{{{name}}}" not in path}
    return requests.request(method, base + path.format_map(values), params=query)


@pytest.mark.slow
def test_every_example_works(tab, base, serve):
    site = serve({"*": page(title="An example")})
    paths = requests.get(f"{base}/api/openapi.json").json()["paths"]
    operations = [
        (method, path) for path in paths for method in paths[path] if not path.startswith(NOT_FOR_THE_EXAMPLE)
    ]
    tab.goto("/api/docs")
    for method, path in sorted(operations, key=lambda each: (each not in FIRST, each[0] == "delete")):
        if "requestBody" in paths[path][method]:
            response = execute(tab, method, path, site)
            assert response.ok, (path, response.text())
            Crawl(find_crawl("example")).wait()
        else:
            response = send_documented(base, method, path, paths[path][method], site)
            assert response.ok, (path, response.text)


def test_the_guide_shows_the_real_responses(base, cli, monkeypatch):
    monkeypatch.setenv("login", "crawlyard:unused")
    steps = [step for step in steps_of(GUIDE.read_text()) if "rest" in step.line]
    assert len(steps) == 3
    with closing(Reader(0)) as reader:
        for step in steps:
            reader.take(Command(step.line.replace("http://127.0.0.1:8400", base), step.shown))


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
