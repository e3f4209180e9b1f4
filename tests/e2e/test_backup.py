"""The commands in docs/backup.md restore every view, and a paused crawl continues with its credentials."""

import json
import threading
from functools import partial
from pathlib import Path

import psycopg
from psycopg import sql

from crawlyard.models.privileges import DOCUMENTED
from tests.support.documents import run_documented
from tests.support.processes import processes_of, run, wait_until
from tests.support.site import basic_login, fan, page

run_from_guide = partial(run_documented, "backup.md")


def documented_rows(database_url):
    query = sql.SQL("SELECT r::text FROM crawlyard.{} r ORDER BY 1")
    with psycopg.connect(database_url) as db:
        return {name: db.execute(query.format(sql.Identifier(name))).fetchall() for name in DOCUMENTED}


def fill(env, serve):
    """Makes two finished crawls and a paused one that has a password, stops the stack, and returns the paused site."""
    shop = serve({"/": page("/a", "/b", "/gone"), "/a": page(text="twin " * 60), "/b": page(text="twin " * 60)})
    run("crawl", shop.url, "--name", "shop", "--keep-bodies", "--delay", "0", "--detach", env=env)
    run("status", "shop", "--wait", env=env)
    shop.routes["/"] = page("/a", "/b", title="Changed")
    run("recrawl", "shop", env=env)
    run("diff", "shop", env=env)
    is_paused = threading.Event()
    members = serve(fan(20, lambda _: is_paused.wait(60) and page()))
    flags = ["--name", "members", "--auth", "ann:tulip", "--delay", "0.1", "--connections", "1", "--detach"]
    run("crawl", members.url, *flags, env=env)
    wait_until(lambda: "/0" in members.paths)
    run("pause", "members", env=env)
    is_paused.set()
    run("down", env=env)
    return members


def check_restored(env, database_url, before, members):
    assert all(before[name] for name in ("pages", "links", "audit", "changes", "current_pages", "kept_responses"))
    assert documented_rows(database_url) == before
    requests_before = len(members.requests)
    status = json.loads(run("resume", "members", "--json", env=env).stdout)
    assert (status["state"], status["counts"]["fetched"]) == ("finished", 21)
    assert {basic_login(request) for request in members.requests[requests_before:]} == {"ann:tulip"}
    assert json.loads(run("recrawl", "shop", "--json", env=env).stdout)["id"] == 4


def test_the_embedded_stack_is_restored_into_a_new_home(embedded, serve, tmp_path):
    members = fill(embedded, serve)
    password = json.loads(run("up", "--json", "--port", "0", "--flower-port", "0", env=embedded).stdout)["password"]
    run("down", env=embedded)
    run_from_guide("Back up the embedded stack", embedded, tmp_path)
    assert not [each for each in processes_of(embedded["CRAWLYARD_HOME"]) if "redis" in each.name()]
    database_url = run("up", "--database-only", env=embedded).stdout.strip()
    before = documented_rows(database_url)
    run_from_guide("Restore the embedded stack", embedded, tmp_path, status=1)  # The home exists.
    assert documented_rows(database_url) == before

    run("down", env=embedded)
    home = Path(embedded["CRAWLYARD_HOME"])
    home.rename(tmp_path / "old home")
    run_from_guide("Restore the embedded stack", embedded, tmp_path)
    assert (home / "password").read_text().strip() == password
    database_url = json.loads(run("up", "--database-only", "--json", env=embedded).stdout)["database"]
    check_restored(embedded, database_url, before, members)


def test_an_external_database_is_restored_into_one_with_another_owner(cluster, embedded, serve, tmp_path):
    old = embedded | {"CRAWLYARD_DATABASE_URL": cluster.new_database("backed_up"), "CRAWLYARD_SECRET_KEY": "a $key"}
    members = fill(old, serve)
    with psycopg.connect(old["CRAWLYARD_DATABASE_URL"]) as db:
        db.execute("CREATE ROLE new_owner LOGIN; CREATE ROLE backup_reader")
    run("grant-read", "backup_reader", env=old)
    assert "CRAWLYARD_DATABASE_URL is set" in run("up", "--database-only", env=old, status=2).stderr
    run_from_guide("Back up your own server", old, tmp_path)

    database_url = cluster.new_database("restored", "OWNER new_owner").replace("//crawlyard@", "//new_owner@")
    new = embedded | {"CRAWLYARD_DATABASE_URL": database_url}
    run_from_guide("Restore your own server", new, tmp_path)
    new["CRAWLYARD_SECRET_KEY"] = (tmp_path / "backup" / "secret_key").read_text().strip()
    check_restored(new, database_url, documented_rows(old["CRAWLYARD_DATABASE_URL"]), members)
    run("grant-read", "backup_reader", env=new)
