"""The embedded stack, which runs when no external servers are configured."""

import json
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import psycopg
import pytest
import requests

from tests.support.documents import run_documented
from tests.support.processes import CRAWLYARD, clean_environment, processes_of, run, wait_until
from tests.support.site import fan, page

ROOT = Path(__file__).parents[2]


def test_demo_keeps_its_data_and_leaves_no_process_running(embedded):
    assert json.loads(run("demo", "--json", env=embedded).stdout)["counts"] == {
        "queued": 0,
        "fetched": 31,
        "failed": 0,
        "skipped": 1,
    }
    assert not processes_of(embedded["CRAWLYARD_HOME"])
    assert json.loads(
        run("sql", "SELECT count(*), current_setting('fsync') FROM pages", "--json", env=embedded).stdout
    ) == [{"count": 32, "current_setting": "on"}]
    log = Path(embedded["CRAWLYARD_HOME"], "logs", "crawlyard.log").read_text()
    assert "worker ready" in {json.loads(line)["event"] for line in log.splitlines()}


@pytest.mark.slow
def test_two_concurrent_first_commands_share_one_stack_in_a_long_path(tmp_path, serve):
    home = tmp_path / ("long " * 30) / "hömé"
    sites = [serve(fan(3)) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda site: run("crawl", site.url, "--json", env=clean_environment(home=home)), sites))
    assert sorted(
        (status["id"], status["counts"]["fetched"]) for status in (json.loads(each.stdout) for each in results)
    ) == [(1, 4), (2, 4)]
    wait_until(lambda: not processes_of(home))


def test_a_crawl_resumes_after_everything_is_killed(embedded, serve):
    site = serve(fan(40))
    with subprocess.Popen([*CRAWLYARD, "crawl", site.url, "--delay", "0.1", "--name", "killed"], env=embedded):
        wait_until(lambda: len(site.requests) > 10)
        for process in processes_of(embedded["CRAWLYARD_HOME"]):
            if process.is_running():
                process.kill()
    assert "crawlyard resume 1" in run("status", env=embedded).stdout
    assert json.loads(run("resume", "killed", "--json", env=embedded).stdout)["counts"]["fetched"] == 41


def test_up_prints_addresses_that_work_and_opens_no_other_port(embedded, serve):
    taken = serve({}, host="127.0.0.1").origin.rpartition(":")[2]
    addresses = json.loads(
        run("up", "--json", "--port", taken, "--flower-port", taken, "--workers", "2", env=embedded).stdout
    )
    with psycopg.connect(addresses["database"], autocommit=True) as db:
        wait_until(lambda: db.execute("SELECT count(*) FROM workers WHERE queue = 'fetch'").fetchone() == (2,))
    for name in ("flower", "dashboard"):
        assert requests.get(addresses[name], auth=("crawlyard", addresses["password"])).status_code == 200
    home = Path(embedded["CRAWLYARD_HOME"])
    ports = {
        f"http://{c.laddr.ip}:{c.laddr.port}/"
        for p in processes_of(home)
        for c in p.net_connections()
        if c.status == psutil.CONN_LISTEN
    }
    assert ports == {addresses["flower"], addresses["dashboard"]}
    assert {stat.S_IMODE((home / name).stat().st_mode) for name in ("run", "postgres")} == {0o700}
    assert "FIX" not in run("doctor", env=embedded).stdout


def test_a_crawl_waits_while_the_disk_is_nearly_full(embedded, serve):
    site = serve(fan(1))
    run("crawl", site.url, "--detach", env=embedded | {"CRAWLYARD_MIN_FREE_MB": str(10**9)})
    wait_until(lambda: "is full" in run("status", env=embedded).stdout)
    assert not site.requests
    run("down", env=embedded)
    assert "2 fetched" in run("resume", "1", env=embedded).stderr


def test_an_external_database_without_redis_uses_embedded_workers(cluster, embedded, serve):
    env = embedded | {"CRAWLYARD_DATABASE_URL": cluster.new_database("alone")}
    assert "Run `crawlyard migrate`" in run("list", env=env, status=1).stderr
    assert "2 fetched" in run("crawl", serve(fan(1)).url, env=env).stderr
    assert not Path(embedded["CRAWLYARD_HOME"], "postgres", "data").exists()


def test_the_wheel_works_beside_the_users_own_modules(embedded, serve, tmp_path):
    source, site_packages = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "data", "*.egg-info"))
    flags = ["--no-deps", "--no-index", "--no-build-isolation", "--target", site_packages]
    run("install", *flags, source, command=[sys.executable, "-m", "pip"])
    assert {path.name.partition("-")[0] for path in site_packages.iterdir()} == {"crawlyard", "bin"}
    for name in ("tasks", "models", "cli", "web"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    options = {
        "env": embedded | {"PYTHONPATH": str(site_packages)},
        "cwd": tmp_path,
        "command": [site_packages / "bin" / "crawlyard"],
    }
    run("crawl", serve({"/": page()}).url, **options)
    assert "Site audit" in run("audit", "--format", "html", **options).stdout
    assert {path.name for path in (site_packages / "crawlyard" / "dashboard" / "static").iterdir()} == set(
        os.listdir(ROOT / "dashboard" / "static")
    )


def test_a_usage_error_creates_no_home_folder_and_no_process(tmp_path, serve):
    home = tmp_path / "unused"
    run("crawl", serve({}).url.replace("http", "ftp"), env=clean_environment(home=home), status=2)
    assert not home.exists()
    assert not processes_of(home)


def test_a_running_stack_refuses_different_settings_and_its_password_protects_flower(embedded):
    def up(status=0, **settings):
        env = embedded | {f"CRAWLYARD_{name.upper()}": value for name, value in settings.items()}
        return run("up", "--json", "--port", "0", "--flower-port", "0", env=env, status=status)

    addresses = json.loads(up(password="bär").stdout)
    for settings in ({}, {"password": "other"}):
        assert "a different CRAWLYARD_PASSWORD. Run `crawlyard down`" in up(1, **settings).stderr
    assert "CRAWLYARD_PARSE_SECONDS" in up(1, password="bär", parse_seconds="3").stderr
    assert "CRAWLYARD_PARSE_SECONDS" in run("demo", env=embedded | {"CRAWLYARD_PARSE_SECONDS": "3"}, status=1).stderr
    run("doctor", env=embedded)
    logins = (None, ("crawlyard", "bar"), ("crawlyard", "bär".encode()))
    for url in (addresses["dashboard"], *(addresses["flower"] + path for path in ("", "metrics", "api/tasks"))):
        assert [requests.get(url, auth=login).status_code for login in logins] == [401, 401, 200], url
    assert requests.get(addresses["flower"] + "healthcheck").text == "OK"


def test_a_running_stack_of_another_version_is_refused_and_can_still_be_stopped(embedded, serve):
    site = serve({"/": page()})
    with psycopg.connect(run("up", "--database-only", env=embedded).stdout.strip(), autocommit=True) as db:
        db.execute("UPDATE alembic_version SET version_num = '0001'")
        assert "an older version of crawlyard. Run `crawlyard down`" in run("list", env=embedded, status=1).stderr
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    for command in (["list"], ["migrate"], ["crawl", site.url]):
        assert "Upgrade crawlyard" in run(*command, env=embedded, status=1).stderr
    said = run("status", env=embedded | {"PYTHONPROFILEIMPORTTIME": "1"}, status=1).stderr
    assert "Upgrade crawlyard" in said
    assert not {line.rpartition("|")[2].strip() for line in said.splitlines()} & {"pydantic", "celery", "sqlalchemy"}
    assert not site.requests
    assert "has stopped" in run("down", env=embedded).stderr
    assert "Upgrade crawlyard" in run("status", env=embedded, status=1).stderr


def test_the_documented_commands_create_a_read_only_role(embedded, tmp_path):
    assert "(1 row)" in run_documented("database.md", "A reader on the embedded stack", embedded, tmp_path).stdout
    as_analyst = {"CRAWLYARD_DATABASE_URL": run("up", "--database-only", env=embedded).stdout.strip() + "&user=analyst"}
    assert "analyst" in run("sql", "SELECT current_user", env=embedded | as_analyst).stdout
    run("revoke-read", "analyst", env=embedded)
    assert "has no access" in run("list", env=embedded | as_analyst, status=1).stderr


def test_search_ignores_case_and_punctuation_in_a_database_that_knows_only_ascii(cluster, embedded, serve):
    database = cluster.new_database("ascii_ctype", "TEMPLATE template0 LC_CTYPE 'C'")
    env = embedded | {"CRAWLYARD_DATABASE_URL": database}
    site = serve({"/": page(text="L’ÉCOLE—Паром ran “late”.")})
    run("crawl", site.url, "--name", "ferry", env=env)
    assert site.url in run("search", "école ПАРОМ late", env=env).stdout
