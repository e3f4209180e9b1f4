"""A corpus takes only good evidence, from crawls that fit it."""

import threading

import pytest

from crawlyard.api import CrawlHandle, CrawlOptions, Crawlyard, UsageError
from crawlyard.services import control
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from crawlyard.services.pruning.crawls import delete_crawl
from tests.support.articles import NOTICE, SHELL, articles, behind_the_home_page
from tests.support.crawls import execute, sql
from tests.support.processes import wait_until
from tests.support.site import Reply, page


def corpus(site, column="title"):
    rows = Crawlyard().sql(f"SELECT url, {column} FROM current_pages WHERE name = '{site.host}'").rows
    return {url.removeprefix(site.origin): content for url, content in rows}


def with_private_page(serve):
    def home(request):
        return page("/a0", "/a1", *["/salaries"] * ("Cookie" in request.headers), title="Home")

    return serve(articles(2) | {"/": home, "/salaries": page(title="Salaries")})


@pytest.mark.parametrize(
    "routes",
    [{"*": page(title="Back soon", text="<a rel=nofollow href=/status>Status</a>")}, behind_the_home_page(NOTICE)],
    ids=["with a nofollow link", "on every URL"],
)
def test_a_failed_crawl_changes_nothing(cli, serve, crawl, routes):
    crawl(site := serve(articles()))
    before = corpus(site, "last_confirmed")
    site.routes = routes
    crawl(site)
    assert corpus(site, "last_confirmed") == before
    assert "Its pages were not merged into the corpus." in cli("updates", site.host).stderr


@pytest.mark.parametrize(
    ("options", "column", "lacks"),
    [
        ({"main_text": True}, "main_text", "--main-text"),
        ({"extract": ["name=title"]}, "extracted", "--extract name"),
        ({"rules": "[items.page]\nfields.name = 'title'"}, "crawl_id", "--rules with [items.page]"),
    ],
)
def test_a_crawl_that_extracts_less_is_left_out(serve, crawl, options, column, lacks):
    crawl(site := serve(articles(2)))
    rich = crawl(site, **options)
    assert set(corpus(site, "crawl_id").values()) == {rich.id}
    before, plain = corpus(site, column), crawl(site)
    assert corpus(site, column) == before
    assert f"it ran without {lacks}, which crawl {rich.id} had." in plain.status.corpus_note
    assert rich.id not in [each.id for each in Crawlyard().prune(keep=1, dry_run=True).crawls]


def test_a_command_on_an_old_crawl_does_not_make_it_the_latest(cli, serve, crawl):
    old = crawl(site := serve(articles(2)))
    crawl(site)
    said = cli("resume", old.id).stderr
    assert "has already finished" in said
    assert "is running" not in said
    cli("set", old.id, "--delay", "1")
    assert corpus(site)
    assert old.id in [each.id for each in Crawlyard().prune(keep=1, dry_run=True).crawls]


def test_a_notice_on_some_pages_is_merged_only_the_second_time(serve, crawl):
    crawl(site := serve(articles()))
    before = corpus(site)
    site.routes |= {f"/a{number}": NOTICE for number in range(5)}
    first = crawl(site)
    assert corpus(site) == before
    assert "part of the site may be down" in first.status.corpus_note
    crawl(site)
    assert corpus(site)["/a0"] == "Back soon"


def test_the_corpus_is_guarded_while_its_last_crawl_is_being_extended(serve, crawl):
    rich = crawl(site := serve(articles(2)), main_text=True)
    before = corpus(site, "main_text")
    site.routes["/more"] = site.hang
    control.add_urls(rich.id, Seeds(typed_seeds([site.url + "more"])))
    crawl(site)
    assert corpus(site, "main_text") == before


def test_an_empty_shell_is_kept_but_replaces_no_content(serve, crawl):
    crawl(site := serve(articles(4) | {"/a1": SHELL}))
    before = corpus(site)
    site.routes |= {"/a0": SHELL, "/a1": SHELL.replace("A page", "Renamed")}
    crawl(site)
    assert corpus(site) == before | {"/a1": "Renamed"}


def test_a_logged_in_crawl_adds_no_private_page(cli, serve, crawl):
    crawl(site := with_private_page(serve))
    said = cli("crawl", site.url, "--delay", "0", "--cookie", "sid=admin").stderr
    assert "is not merged into the corpus" in said
    assert set(corpus(site)) == {"/", "/a0", "/a1"}


def test_a_private_corpus_accepts_a_renewed_cookie_and_is_deleted_with_its_crawls(cli, serve, crawl):
    first = crawl(site := with_private_page(serve), cookie=["sid=1"])
    (renewed := CrawlHandle(first.id).recrawl(options=CrawlOptions(cookie=["sid=2"]))).wait(90)
    crawl(site)
    crawl(site, cookie=["sid=someone-else"])
    assert corpus(site, "crawl_id") == dict.fromkeys(["/", "/a0", "/a1", "/salaries"], renewed.id)
    cursor = list(Crawlyard().updates(site.host))[-1].cursor

    assert "corpus" not in cli("delete", first.id).stderr
    assert f"Also deleted the corpus of {site.host}" in cli("delete", renewed.id).stderr
    assert len(sql("SELECT url FROM current_pages WHERE name = %s", site.host)) == 3
    assert "/salaries" not in corpus(site)
    with pytest.raises(UsageError, match="start again from cursor 0"):
        Crawlyard().updates(site.host, cursor)


def test_prune_says_when_it_would_delete_a_corpus(serve, crawl):
    CrawlHandle((done := crawl(site := serve(articles(1)))).id).wait(90)
    execute("UPDATE crawls SET finished_at = now() - interval '999 days' WHERE id = %s", done.id)
    assert Crawlyard().prune(older_than="900d").crawls == []
    assert Crawlyard().prune(older_than="900d", delete_last_good=True, dry_run=True).corpora == [site.host]


@pytest.mark.parametrize("between", [{}, {"extract": ["name=title"]}], ids=["same options", "other options"])
@pytest.mark.parametrize("is_seed", [True, False])
def test_max_age_brings_no_dead_page_back(serve, crawl, between, is_seed):
    site = serve(articles(3))
    seeds = [site.url, *[site.url + "a0"] * is_seed]
    crawl(*seeds)
    del site.routes["/a0"]
    crawl(*seeds, **between)
    assert crawl(*seeds, max_age=600).outcomes["/a0"] == 404
    assert "/a0" not in corpus(site)


def test_a_crawl_that_ends_late_brings_no_dead_page_back(serve, start, crawl):
    release = threading.Event()
    site = serve(articles(2) | {"/a1": lambda _: release.wait(60) and page()})
    slow = start(site).until_fetched(2)
    site.routes = articles(2) | {"/a0": Reply(status=404)}
    crawl(site)
    assert set(corpus(site)) == {"/", "/a1"}
    release.set()
    slow.wait()
    assert set(corpus(site)) == {"/", "/a1"}
    assert {each.change for each in Crawlyard().updates(site.host)} == {"added"}


@pytest.mark.parametrize("then", ["delete", "query"])
def test_a_crawl_that_no_worker_has_merged_still_reaches_the_corpus(serve, crawl, then):
    site = serve(articles(1))
    crawl(site)
    site.routes["/a0"] = page(title="New")
    last = crawl(site)
    wait_until(lambda: not sql("SELECT 1 FROM outbox WHERE crawl_id = %s", last.id))
    # This is what a kill leaves behind.
    execute("DELETE FROM analyses WHERE crawl_id = %s AND kind = 'corpus'", last.id)
    execute("DELETE FROM corpus_pages WHERE url = %s", site.url + "a0")
    if then == "delete":
        delete_crawl(last.id)
    assert corpus(site)["/a0"] == "New"
