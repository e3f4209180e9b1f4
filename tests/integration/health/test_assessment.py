"""The health that real crawls get, alone and against the earlier crawls of their name."""

import pytest

from crawlyard.api import CrawlHandle, CrawlyardError, PageFilter
from crawlyard.services import control
from tests.support.articles import (
    FORBIDDEN,
    NOTICE,
    SHELL,
    articles,
    behind_the_home_page,
    notice_with_request_id,
    redirect_to_login,
)
from tests.support.crawls import sql
from tests.support.site import Reply, page, redirect


def verdict(crawl):
    status = crawl.status
    return " ".join([status.health, *(reason.code for reason in status.health_reasons)])


MOVED = {f"/a{number}": redirect(f"/new/{number}") for number in range(12)}
SECOND_NIGHTS = {
    "unchanged": (articles(), {}, "ok"),
    "new URLs": (articles(folder="/new/"), {}, "ok"),
    "redirects to new URLs": (articles(folder="/new/") | MOVED | {"/": articles()["/"]}, {}, "ok"),
    "less depth": (articles(), {"depth": 0}, "ok"),
    "a narrower scope": (articles(), {"include": ["a1$"]}, "ok"),
    "a cap": (articles(), {"max_pages": 2}, "partial max_pages"),
    "403": (FORBIDDEN, {}, "failed no_pages"),
    "403 behind the home page": (behind_the_home_page(FORBIDDEN["*"]), {}, "failed blocked"),
    "a notice": ({"*": NOTICE}, {}, "failed pages_vanished"),
    "a notice for another user agent": ({"*": NOTICE}, {"user_agent": ["other"]}, "failed pages_vanished"),
    "empty bodies": (behind_the_home_page(Reply("")), {}, "failed pages_vanished"),
    "empty shells": (behind_the_home_page(SHELL), {}, "failed pages_vanished empty_shell"),
    "a notice behind the home page": (behind_the_home_page(NOTICE), {}, "failed same_page"),
    "the same under a cap": (behind_the_home_page(NOTICE), {"max_pages": 8}, "failed same_page"),
    "a notice with a request id": (behind_the_home_page(notice_with_request_id), {}, "failed same_page"),
    "a notice in plain text": (behind_the_home_page(Reply("Down", content_type="text/plain")), {}, "failed same_page"),
    "a notice on some pages": (articles() | {f"/a{n}": NOTICE for n in range(5)}, {}, "partial some_same_page"),
    "redirects to a login": (behind_the_home_page(redirect_to_login), {}, "failed same_page"),
}


@pytest.mark.parametrize(("routes", "options", "expected"), SECOND_NIGHTS.values(), ids=SECOND_NIGHTS)
def test_a_crawl_is_compared_with_the_last_good_one(serve, crawl, routes, options, expected):
    site = serve(articles())
    assert verdict(crawl(site)) == "ok"
    site.routes = routes
    assert verdict(crawl(site, **options)) == expected


@pytest.mark.parametrize("between", [{"max_pages": 1}, {"depth": 0}, {"exclude": ["/a"]}])
def test_a_small_trial_crawl_does_not_hide_a_collapse(serve, crawl, between):
    site = serve(articles() | {"/a0": SHELL})  # so it is never `ok`
    crawl(site)
    crawl(site, **between)
    site.routes = {"*": NOTICE}
    assert [verdict(crawl(site)) for _ in range(2)] == ["failed pages_vanished"] * 2


def test_a_login_wall_inside_the_template_is_a_collapse(serve, crawl):
    def site_with(body):
        pages = {f"/a{n}": page(title=f"Part {n}", text=f"<main><h1>Part {n}</h1> {body(n)}</main>") for n in range(12)}
        return articles() | pages

    site = serve(site_with(lambda number: "Wheels and spokes. " * (number + 1)))
    crawl(site)
    site.routes = site_with(lambda _: "Please log in to read this page.")
    assert verdict(crawl(site)) == "failed same_page"


def test_an_accepted_collapse_is_the_new_baseline(serve, crawl):
    site = serve(articles())
    good = crawl(site)
    site.routes = articles(2)
    shrunk = crawl(site)
    CrawlHandle(shrunk.id).accept()
    assert [verdict(shrunk), verdict(crawl(site))] == ["ok", "ok"]
    assert len(sql("SELECT url FROM current_pages WHERE name = %s", site.host)) == 3
    site.routes = FORBIDDEN
    for refused, cause in ((good, "has not failed"), (crawl(site), "read no pages")):
        with pytest.raises(CrawlyardError, match=cause):
            CrawlHandle(refused.id).accept()


def test_accepted_refusals_do_not_fail_the_next_crawl_but_a_collapse_does(serve, crawl):
    site = serve(articles(4) | {"/": articles()["/"]} | FORBIDDEN)
    CrawlHandle(crawl(site).id).accept()
    assert [verdict(crawl(site)) for _ in range(2)] == ["partial pages_failed"] * 2
    site.routes = behind_the_home_page(FORBIDDEN["*"])
    assert verdict(crawl(site)) == "failed pages_vanished"


@pytest.mark.parametrize(
    ("reply", "expected"),
    [(Reply(status=404), "ok"), (redirect("/", 301), "ok"), (redirect("/", 302), "failed pages_vanished")],
    ids=["404", "301", "302"],
)
def test_in_a_list_only_what_is_final_is_a_result(serve, crawl, reply, expected):
    site = serve(articles())
    listed = {"listed": [f"{site.url}a{number}" for number in range(12)], "list_mode": True, "scope": "any"}
    crawl(**listed)
    site.routes = {"/": NOTICE, "*": reply}
    assert verdict(crawl(**listed)) == expected


def test_health_follows_a_crawl_that_is_extended_or_retried(serve, crawl):
    site = serve(behind_the_home_page(Reply(status=500)))
    done = crawl(site, max_pages=4, max_retries=0)
    assert verdict(done) == "failed errors"
    site.routes = articles()
    control.retry(done.id)
    assert verdict(done.wait()) == "partial max_pages"
    site.routes["/a9"] = site.hang
    control.change_options(done.id, {"max_pages": None})
    assert (done.status.health, done.status.health_reasons) == (None, [])
    control.cancel(done.id)
    assert verdict(done) == "partial cancelled"


def test_an_empty_shell_is_unread_also_when_it_is_reused(serve, crawl):
    site = serve(articles(2) | {"/a0": SHELL})
    for done in (crawl(site), crawl(site, max_age=60)):
        assert (verdict(done), done.status.unread) == ("partial empty_shell", 1)
        assert [each.url for each in CrawlHandle(done.id).pages(PageFilter(reason="empty_shell"))] == [site.url + "a0"]
    handle = CrawlHandle(done.id)
    assert "--render" in handle.why("/a0").explanation
    coverage = handle.audit().coverage
    assert (coverage.read, coverage.not_checked["empty_shells"]) == (2, 1)
    assert len(list(handle.pages())) == 3


def test_a_token_in_the_start_url_stays_out_of_the_reasons(serve, crawl):
    (reason,) = crawl(serve({}).url + "?token=tulip7731").status.health_reasons
    assert "?token=***" in reason.message
