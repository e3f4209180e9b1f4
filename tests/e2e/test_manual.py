"""The commands of the README, the tutorial and the guides print what those pages show."""

import os
import re
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
import requests

from crawlyard.services.pruning.crawls import delete_crawl
from tests.support.crawls import sql
from tests.support.manual import Command, File, Reader, matches, steps_of
from tests.support.processes import CRAWLYARD, LocalProcess, clean_environment, free_port

ROOT = Path(__file__).parents[2]
# The dashboard's examples need a running dashboard, which its own tests start.
PAGES = [
    pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * (page.stem == "javascript"))
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if "```console" in page.read_text() and page.stem != "dashboard"
]


def delete_crawls_named_in(markdown):
    """Deletes the crawls with the page's names, because crawls that share a name are compared with each other."""
    names = ["demo", *re.findall(r'(?:--name |\bname ?= ?")([\w-]+)', markdown)]
    ids = [crawl["id"] for crawl in sql("SELECT id FROM crawls WHERE name = ANY(%s)", names)]
    for crawl_id in ids:
        delete_crawl(crawl_id)


@pytest.mark.parametrize("page", PAGES)
def test_a_page_shows_the_real_output_of_its_commands(page, cli, request):
    if page.stem == "javascript":
        request.getfixturevalue("renderer")
    markdown = page.read_text()
    steps = steps_of(markdown)
    assert any(isinstance(step, Command) and step.shown for step in steps)
    delete_crawls_named_in(markdown)
    (ids,) = sql("SELECT coalesce(pg_sequence_last_value(pg_get_serial_sequence('crawls', 'id')), 0) AS used")
    # One connection keeps the pages in the order that the default delay gives them.
    without_delay = {"CRAWLYARD_CRAWL_DELAY": "0", "CRAWLYARD_CRAWL_CONNECTIONS": "1"}
    with mock.patch.dict(os.environ, without_delay), closing(Reader(ids["used"])) as reader:
        for step in steps:
            reader.take(step)
    delete_crawls_named_in(markdown)


@pytest.mark.parametrize(
    ("shown", "real", "expected"),
    [
        ("Crawl 1 finished in 8.1 s: 31 fetched", "Crawl 41 finished in 0.2 s: 31 fetched", True),
        ("Crawl 1 finished in 8.1 s: 31 fetched", "Crawl 41 finished in 0.2 s: 30 fetched", False),
        ("Crawl 1 finished", "Crawl 42 finished", False),
        ("2 errors", "3 errors", False),
        ("Health: ok", "Health: failed", False),
        ("started at 2026-03-02 03:00 UTC", "started at 2027-11-30 14:59 UTC", True),
        ("a\n...\nd", "a\nb\nc\nd", True),
        ("a\n...\nd", "a\nb\nc", False),
        ("a\nb", "b\na", False),
        ("a", "a\nb", False),
        ("", "a warning", False),
        ('{"url":"/a",...}', '{"url":"/a","text":"words"}', True),
        ('{"url":"/a",...}', '{"url":"/b","text":"words"}', False),
        ("a\nb", "a\n12 fetched, 19 queued; 4.0 pages/s\nb", True),
    ],
)
def test_only_what_varies_between_runs_may_differ(shown, real, expected):
    assert matches(shown, real, earlier_crawls=40) == expected


def test_a_page_is_read_as_files_and_commands():
    markdown = (
        "Save this list as\n`a.txt`:\n\n```text\none\n\ntwo\n```\n\nThis is not run:\n\n```sh\nfalse\n```\n\n"
        "```console\n$ grep three \\\n  a.txt\n$ echo $?\n1\n$ head -n 1 a.txt\none\n```\n"
    )
    assert steps_of(markdown) == [
        File("a.txt", "one\n\ntwo\n"),
        Command("grep three   a.txt", "", status=1),
        Command("head -n 1 a.txt", "one\n"),
    ]


@pytest.mark.parametrize("step", [Command("echo real", "shown\n"), Command("false", "")])
def test_a_wrong_output_or_exit_status_fails_the_page(step):
    with closing(Reader(0)) as reader, pytest.raises(AssertionError):
        reader.take(step)


def test_the_sample_site_is_served_until_it_is_stopped(cli, tmp_path):
    port = free_port()
    command = [*CRAWLYARD, "demo", "--serve", "--port", port, "--variant", "changed"]
    env = clean_environment(home=tmp_path / "home")
    site = LocalProcess("site", command, tmp_path / "site.log", env, is_ready=lambda site: "Ctrl-C" in site.logs())
    try:
        site.ready()
        assert site.logs() == f"Serving a sample site at http://127.0.0.1:{port}/\nPress Ctrl-C to stop it.\n"
        assert "Fennel" in requests.get(f"http://127.0.0.1:{port}/herbs/").text
        assert "choose another --port" in cli("demo", "--serve", "--port", port, status=1).stderr
        assert "starts no crawl" in cli("demo", "--serve", "--json", status=2).stderr
    finally:
        site.kill("SIGTERM")
    assert (site.process.returncode, (tmp_path / "home").exists()) == (130, False)
