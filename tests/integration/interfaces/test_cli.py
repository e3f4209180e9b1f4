"""The command's arguments and usage errors."""

import json
import os
import pty
import subprocess
import sys

import pytest

from tests.support.commands import invoke
from tests.support.crawls import sql
from tests.support.processes import CRAWLYARD, clean_environment, free_port, run
from tests.support.site import Reply, fan, page, robots

SEED = "http://127.0.0.1:9/"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["crawl"], "Give a start URL"),
        (["crawl", SEED, "3"], "--depth 3"),
        (["crawl", "ftp://127.0.0.1/"], "http://"),
        (["crawl", "seeds.txt"], "--seeds"),
        (["crawl", SEED, "--seeds", "missing.txt"], "Cannot read missing.txt"),
        (["crawl", SEED, "--include", "("], "not a regular expression"),
        (["crawl", SEED, "--delay", "nan"], "--delay 'nan'"),
        (["crawl", SEED, "--depth", "-1"], "--depth '-1'"),
        (["crawl", SEED, "--header", "X: a\r\nY: b"], "one line"),
        (["crawl", SEED, "--extract", "a=div["], "not a CSS selector"),
        (["crawl", SEED, "--output", "no/such/folder.jsonl"], "does not exist"),
        (["crawl", SEED, "--output", "pages.xls"], ".csv"),
        (["export", "--format", "edges", "--output", "links.xml"], "Links cannot be exported as sitemap"),
        (["audit", "--output", "audit.pdf"], 'Unknown file extension ".pdf"'),
        (["crawl", SEED, "--name", "12"], "Add a letter"),
        (["crawl", SEED, "--dept", "1"], "--depth"),
        (["statsu"], "Did you mean"),
        (["sql", "DELETE FROM urls"], "read-only"),
        (["sql", "COMMIT; SET default_transaction_read_only = off; DELETE FROM urls"], "a single query"),
        (["sql", "SELECT nope FROM pages"], "nope"),
        (["schedule", "add", SEED, "--cron", "61 * * * *"], "not a valid cron schedule"),
        (["schedule", "add", SEED, "--cron", "@daily", "--timezone", "Mars"], "Unknown time zone"),
        (["worker", "--queues", "fetc"], "Choose from"),
        (["dashboard", "--host", "0.0.0.0", "--no-password"], "a password is required"),
        (["flower", "--host", "0.0.0.0", "--no-password"], "a password is required"),
    ],
)
def test_wrong_usage_gets_one_line_and_enqueues_nothing(cli, arguments, said):
    before = sql("SELECT count(*) FROM crawls")
    (line,) = cli(*arguments, status=2).stderr.splitlines()
    assert said in line
    assert sql("SELECT count(*) FROM crawls") == before


@pytest.mark.parametrize(("name", "scheme"), [("DATABASE", "postgresql"), ("REDIS", "redis")])
def test_an_unavailable_server_is_named_without_its_password(cluster, name, scheme):
    env = {f"CRAWLYARD_{name}_URL": f"{scheme}://me:sesame@127.0.0.1:{free_port()}/0"}
    (line,) = invoke("crawl", SEED, env=env, status=1).stderr.splitlines()
    assert f"CRAWLYARD_{name}_URL" in line
    assert "sesame" not in line
    assert f"CRAWLYARD_{name}_URL" in invoke("doctor", env=env, status=1).stdout


def test_a_seed_that_cannot_be_fetched_says_why(cli, serve):
    site = serve({"/robots.txt": robots("User-agent: *\nDisallow: /")})
    assert "--ignore-robots" in cli("crawl", site.url, status=1).stderr.splitlines()[-1]


def test_the_summary_gives_the_specific_cause_of_a_failure(cli, client, serve):
    site = serve({"/": page("/broken"), "/broken": Reply(status=500)})
    cause = "the server returned 500 on all 4 attempts"
    assert cause in cli("crawl", site.url, "--name", "flaky", "--delay", "0", "--backoff", "0").stderr
    assert cause in client.get("/crawls/flaky").text.lower()


def test_seeds_come_from_arguments_flags_and_standard_input(cli, serve):
    site = serve({"*": page()})
    bare = site.url.removeprefix("http://")
    done = cli(
        "crawl",
        bare + "a",
        "--url",
        f"{site.url}b,c,{site.url}d",
        "--seeds",
        "-",
        "--delay",
        "0",
        input=f"{site.url}e\nnot a url\n",
    )
    assert sorted(site.paths) == ["/a", "/b,c", "/d", "/e", "/robots.txt"]
    assert "line 2" in done.stderr


def test_the_environment_gives_defaults_that_flags_override(cli, serve):
    env = {
        "CRAWLYARD_CRAWL_DELAY": "0",
        "CRAWLYARD_CRAWL_DEPTH": "5",
        "CRAWLYARD_CRAWL_USER_AGENT": "My Bot, 1",
    }
    env["CRAWLYARD_CRAWL_IGNORE_ROBOTS"] = "1"
    options = json.loads(cli("crawl", serve(fan(1)).url, "--depth", "1", "--json", env=env).stdout)["options"]
    assert [options[name] for name in ("delay", "depth", "user_agent", "ignore_robots")] == [0, 1, ["My Bot, 1"], True]


def test_a_terminal_gets_live_progress_that_names_the_delay(cluster, celery_setup, serve):
    ours, theirs = pty.openpty()
    subprocess.Popen([*CRAWLYARD, "crawl", serve(fan(10)).url], env=cluster.env | {"TERM": "xterm"}, stderr=theirs)
    shown = b""
    while b"Next steps:" not in shown:
        shown += os.read(ours, 65536)
    assert b"limited by --delay 0.25" in shown
    assert b"s left" in shown


def test_detach_says_when_no_worker_is_listening(celery_setup, cli):
    celery_setup.worker.kill("SIGTERM")
    assert "no worker is listening" in cli("crawl", SEED, "--detach").stderr
    assert "Run `crawlyard worker --queues parse`" in cli("doctor", status=1).stdout


def test_list_and_stats(cli, serve, crawl):
    result = crawl(serve(fan(4)), name="counted")
    assert json.loads(cli("list", "--json").stdout)[0]["name"] == "counted"
    assert sum(period["fetched"] for period in json.loads(cli("stats", result.id, "--json").stdout)) == 5
    assert "counted" in cli("list").stdout


def test_help_loads_no_heavy_library(tmp_path):
    loaded = run("--help", env=clean_environment(home=tmp_path) | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "click" in loaded
    assert not [name for name in ("celery", "psycopg", "pydantic", "requests") if name in loaded]


def test_status_loads_none_of_the_slow_libraries(cluster, serve, crawl):
    crawl(serve(fan(1)))
    said = run("status", env=cluster.env | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "psycopg" in loaded
    assert not loaded & {"pydantic", "celery", "requests", "numpy", "sqlalchemy"}


def test_workers_start_without_the_libraries_of_the_reports():
    script = "import sys, crawlyard.api.embedded.supervisor, crawlyard.tasks.worker.pool; print(*sys.modules)"
    loaded = run("-P", "-c", script, command=[sys.executable]).stdout.split()
    assert "celery" in loaded
    assert not set(loaded) & {"numpy", "openpyxl", "sqlmodel"}
