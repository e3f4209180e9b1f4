"""Flower shows the tasks, workers and queues that actually run."""

import ast
import json
import re
from datetime import UTC, datetime

import pytest
import requests
from playwright.sync_api import sync_playwright

from crawlyard.crawling.browser.chromium import chromium_on_path
from tests.support.parsers import write_parser
from tests.support.processes import CRAWLYARD, LocalProcess, free_port, is_listening, wait_until
from tests.support.site import Reply, fan, in_turn, page


@pytest.fixture(scope="module")
def flower(cluster, tmp_path_factory):
    port = free_port()
    command = [*CRAWLYARD, "flower", "--port", port, "--no-password"]
    log = tmp_path_factory.mktemp("flower") / "flower.log"
    process = LocalProcess("flower", command, log, cluster.env, lambda _: is_listening(port))
    process.ready()
    yield f"http://127.0.0.1:{port}"
    process.teardown()


@pytest.fixture
def tasks_of(flower, celery_setup):
    """Returns a function that waits until Flower has seen every URL of a crawl stored, then lists the crawl's tasks."""
    wait_until(lambda: len(requests.get(f"{flower}/api/workers").json()) >= 3)

    def ended_tasks(name):
        tasks = requests.get(f"{flower}/api/tasks").json().values()
        return [
            task
            for task in tasks
            if (task["args"] or "").startswith(f"{name}: ") and task["state"] in ("SUCCESS", "FAILURE")
        ]

    def wait(crawl, failures=0):
        def all_seen():
            tasks = ended_tasks(status.name)
            stored = sum(result(task)["urls"] for task in named(tasks, "store"))
            is_complete = len(named(tasks, "fetch")) >= len(named(tasks, "parse")) == len(named(tasks, "store"))
            return stored >= status.requests and is_complete and len(named(tasks, "give_up")) >= failures and tasks

        status = crawl.status
        return wait_until(all_seen)

    return wait


def named(tasks, name):
    return [task for task in tasks if task["name"] == f"crawlyard.{name}"]


def result(task):
    return ast.literal_eval(task["result"])


def test_at_the_default_delay_pages_pass_through_complete_chains_in_batches(tasks_of, serve, crawl):
    tasks = tasks_of(crawl(serve(fan(24)), name="whole chains", delay=0.25))
    by_id = {task["uuid"]: task for task in tasks}
    page_counts = []
    for store in named(tasks, "store"):
        parse = by_id[store["parent_id"]]
        fetch = by_id[parse["parent_id"]]
        assert (fetch["name"], parse["name"]) == ("crawlyard.fetch", "crawlyard.parse")
        assert result(fetch)["urls"] == result(store)["urls"]
        page_counts.append(result(store)["outcomes"].get("fetched", 0))
    assert sum(page_counts) == 26
    assert sum(count for count in page_counts if count >= 4) >= 20
    assert len(named(tasks, "fetch")) == len(page_counts)


def test_tasks_show_the_site_its_retries_and_its_failures_but_no_secrets(tasks_of, serve, crawl):
    site = serve(
        fan(3, page(text="a secret body")) | {"/1": Reply(status=500), "/2": in_turn(Reply(status=502), page())}
    )
    started = datetime.now(UTC).replace(microsecond=0)
    crawled = crawl(site, name="retried", max_retries=1, auth="user:sesame")
    tasks = tasks_of(crawled, failures=1)
    for task in tasks:
        assert re.fullmatch(rf"retried: \d URLs? on {site.host}", task["args"])
    assert {"200": 1, "500": 1, "502": 1} in [result(task)["outcomes"] for task in named(tasks, "fetch")]
    (retries,) = (result(task)["retries"] for task in named(tasks, "store") if "retries" in task["result"])
    for retry, path in zip(sorted(retries), "12", strict=True):
        what, _, due = retry.partition(", due ")
        assert what.startswith(f"{site.url}{path}: http_error (50")
        assert started <= datetime.fromisoformat(due.replace(" UTC", "Z")) <= datetime.now(UTC)
    (failure,) = (task for task in tasks if task["state"] == "FAILURE")
    assert f"{site.url}1: http_error (status 500)" in failure["exception"]
    assert crawled.outcomes == {"/": 200, "/0": 200, "/1": "http_error", "/2": 200}
    assert "secret body" not in json.dumps(tasks)
    assert "sesame" not in json.dumps(tasks)


def test_the_task_list_shows_the_time_and_the_worker_without_scrolling_newest_first(flower, tasks_of, serve, crawl):
    for name in ("older", "newer"):
        site = serve(fan(2) | {"/1": Reply(status=500)})
        tasks = tasks_of(crawl(site, name=name, max_retries=0), failures=1)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium_on_path()).new_page()
        tab.goto(f"{flower}/tasks")
        tab.get_by_text("crawlyard.give_up").first.wait_for()
        headings = tab.locator(".dataTables_scrollHead th").all()
        rows = [row.locator("td").all_text_contents() for row in tab.locator("#tasks-table tbody tr").all()]
        cells = dict(
            zip((each.get_attribute("data-column") for each in headings), zip(*rows, strict=True), strict=True)
        )
        right_edges = {
            each.get_attribute("data-column"): each.evaluate("th => th.getBoundingClientRect().right")
            for each in headings
        }
        assert max(right_edges[name] for name in ("received", "worker", "args")) < tab.viewport_size["width"]
    times = list(map(datetime.fromisoformat, cells["received"]))
    assert times == sorted(times, reverse=True)
    assert [text.partition(":")[0] for text in cells["args"]][: len(tasks) + 1] == ["newer"] * len(tasks) + ["older"]
    assert set(cells["worker"][: len(tasks)]) == {task["worker"] for task in tasks}


def test_an_exception_in_the_users_parser_is_a_failed_task(tasks_of, serve, crawl, tmp_path):
    site, parser = serve({"/": page()}), write_parser(tmp_path, "def product(response):\n    raise KeyError('price')")
    tasks = tasks_of(crawl(site, name="parsed", parser=parser), failures=1)
    (failure,) = (task for task in tasks if task["state"] == "FAILURE")
    assert f"{site.url}: parser_error (the parser raised KeyError: 'price' (shop.py, line 2))" in failure["exception"]


def test_a_slow_url_delays_no_other_and_creates_no_empty_tasks(tasks_of, serve, start):
    site = serve(fan(3) | {"/0": page("/behind"), "/behind": page()})
    site.routes["/1"] = lambda _: wait_until(lambda: running.status.counts["fetched"] == 4) and page()
    running = start(site, name="slow one")
    assert set(running.wait().check_books().outcomes.values()) == {200}
    assert site.paths.count("/1") == 1
    fetches = sorted(named(tasks_of(running), "fetch"), key=lambda task: task["succeeded"])
    assert [result(task)["outcomes"] for task in fetches] == [
        {"404": 1},
        {"200": 1},
        {"200": 2},
        {"200": 1},
        {"200": 1},
    ]


def test_a_crawl_that_waits_for_a_retry_makes_no_tasks(tasks_of, serve, start, crawl):
    waiting = start(serve({"/": Reply(status=500)}), name="waiting", backoff=600).until(lambda status: status.retries)
    tasks_of(crawl(serve(fan(4)), name="meanwhile", delay=0.25))
    assert len(tasks_of(waiting)) == 6


def test_flower_shows_the_queues_and_refuses_other_sites(flower, celery_setup):
    def queues():
        return {queue["name"] for queue in requests.get(f"{flower}/api/queues/length").json()["active_queues"]}

    wait_until(lambda: {"fetch", "parse", "store"} <= queues())
    for foreign in ({"Origin": "http://other.test"}, {"Host": "rebound.test"}):
        assert requests.get(f"{flower}/api/tasks", headers=foreign).status_code == 403
