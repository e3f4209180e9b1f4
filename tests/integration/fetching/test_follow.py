"""--follow, and what the summary says about the links that a crawl did not follow."""

import pytest

from tests.support.parsers import as_json, write_parser
from tests.support.site import page, redirect

HEAD = """<link rel=next href=/2><link rel=alternate hreflang=de href=/de/><link rel=canonical href=/original>
          <link rel=alternate hreflang=fr href=http://127.0.0.2:9/fr/><link rel=alternate href=/feed>"""
ROUTES = {"/": page(head=HEAD), "/2": page(head="<link rel=prev href=/><link rel=next href=/3>"), "*": page()}


@pytest.mark.parametrize(
    ("options", "paths"),
    [
        ({}, set()),
        ({"follow": ["pagination"]}, {"/2", "/3"}),
        ({"follow": ["pagination"], "depth": 1}, {"/2"}),
        ({"follow": ["hreflang", "canonical"], "no_links": True}, {"/de/", "/original"}),
    ],
)
def test_only_the_chosen_kinds_are_followed(serve, crawl, options, paths):
    site = serve(ROUTES)
    crawl(site, **options)
    assert set(site.paths) == {"/robots.txt", "/", *paths}


def test_the_summary_names_the_links_that_were_left_and_how_to_follow_them(serve, cli):
    site = serve(ROUTES | {"/start": redirect("/")})
    summary = cli("crawl", site.origin + "/start", "--follow", "canonical", "--delay", 0).stderr
    assert f"Not crawled: 1 URL that only pagination links lead to, such as {site.origin}/2." in summary
    assert f"Not crawled: 1 URL that only hreflang links lead to, such as {site.origin}/de/." in summary
    command = summary.partition("To follow those links, run `crawlyard ")[2].partition("`")[0]
    assert command.endswith("--follow canonical --follow pagination")
    assert "Not crawled" not in cli(*command.split(), "--exclude", "/de/").stderr
    assert "/3" in site.paths


def test_the_summary_is_silent_if_an_ordinary_link_leads_there_too(serve, cli):
    site = serve({"/": page("/2", head="<link rel=next href=/2><link rel=canonical href=/>"), "/2": page()})
    assert "Not crawled" not in cli("crawl", site.url, "--delay", 0).stderr


def test_an_api_is_paginated_by_its_link_header(serve, crawl, tmp_path):
    """The link back to the first page would give that page a second URL, and so duplicate its items."""
    site = serve({"/": as_json([1], headers={"Link": '</?page=2>; rel="next"'})})
    site.routes["/?page=2"] = as_json([2], headers={"Link": '</?page=1>; rel="prev"'})
    parser = write_parser(tmp_path, "def product(response): pass")
    assert set(crawl(site, parser=parser, follow=["pagination"]).pages) == {"/", "/?page=2"}
