"""The Python API, and the behaviour that it shares with the command and the dashboard."""

import base64
import csv
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from crawlyard import api
from crawlyard.api import CrawlHandle, CrawlOptions, CrawlRunningError, NotFoundError, PageFilter, UsageError
from crawlyard.reports.export.encoding import to_json
from crawlyard.runtime.settings import settings
from crawlyard.services import progress
from crawlyard.services.control import add_urls
from crawlyard.services.crawl_requests.builder import build_request
from crawlyard.services.crawl_requests.trust import REMOTE
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from crawlyard.services.start import start_crawl
from tests.support.audit_site import good, prose
from tests.support.crawls import sql
from tests.support.processes import wait_until
from tests.support.site import Reply, fan, in_turn, page, redirect

QUICK = CrawlOptions(delay=0, max_retries=0)
SLOW = CrawlOptions(delay=0.5)


def finished(crawl):
    assert crawl.wait(90).state == "finished"
    return crawl


def test_every_exported_name_loads():
    assert [name for name in api.__all__ if getattr(api, name).__name__ != name] == ["Part"]  # an alias


def test_a_crawl_is_controlled(yard, serve):
    site = serve(fan(40) | {"/1": in_turn(Reply(status=500), page()), "/extra": page()})
    crawl = yard.start(site.url, name="controlled", options=CrawlOptions(delay=0.5, max_retries=0))
    with pytest.raises(TimeoutError):
        crawl.wait(0)
    assert (crawl.pause(), crawl.pause(), crawl.wait().state) == (True, False, "paused")
    crawl.set_options(delay=0)
    crawl.resume()
    assert crawl.wait(90).counts["failed"] == 1
    assert (crawl.retry(), crawl.add(site.url + "extra")) == (1, 1)
    assert crawl.wait(90).counts["fetched"] == sum(period.fetched for period in crawl.stats()) == 42
    assert yard.find("controlled") == crawl
    assert [status.id for status in yard.list_crawls(name="controlled")] == [crawl.id]
    again = crawl.recrawl(options=SLOW)
    assert (again.cancel(), again.status().state, again.status().name) == (True, "cancelled", "controlled")
    crawl.delete()
    with pytest.raises(NotFoundError):
        crawl.status()


def test_reports_are_typed_and_equal_the_commands_json(yard, cli, serve, tmp_path):
    twin = good("twin", text=prose("twin", 300))
    site = serve({"/": good("home", "/a", "/b", "/gone", body="zebras <img src=/i.png alt=x>"), "/a": twin, "/b": twin})
    crawl = finished(yard.start(site.url, options=QUICK))
    audit = crawl.audit()
    assert (audit.checks[0].check, audit.fails_on("error")) == ("broken_page", True)
    assert not crawl.audit(ignore=["broken_page", "broken_asset"]).fails_on("error")
    (broken,) = crawl.findings("broken_page")
    assert broken.linked_from == [api.LinkSource(site.url, "to /gone")]
    assert [each.url for each in crawl.pages(PageFilter(status="4xx"))] == [broken.url]
    assert [each.url for each in crawl.duplicates()[0].pages] == [site.url + "a", site.url + "b"]
    assert [hit.url for hit in crawl.search("zebra")] == [site.url]
    assert next(crawl.site_map()).assets == [site.url + "i.png"]
    assert crawl.show("/gone").page.status == 404
    assert crawl.show("/i.png").page is None
    assert crawl.why("/gone").path == [site.url, broken.url]
    assert crawl.links("/gone").inbound[0].anchor == "to /gone"
    first = crawl.list_pages(sort="-url", limit=3)
    rest = crawl.list_pages(sort="-url", after=first.next)
    assert ([each.url for each in rest.items], rest.next) == ([site.url], None)
    for result, command in (
        (audit.checks, ["audit"]),
        (crawl.rank(), ["rank"]),
        (crawl.why("/gone"), ["why", "/gone"]),
        (crawl.show("/a").flattened(), ["show", "/a"]),
    ):
        assert json.loads(to_json(result)) == json.loads(cli(*command, "--json").stdout)
    crawl.export(tmp_path / "ok.csv", only=PageFilter(ok=True), fields=["status"])
    assert list(csv.reader((tmp_path / "ok.csv").read_text("utf-8-sig").splitlines())) == [["status"], *[["200"]] * 3]
    assert yard.sql(f"SELECT count(*) FROM pages WHERE crawl_id = {crawl.id}") == api.QueryResult(["count"], [(4,)])
    for wrong in (
        lambda: crawl.audit(only=["nope"]),
        lambda: crawl.rank(0),
        lambda: crawl.list_pages(sort="nope"),
        lambda: list(crawl.pages(PageFilter(url="("))),
        lambda: crawl.export(tmp_path / "out", format="nope"),
        lambda: crawl.set_options(scope="any"),
        lambda: yard.sql("DELETE FROM urls"),
    ):
        with pytest.raises(UsageError):
            wrong()


def test_a_recrawl_is_compared_and_reparsed(yard, serve):
    site = serve({"/": page(title="Old", text="<b>7</b>")})
    old = finished(yard.start(site.url, options=CrawlOptions(delay=0, keep_bodies=True)))
    site.routes["/"] = page(title="New", text="<b>7</b>")
    new = finished(old.recrawl())
    assert new.diff() == new.diff(old)
    assert api.Change(site.url, "title", "Old", "New") in new.diff().changes
    assert {"title", "any"} <= new.diff().conditions_met
    assert old.reparse(extract=["price=b"]) == api.Reparsed(done=1, failed=0)
    assert next(old.pages()).extracted == {"price": "7"}


def test_seed_files_warn_of_bad_rows_and_print_nothing(yard, serve, tmp_path, capsys):
    site = serve({"/old": redirect("/new"), "/new": page()})
    (path := tmp_path / "urls.txt").write_text(f"{site.url}old\nnot a url\n")
    with pytest.warns(UserWarning, match="line 2") as caught:
        crawls = [yard.start(seeds=path, options=QUICK), yard.start(list_file=path, options=QUICK)]
    assert {warning.filename for warning in caught if "line 2" in str(warning.message)} == {__file__}
    assert capsys.readouterr() == ("", "")
    assert crawls[0].wait(90).counts["fetched"] == 2
    (row,) = finished(crawls[1]).redirects()
    assert (row.first_status, row.final_url) == (301, site.url + "new")


def test_schedules(yard, serve):
    crawl = finished(yard.start(serve(fan(1)).url, options=QUICK))
    added = [
        yard.add_schedule(serve({}).url, cron="0 3 29 2 *", name="leap", keep=2),
        yard.add_schedule(crawl=crawl, cron="0 3 29 2 *", timezone="Europe/Berlin"),
    ]
    assert yard.list_schedules()[-2:] == added
    yard.remove_schedule("leap")
    yard.remove_schedule(added[1].id)
    assert not [schedule for schedule in yard.list_schedules() if schedule in added]


def test_delete_refuses_a_running_crawl_everywhere(yard, cli, client, serve):
    first, second = (yard.start(serve(fan(500)).url, options=SLOW) for _ in range(2))
    with pytest.raises(CrawlRunningError):
        first.delete()
    assert "--force" in cli("delete", first.id, status=2).stderr
    refused = client.delete(f"/api/crawls/{first.id}")
    assert (refused.status_code, "force=true" in refused.json()["error"]) == (409, True)
    assert client.delete(f"/api/crawls/{first.id}?force=true").status_code == 204
    second.delete(force=True)
    assert not sql("SELECT id FROM crawls WHERE id IN (%s, %s)", first.id, second.id)


@pytest.mark.parametrize("asker", ["python", "rest", "dashboard"])
def test_rank_is_refreshed_before_sorting_by_it(client, serve, start, asker):
    crawl = CrawlHandle(start(serve(fan(500, page("/"))), delay=0.1).until_fetched(3).id)
    crawl.pause()
    assert not [each for each in crawl.pages() if each.rank]
    if asker == "python":
        assert crawl.list_pages(sort="-rank").items[0].rank > 0
    elif asker == "rest":
        assert client.get(f"/api/crawls/{crawl.id}/pages?sort=-rank").json()["items"][0]["rank"] > 0
    else:
        address = f"/crawls/{crawl.id}/pages?sort=-rank"
        wait_until(lambda: "data-poll" not in client.get(address).text.partition('id="tab"')[2])
        assert ">100<" in "".join(client.get(address).text.split())  # the link score of the first page
    crawl.cancel()


def test_a_password_in_a_url_becomes_auth_everywhere(yard, client, serve):
    for begin in (
        yard.start,
        lambda url: client.post("/api/crawls", json={"urls": [url]}),
        lambda url: client.post("/", data={"urls": url}),
        lambda url: client.post("/createMap", content=url),
    ):
        site = serve({"/": page()})
        begin(site.url.replace("//", "//me:open%40sesame@"))
        assert [each.url for each in finished(yard.find()).pages()] == [site.url]
        assert site.requests[-1].headers["Authorization"] == "Basic " + base64.b64encode(b"me:open@sesame").decode()


def test_waiting_survives_a_database_outage(cluster, yard, serve):
    crawl = yard.start(serve(fan(10)).url, options=CrawlOptions(delay=0.2))
    noticed = Event()
    with ThreadPoolExecutor() as pool:
        cluster.stop_postgres()
        try:
            waits = [
                pool.submit(crawl.wait, 90),
                pool.submit(progress.wait, crawl.id, 90, on_outage=lambda _: noticed.set()),
            ]
            assert noticed.wait(30)
            with pytest.raises(TimeoutError):
                crawl.wait(0.2)
        finally:
            cluster.start_postgres()
        assert [wait.result().counts["fetched"] for wait in waits] == [11, 11]


def test_a_pinned_seed_is_never_looked_up(yard, serve, monkeypatch, tmp_path):
    site, asked, look_up = serve({"*": page()}), [], socket.getaddrinfo

    def recording(host, *more, **named):
        if str(host).endswith(".test"):
            asked.append(host)
            raise socket.gaierror(socket.EAI_NONAME, "no such name")
        return look_up(host, *more, **named)

    monkeypatch.setattr(socket, "getaddrinfo", recording)
    monkeypatch.setenv("CRAWLYARD_ALLOW_PRIVATE", "1")
    settings.cache_clear()
    url, given = site.url.replace(site.host, "pinned.test"), {"resolve": [f"pinned.test:{site.host}"], "delay": 0}
    (path := tmp_path / "urls.txt").write_text(url)
    try:
        by_http = CrawlHandle(start_crawl(build_request(Seeds(typed_seeds([url])), given, None, REMOTE)))
        assert add_urls(by_http.id, Seeds(typed_seeds([url + "more"])), REMOTE) == 1
    finally:
        monkeypatch.delenv("CRAWLYARD_ALLOW_PRIVATE")
        settings.cache_clear()
    options = CrawlOptions(**given)
    for crawl in (by_http, yard.start(url, options=options), yard.start(seeds=path, options=options)):
        status = crawl.wait(90)
        assert (status.options["allow_private"], status.counts["fetched"] > 0) == (True, True)
    assert asked == []


def test_a_deleted_crawl_is_never_taken_for_an_empty_one(yard, serve, tmp_path):
    site, file = serve(fan(2)), tmp_path / "kept.csv"
    gone, kept = (finished(yard.start(site.url, options=QUICK)) for _ in range(2))
    gone.export(file, fields="url")
    assert kept.diff(gone.id).changes == []
    gone.delete()
    for call in (
        gone.pages,
        gone.rank,
        gone.duplicates,
        gone.cancel,
        lambda: kept.diff(gone),
        lambda: gone.export(file),
    ):
        with pytest.raises(NotFoundError):
            call()
    assert len(file.read_text().splitlines()) == 4


def test_arguments_that_would_be_ignored_are_refused(yard, serve, tmp_path):
    crawl = finished(yard.start(serve(fan(1)).url, options=QUICK))
    for call, said in (
        (lambda: crawl.export(tmp_path / "a.xml", only=PageFilter(status="4xx")), "cannot be filtered"),
        (lambda: crawl.set_options(bogus=1), "Unknown option 'bogus'"),
        (lambda: crawl.audit(only="bogus"), "Unknown check 'bogus'"),
        (lambda: crawl.audit().fails_on("bogus"), "Unknown severity"),
    ):
        with pytest.raises(UsageError, match=said):
            call()
