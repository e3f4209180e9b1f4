"""Makes the database of a format: `python -m tests.released.dump FORMAT path/to/that/release's/crawlyard`.

It writes the dump, and the rows that the release's own views gave.
"""

import contextlib
import json
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import psycopg

from crawlyard.api.embedded.binaries import postgres_folder
from tests.support.audit_site import PNG, good, prose
from tests.support.processes import clean_environment, run, wait_until
from tests.support.site import Reply, Site, page, redirect, robots

FOLDER = Path(__file__).parent
PORT = 18471  # a dump holds its sites' addresses, so they are fixed
RELATIONS = [
    "pages", "latest_pages", "all_links", "links", "site_map", "checked_urls", "audit", "duplicates", "redirects",
    "changes", "crawls", "crawl_stats", "domains", "current_pages", "items", "audit_links",
]  # fmt: skip
SECRET_KEY = "the key of the dump"
RULES = '[items.article]\nfields.heading = "h1"\n'


@contextlib.contextmanager
def sites():
    """A shop, and a members' area whose robots.txt redirects."""
    twin = good("twin", text=prose("twin", 30))
    shop = {
        "/": good("home", "/a", "/b", "/old", "/gone", "/private", text="Café", body='<img src="/logo.png">'),
        "/a": twin,
        "/b": twin,
        "/old": redirect("/a"),
        "/logo.png": PNG,
        "/robots.txt": robots("User-agent: *\nDisallow: /private"),
    }
    members = {
        "/": Reply(page("/1", "/hidden"), headers={"Set-Cookie": "visit=heather"}),
        "/1": page(),
        "/robots.txt": redirect("/rules"),
        "/rules": robots("User-agent: *\nDisallow: /hidden"),
    }
    with (
        contextlib.closing(Site(shop, host="127.77.0.1", port=PORT)) as first,
        contextlib.closing(Site(members, host="127.77.0.2", port=PORT)) as second,
    ):
        yield first, second


def rows_of(database_url):
    """The rows of each documented view and stable table."""
    with psycopg.connect(database_url, options="-c timezone=UTC") as db:
        return {
            name: [row for (row,) in db.execute(f"SELECT to_json(r) FROM crawlyard.{name} r")] for name in RELATIONS
        }


def _fill(crawlyard, folder, shop, members):
    quick = ["--delay", "0", "--backoff", "0.1"]
    crawlyard("crawl", shop.url, "--name", "shop", "--keep-bodies", "--check-assets", "--extract", "h=h1", *quick)
    shop.routes["/"] = shop.routes["/"].replace("All about home", "A new title")
    crawlyard("recrawl", "shop")
    crawlyard("diff", "shop")
    (folder / "old.csv").write_text(f"url,expected,owner\n{shop.url}old,/a,web\n{shop.url}gone,/b,shop\n")
    crawlyard("crawl", "--list", folder / "old.csv", "--name", "moved", *quick)

    # The first crawl is deleted, so the corpus keeps its own copy of the page that the second did not reach.
    (folder / "rules.toml").write_text(RULES)
    crawlyard("crawl", shop.url, "--name", "manual", "--main-text", "--rules", folder / "rules.toml", *quick)
    first = json.loads(crawlyard("status", "manual", "--json").stdout)["id"]
    crawlyard("recrawl", "manual", "--max-pages", "2")
    crawlyard("delete", first)

    # These secrets are stored as clear text, with the cookie that the site sets.
    crawlyard("crawl", members.url + "1", members.url, "--name", "clear", "--auth", "ann:tulip", *quick)
    crawlyard("schedule", "add", "clear", "--cron", "0 3 29 2 *")

    # It is paused in the middle of robots.txt's redirect, with its seed waiting for the rules.
    members.routes["/rules"] = Reply(status=500)
    secrets = ["--auth", "me:sesame", "--cookie", "id=7"]
    crawlyard("crawl", members.url, "--name", "members", "--delay", "0", "--backoff", "8", "--detach", *secrets)
    wait_until(lambda: json.loads(crawlyard("status", "members", "--json").stdout)["retries"])
    crawlyard("pause", "members")
    crawlyard("schedule", "add", "shop", "--cron", "0 3 29 2 *", "--keep", "3")


def _add_encrypted_secrets(crawlyard, members):
    members.routes["/rules"] = robots("")
    crawlyard("crawl", members.url, "--name", "encrypted", "--auth", "bob:orchid", "--delay", "0")
    crawlyard("schedule", "add", "encrypted", "--cron", "0 3 29 2 *")


def main(number, program):
    with tempfile.TemporaryDirectory() as folder, sites() as (shop, members):
        crawlyard = partial(run, command=[program], env=clean_environment(home=folder))
        url = json.loads(crawlyard("up", "--json").stdout)["database"]
        try:
            _fill(crawlyard, Path(folder), shop, members)
            crawlyard("down")
            with_key = partial(crawlyard, env=clean_environment(home=folder, secret_key=SECRET_KEY))
            _add_encrypted_secrets(with_key, members)
            with subprocess.Popen([program, "sql", "SELECT pg_sleep(5)"], env=clean_environment(home=folder)):
                wait_until(lambda: subprocess.run([postgres_folder(None) / "pg_isready", "-qd", url]).returncode == 0)
                flags = ["--schema=crawlyard", "--no-owner", "--no-privileges", "--rows-per-insert=100"]
                dump = run(*flags, url, command=[postgres_folder(None) / "pg_dump"]).stdout
                rows = rows_of(url)
        finally:
            crawlyard("down")
    # Only pg_dump's own comments and psql commands are removed, because a stored text may contain blank lines.
    statements = re.sub(r"\n*^--\n--.*\n--\n+|^\\(?:un)?restrict .*\n+", "\n", dump, flags=re.M)
    (FOLDER / f"format_{number}.sql").write_text(statements.strip() + "\n")
    (FOLDER / f"format_{number}.json").write_text(json.dumps(rows, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
