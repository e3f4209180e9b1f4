"""One command crawls and audits a site, with true depths and honest coverage."""

import json
import re
from pathlib import Path

import pytest

from crawlyard.api import CrawlOptions, fetch
from crawlyard.crawling.policy.own_site import is_off_limits, obeys_robots_txt, with_own_site
from crawlyard.reports.audit.report import audit
from tests.support.site import Reply, page, redirect, robots

NOINDEX = {"X-Robots-Tag": "noindex, nofollow"}


def add_sitemap(site, *paths):
    entries = "".join(f"<url><loc>{site.origin}{path}</loc></url>" for path in paths)
    body = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    site.routes["/sitemap.xml"] = Reply(body, content_type="text/xml")


def findings(result):
    return {(row["check"], row["url"]) for row in map(json.loads, result.stdout.splitlines())}


def coverage_of(crawl):
    return {each.check: each for each in audit(crawl.id, 0).coverage.checks}


def test_a_url_is_crawled_in_full_and_then_audited(serve, cli):
    other = serve({})
    head = '<link rel=alternate hreflang=en href="/"><link rel=alternate hreflang=fr href="/fr">'
    site = serve({
        "/": page(other.origin + "/dead", head=head, text="<img src=/lost.png alt=Quay>"),
        "/fr": page(head='<link rel=alternate hreflang=fr href="/fr"><link rel=next href=/fr/2>'),
        "/fr/2": page(head="<link rel=canonical href=/gone>"),
        "/orphan": page(),
    })  # fmt: skip
    add_sitemap(site, "/", "/orphan")
    result = cli("audit", site.url, "--delay", 0, "--name", "full", "--format", "jsonl", "--fail-on", "error", status=1)
    assert findings(result) >= {
        ("broken_external_link", other.origin + "/dead"),
        ("broken_asset", site.origin + "/lost.png"),
        ("hreflang_no_return", site.url),
        ("canonical_to_error", site.origin + "/fr/2"),
        ("sitemap_orphan", site.origin + "/orphan"),
    }
    assert findings(cli("audit", "full", "--format", "jsonl")) == findings(result)


def test_flags_and_the_config_override_the_preset(serve, cli, yard):
    site = serve({"/": page()})
    Path("site.toml").write_text(f'name = "preset"\nurls = ["{site.url}"]\n[crawl]\nsitemaps = false\ndelay = 0')
    cli("audit", "--config", "site.toml", "--no-check-assets", "--output", "report.html")
    options = yard.find("preset").status().options
    assert [options[name] for name in ("sitemaps", "check_assets", "check_external")] == [False, False, True]
    assert "Site audit: preset" in Path("report.html").read_text()


def test_the_dashboard_and_python_have_the_same_preset(serve, client, yard):
    site = serve({"/": page()})
    client.post(
        "/", data={"urls": site.url, "name": "from-form", "goal": "audit", "no_external": "on", "contains_": "a=b"}
    )
    from_form, from_python = yard.find("from-form").wait().options, yard.start(site.url, full_audit=True).wait().options
    for options in (from_form, from_python):
        assert (options["sitemaps"], options["check_assets"], len(options["follow"])) == (True, True, 3)
    assert from_form["contains"] == ["a=b"]
    assert (from_form["check_external"], from_python["check_external"]) == (False, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shop", "--max-pages", 5], "--max-pages is an option of a new crawl"),
        (["shop", "other"], "Only one crawl"),
        (["http://127.1.0.1:1/", "--segment", "products"], "has no segments"),
    ],
)
def test_a_mistake_is_refused_before_any_crawl(cli, arguments, message):
    assert message in cli("audit", *arguments, status=2).stderr


def test_a_bare_domain_is_a_name_and_starts_no_crawl(cli):
    assert "give its URL with https://" in cli("audit", "nowhere.test", status=1).stderr


def test_a_failed_crawl_is_reported_but_replaces_no_report(serve, cli):
    site = serve({"/": page(), "/robots.txt": robots("User-agent: *\nDisallow: /")})
    cli("audit", site.url, "--delay", 0, "--output", "report.html", status=1)
    assert "Site blocked by robots.txt" in Path("report.html").read_text()
    Path("report.html").write_text("last month")
    cli("audit", site.url, "--delay", 0, "--output", "report.html", status=1)
    assert Path("report.html").read_text() == "last month"


def test_no_external_sends_nothing_to_another_site(serve, cli, yard):
    other = serve({"*": page()})
    head = f"<script src={other.origin}/app.js></script><link rel=canonical href={other.url}>"
    site = serve({
        "/": page(other.url, "/out", head=head, text="<img src=/moved.png alt=Boat><img src=/lost.png alt=Quay>"),
        "/out": redirect(other.origin + "/landing"),
        "/moved.png": redirect(other.origin + "/boat.png"),
        "/robots.txt": robots(f"Sitemap: {other.origin}/sitemap.xml"),
    })  # fmt: skip
    result = cli("audit", site.url, "--no-external", "--scope", "any", "--delay", 0, "--format", "jsonl")
    assert other.paths == []
    assert ("broken_asset", site.origin + "/lost.png") in findings(result)
    assert "Partly run (2 assets were not checked): broken_asset" in result.stderr
    assert not coverage_of(yard.find())["broken_external_link"].ran
    assert "--no-external" in yard.find().why(other.url).explanation


def test_no_external_covers_a_start_url_that_is_added_later(serve, crawl, yard):
    first, added = serve({"/": page()}), serve({"/": page()})
    done = yard.find(crawl(first, no_external=True).id)
    assert done.add(added.url) == 1
    assert done.wait().counts["fetched"] == 2


def test_depth_is_in_clicks_whatever_a_sitemap_lists(serve, crawl, yard):
    site = serve(
        {"/": page("/1"), "/1": page("/2"), "/2": page("/3"), "/3": page(), "/orphan": page("/below"), "/below": page()}
    )
    add_sitemap(site, "/3", "/2", "/orphan")
    done = crawl(site, sitemaps=True)
    depths = {path: record["depth"] for path, record in done.pages.items()}
    assert depths == {"/": 0, "/1": 1, "/2": 2, "/3": 3, "/orphan": None, "/below": None}
    assert audit(done.id, 0).site.depths == [("0", 1), ("1", 1), ("2", 1), ("3", 1), ("unlinked", 2)]
    assert yard.find(done.id).why("/orphan").depth is None
    assert [each.depth for each in yard.find(done.id).list_pages(sort="depth").items] == [0, 1, 2, 3, None, None]


def test_a_depth_limit_keeps_the_pages_that_a_sitemap_lists(serve, crawl):
    site = serve({"/": page("/1"), "/1": page("/2", "/old"), "/2": page("/3"), "/old": redirect("/new"), "*": page()})
    add_sitemap(site, "/2", "/old")
    assert crawl(site, sitemaps=True, depth=1).outcomes == {
        "/": 200,
        "/1": 200,
        "/2": 200,
        "/3": "depth",
        "/old": 301,
        "/new": 200,
    }


def test_staging_ignores_the_site_wide_ban_but_not_a_page_s_own(serve, crawl):
    other = serve({"/robots.txt": robots("User-agent: *\nDisallow: /")})
    site = serve({
        "/": Reply(page("/untitled", "/own", other.url), headers=NOINDEX),
        "/untitled": Reply(page(title=""), headers=NOINDEX),
        "/own": Reply(page(head="<meta name=robots content=noindex>"), headers=NOINDEX),
        "/robots.txt": robots("User-agent: *\nDisallow: /"),
    })  # fmt: skip
    done = crawl(site, staging=True, check_external=True)
    assert {path: record["indexable"] for path, record in done.pages.items()} == {
        "/": True,
        "/untitled": True,
        "/own": False,
    }
    assert other.paths == ["/robots.txt"]
    result = audit(done.id, 10)
    found = {each.check: [done.path(finding.url) for finding in each.examples] for each in result.checks}
    assert (found["title_missing"], found["noindex"]) == (["/untitled"], ["/own"])
    assert not found.keys() & {"robots_blocks_site", "site_not_indexable"}
    assert any("Check both at launch" in sentence for sentence in result.coverage_sentences())


def test_staging_keeps_a_noindex_header_that_only_some_pages_send(serve, crawl):
    site = serve({"/": page("/a", "/own"), "/a": page(), "/own": Reply(page(), headers=NOINDEX)})
    reasons = {path: record["not_indexable_reason"] for path, record in crawl(site, staging=True).pages.items()}
    assert reasons == {"/": None, "/a": None, "/own": "noindex"}


def test_ignored_robots_txt_is_read_once_for_the_audit(serve, crawl):
    site = serve({"/": page(), "/robots.txt": robots("User-agent: *\nDisallow: /")})
    assert "robots_blocks_site" in {each.check for each in audit(crawl(site, ignore_robots=True).id, 0).checks}
    failing = serve({"/": page(), "/robots.txt": Reply("", 500)})
    done = crawl(failing, ignore_robots=True)
    assert (done.outcomes, failing.paths.count("/robots.txt")) == ({"/": 200}, 1)
    assert not coverage_of(done)["robots_blocks_site"].ran


def test_a_check_that_lacked_data_ran_only_partly(serve, crawl):
    head = '<link rel=alternate hreflang=en href="/"><link rel=alternate hreflang=fr href="/fr">'
    site = serve({"/": page(head=head), "/fr": page(head=head)})

    def states(**options):
        coverage = coverage_of(crawl(site, **options))
        return [(coverage[name].state, coverage[name].reason) for name in ("hreflang_broken", "hreflang_no_return")]

    not_crawled = ("partly run", "1 hreflang URL was not crawled")
    assert states() == [("partly run", "1 hreflang URL was not checked"), not_crawled]
    assert states(check_assets=True) == [("run", None), not_crawled]
    assert states(follow=["hreflang"]) == [("run", None), ("run", None)]


def test_a_template_s_issue_counts_once_and_hides_no_other(serve, crawl, cli, client):
    paths, logo = [f"/{number}" for number in range(8)], "<img src=/logo.png>"
    site = serve({"/": page(*paths, text=logo), "/3": page(text=logo + "<img src=/own.png>"), "*": page(text=logo)})
    done = crawl(site)
    result = audit(done.id, 10, only=["image_alt_missing", "description_missing"])
    images, descriptions = result.checks
    assert result.totals == {"error": 0, "warning": 2, "notice": 1}
    assert [(each.count, each.issues, each.reach) for each in result.checks] == [(9, 2, 9), (9, 1, 9)]
    assert [(done.path(each.detail), each.occurrences) for each in images.examples] == [
        ("/logo.png", 8),
        ("/own.png and 1 more", 1),
    ]
    assert len(descriptions.examples) == 1
    assert "and likewise on 8 more URLs" in cli("audit", done.id, "--check", "description_missing").stdout
    assert len(findings(cli("audit", done.id, "--check", "description_missing", "--format", "jsonl"))) == 9
    screen = f"/crawls/{done.id}/audit/description_missing"
    assert "1–1 of 1" in client.get(screen).text
    assert "1–9 of 9" in client.get(screen, params={"cause": descriptions.causes[0].cause}).text
    screen = f"/crawls/{done.id}/audit/image_alt_missing"
    assert "1–8 of 8" in client.get(screen + re.search(r"\?issue=\d+", client.get(screen).text)[0]).text


def test_one_server_setting_or_robots_rule_is_one_issue(serve, crawl):
    numbers = range(6)
    images = "".join(f'<img src=/{number}.png alt="">' for number in numbers)
    site = serve({
        "/": page("/cart", *(f"/search?q={number}" for number in numbers), text=images),
        "/robots.txt": robots("User-agent: *\nDisallow: /search\nDisallow: /cart"),
        "*": Reply(b"PNG", content_type="image/png"),
    })  # fmt: skip
    result = audit(crawl(site, check_assets=True).id, 10, only=["robots_blocked", "asset_not_cached"])
    assert [[(each.cause, each.occurrences) for each in check.examples] for check in result.checks] == [
        [("the rule Disallow: /search", 6), ("the rule Disallow: /cart", 1)],
        [(f"the server of {site.origin.removeprefix('http://')}", 6)],
    ]


def test_no_external_does_not_take_an_unread_robots_txt_for_an_empty_one(serve, crawl):
    other = serve({"/robots.txt": robots("User-agent: *\nDisallow: /")})
    site = serve({"/": page(), "/robots.txt": redirect(other.origin + "/robots.txt")})
    done = crawl(site, no_external=True)
    assert (site.paths, other.paths) == (["/robots.txt"], [])
    assert "redirects to another site" in done.status.health_reasons[0].message
    assert not coverage_of(done)["robots_blocks_site"].ran


def test_staging_obeys_the_robots_txt_of_the_live_site():
    options = with_own_site(CrawlOptions(staging=True, no_external=True), ["https://staging.example.com/"])
    urls = ["https://www.staging.example.com/a", "https://www.example.com/a", "https://example.org/a"]
    assert [obeys_robots_txt(options, url) for url in urls] == [False, True, True]
    assert [is_off_limits(options, url) for url in urls] == [False, False, True]


def test_staging_takes_a_canonical_on_the_live_host_for_the_page_itself(serve, crawl):
    def head(path):
        return f"<link rel=canonical href=http://live.test{path}><link rel=alternate hreflang=en href=http://live.test{path}>"

    site = serve(
        {"/": page("/a", "/copy", head=head("/")), "/a": page(title="", head=head("/a")), "/copy": page(head=head("/"))}
    )
    done = crawl(site, staging=True)
    assert {path: record["indexable"] for path, record in done.pages.items()} == {"/": True, "/a": True, "/copy": False}
    found = {each.check for each in audit(done.id, 0).checks}
    assert ("title_missing" in found, "hreflang_no_self" in found) == (True, False)


def test_a_page_that_only_googlebot_may_not_crawl_is_not_indexable(serve, crawl, cli, yard):
    site = serve({"/": page("/shut"), "/shut": page(), "/old": redirect("/shut")})
    site.routes["/robots.txt"] = robots("User-agent: Googlebot\nDisallow: /shut")
    done = yard.find(crawl(site).id)
    assert done.audit().site.indexability == [("indexable", 1), ("robots", 1)]
    assert fetch(site.origin + "/shut").not_indexable_reason == "robots"
    Path("moves.csv").write_text(f"Old URL,New URL\n{site.origin}/old,/shut\n")
    (moves := yard.start(list_file="moves.csv", name="moves")).wait()
    assert [(each.verdict, each.reason) for each in moves.redirects()] == [("target_not_indexable", "robots")]
    del site.routes["/robots.txt"]
    (again := done.recrawl()).wait()
    assert again.show("/shut").page.indexable


def test_a_crawl_that_left_out_deep_pages_or_languages_says_so(serve, crawl):
    site = serve({"/": page("/a", head="<link rel=alternate hreflang=de href=/de>"), "*": page()})
    assert coverage_of(done := crawl(site, depth=0))["deep_page"].state == "partly run"
    assert "it did not follow the hreflang links to some languages" in audit(done.id, 0).coverage.cut_by


def test_noindex_on_utility_pages_is_one_issue_that_hides_no_ordinary_page(serve, crawl):
    edits = [f"/wiki?action=edit&page={number}" for number in range(6)]
    site = serve({"/": page("/a", "/b", "/prices", *edits), "/a": page(), "/b": page()})
    site.routes["*"] = page(head="<meta name=robots content=noindex>")
    (check,) = audit((done := crawl(site)).id, 10, only=["noindex"]).checks
    assert [(done.path(each.url)[:7], each.occurrences) for each in check.examples] == [("/wiki?a", 6), ("/prices", 1)]
