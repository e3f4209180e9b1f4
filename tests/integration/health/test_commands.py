"""What the commands do with a failed crawl."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawlyard.api import CrawlFailedError, CrawlHandle, Crawlyard
from tests.support.articles import FORBIDDEN, NOTICE, articles, behind_the_home_page
from tests.support.crawls import sql
from tests.support.processes import wait_until
from tests.support.site import Reply, fan, page

RULES = "[items.page]\nfields.title = 'title'"


@pytest.fixture
def bad_night(serve, crawl):
    """A good crawl, and a later one that the site blocked."""
    site = serve(articles())
    good = crawl(site, rules=RULES)
    site.routes = behind_the_home_page(FORBIDDEN["*"])
    return site, good, crawl(site, rules=RULES)


def test_commands_and_gates_exit_with_1(cli, bad_night):
    site, good, bad = bad_night
    for command in (("status", "--wait"), ("resume",), ("recrawl",)):
        said = cli(*command, site.host, status=1).stderr
        assert "The site blocked 12 of 13 pages." in said
        assert "`crawlyard accept " in said
    assert f"crawl {bad.id} failed" in cli("audit", bad.id, "--fail-on", "error", status=1).stderr
    assert f"crawl {bad.id} failed" in cli("diff", good.id, bad.id, "--fail-on", "title", status=1).stderr
    assert CrawlHandle(bad.id).audit(only=["title_missing"]).fails_on("error")
    assert "title" in CrawlHandle(bad.id).diff().conditions_met
    assert "Health: failed" in cli("status", bad.id).stdout
    assert "failed" in cli("list", "--limit", "1").stdout.splitlines()[1].split()
    assert "now partial" in cli("accept", bad.id).stderr
    assert json.loads(cli("status", bad.id, "--wait", "--json").stdout)["health_reasons"][0]["code"] == "pages_failed"


def test_a_name_means_its_last_good_crawl(cli, bad_night):
    site, good, bad = bad_night
    for command in (
        ("export", site.host),
        ("items", site.host),
        ("pages",),
        ("search", "bicycles", "--crawl", site.host),
    ):
        done = cli(*command)
        assert site.url + "a" in done.stdout
        assert f"Using crawl {good.id} ({site.host})" in done.stderr
        assert f"Skipped the newer crawl {bad.id}, which failed." in done.stderr
    assert cli("export", good.id).stderr == ""
    assert f"Crawl {bad.id} failed." in cli("export", bad.id).stderr
    assert "403" in cli("why", site.host, "/a1").stdout
    assert (Crawlyard().find(site.host).id, Crawlyard().find_good(site.host).id) == (bad.id, good.id)
    assert sql("SELECT DISTINCT crawl_id FROM latest_pages WHERE name = %s", site.host) == [{"crawl_id": good.id}]


def test_a_name_skips_a_running_crawl_unless_it_has_no_other(cli, serve, start, crawl):
    site = serve(articles(1))
    good = crawl(site)
    site.routes["/a0"] = site.hang
    running, only = start(site), start(site, name=f"only {site.host}")
    assert f"Skipped the newer crawl {running.id}, which is running." in cli("pages", site.host).stderr
    assert f"Crawl {only.id} is running" in cli("pages", f"only {site.host}").stderr
    assert Crawlyard().find_good(site.host).id == good.id


def test_a_failed_crawl_replaces_no_file(cli, bad_night, tmp_path):
    _, _, bad = bad_night
    files = [tmp_path / name for name in ("out.csv", "stream.jsonl")]
    for file in files:
        file.write_text("good data")
    cli("recrawl", bad.id, "--output", "out.csv", "--stream", "stream.jsonl", status=1)
    for command in ("export", "items", "audit", "diff"):
        assert "out.csv was not replaced" in cli(command, bad.id, "--output", "out.csv", status=1).stderr
    with pytest.raises(CrawlFailedError):
        CrawlHandle(bad.id).export(files[0])
    assert {file: file.read_text() for file in tmp_path.iterdir()} == dict.fromkeys(files, "good data")
    cli("export", bad.id, "--output", "new.csv")
    assert ",403," in (tmp_path / "new.csv").read_text()


def test_a_paused_crawl_replaces_no_output(cli, serve, tmp_path):
    site = serve(fan(400))
    (file := tmp_path / "out.csv").write_text("good data")
    with ThreadPoolExecutor() as pool:
        command = pool.submit(cli, "crawl", site.url, "--delay", "0.1", "--output", "out.csv", status=1)
        wait_until(lambda: len(site.requests) > 2)
        cli("pause", site.host)
    assert file.read_text() == "good data"
    assert "out.csv was not replaced, because the crawl is paused" in command.result().stderr


def test_a_good_crawl_replaces_its_stream(cli, serve, tmp_path):
    (file := tmp_path / "pages.jsonl").write_text("old")
    cli("crawl", serve(articles(1)).url, "--delay", "0", "--stream", file)
    assert (len(file.read_text().splitlines()), list(tmp_path.iterdir())) == (2, [file])


@pytest.mark.parametrize(("source", "target"), [("--list", "--output"), ("--seeds", "--stream")])
def test_an_output_that_is_an_input_is_refused(cli, tmp_path, source, target):
    (file := tmp_path / "urls.csv").write_text(content := "url\nhttp://127.8.0.1:9/\n")
    (tmp_path / "link.csv").symlink_to(file)
    assert f"would overwrite the input of {source}" in cli("crawl", source, file, target, "link.csv", status=2).stderr
    assert file.read_text() == content


def test_a_javascript_site_is_not_reported_as_read(cli, serve):
    said = cli("crawl", serve({"/": page(text="<div id=app></div><script src=/app.js></script>")}).url).stderr
    assert all(
        words in said for words in ("1 fetched (1 empty without JavaScript)", "Health: partial", "--render auto")
    )
    assert "only pages that are empty without JavaScript" in cli("audit", "--fail-on", "error", status=1).stderr


def test_a_recrawl_after_a_failure_reuses_the_last_good_crawl(serve, crawl):
    site = serve(articles())
    crawl(site)
    site.routes = behind_the_home_page(NOTICE)
    bad = crawl(site)
    site.routes = articles()
    assert CrawlHandle(bad.id).recrawl().wait(90).cache_hits == 13
    assert crawl(site, max_age=60).pages["/a0"]["title"] == "/a0"


def test_a_failed_crawl_is_posted_even_if_only_worse_ones_are(serve, crawl):
    hook = serve({"/": Reply()})
    site = serve(articles())
    crawl(site)
    site.routes = FORBIDDEN
    crawl(site, webhook=hook.url, webhook_if_worse=True)
    body = json.loads(wait_until(lambda: hook.requests)[0].body)
    assert (body["health"], body["audit"]["is_worse"]) == ("failed", True)
    assert "returned 403" in body["text"]


def test_a_schedule_names_the_caps_that_it_inherits(cli, serve, crawl):
    trial = crawl(site := serve(articles()), max_pages=3, depth=1)
    said = cli("schedule", "add", trial.id, "--cron", "0 0 1 1 *").stderr
    Crawlyard().remove_schedule(site.host)
    assert "Every run is limited by --depth 1 and --max-pages 3." in said
    assert f"inherited from crawl {trial.id}" in said
