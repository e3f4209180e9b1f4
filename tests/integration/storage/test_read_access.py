"""A role from `grant-read` can read the crawls, cannot read secrets or write, and keeps its access after migrations."""

import itertools
import json
import re
import shutil
import threading
from functools import partial
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest
from psycopg.sql import SQL, Identifier

from crawlyard import api
from crawlyard.cli.output import watch
from crawlyard.models import privileges, schema
from crawlyard.models.privileges import COLUMNS, DOCUMENTED, INTERNAL, SECRET, UNNEEDED
from tests.support.commands import environment, invoke
from tests.support.crawls import execute, sql
from tests.support.site import Reply, fan, page, redirect

_numbers = itertools.count()

_READABLE_COLUMNS = """SELECT table_name::text, string_agg(quote_ident(column_name), ', ') FROM information_schema.columns
                       WHERE table_schema = 'crawlyard' GROUP BY 1"""


class Role:
    """A new Postgres role. It is given no Redis and no secret key."""

    def __init__(self, database_url, name=None, options=""):
        self.name = name or f"analyst_{next(_numbers)}"
        with psycopg.connect(database_url) as db:
            db.execute(SQL("CREATE ROLE {} LOGIN {}").format(Identifier(self.name), SQL(options)))
        self.url = database_url.replace("//crawlyard@", f"//{quote(self.name, safe='')}@")
        self.env = {"CRAWLYARD_DATABASE_URL": self.url, "CRAWLYARD_REDIS_URL": "", "CRAWLYARD_SECRET_KEY": ""}
        self.cli = partial(invoke, env=self.env)

    def query(self, statement):
        with psycopg.connect(self.url, options="-c search_path=crawlyard") as db:
            return db.execute(statement).fetchall()

    def may(self, statement):
        try:
            self.query(statement)
        except psycopg.errors.InsufficientPrivilege:
            return False
        return True


@pytest.fixture
def reader(cluster, cli):
    role = Role(cluster.database_url)
    cli("grant-read", role.name, "--force")  # Other tests leave crawls with sign-in links.
    yield role
    cli("revoke-read", role.name)


@pytest.fixture
def empty(cluster):
    """The settings for a new database that has no workers."""
    env = {"CRAWLYARD_DATABASE_URL": cluster.new_database(f"shared_{next(_numbers)}")}
    invoke("migrate", env=env)
    return env


@pytest.fixture
def shop(serve, cli, tmp_path):
    """Crawls a site twice, stores every analysis, and returns the name of the crawls."""
    name, twin = f"shared-{next(_numbers)}", page(title="Ferry", text="<h1>Ferry</h1>" + "harbor ferry " * 40)
    home = Reply(page("/a", "/b", "/old", "/gone"), headers={"X-Auth-Token": "aster", "X-Cache": "HIT"})
    site = serve({"/": home, "/a": twin, "/b": twin, "/old": redirect("/a")})
    (tmp_path / "rules.toml").write_text('[items.article]\nfields.heading = "h1"\n')
    cli("crawl", site.url, "--name", name, "--delay", "0", "--keep-bodies", "--main-text", "--rules", "rules.toml")
    home.body = page("/a", "/b", "/old", "/lost", title="Changed")
    for command in (["recrawl", name], ["diff", name], ["search", "ferry", "--crawl", name]):
        cli(*command)
    return name


def test_every_table_and_view_is_classified_exactly_once(cluster):
    query = """SELECT relname FROM pg_class c WHERE relnamespace = 'crawlyard'::regnamespace AND relkind NOT IN ('i', 'I')
               AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND relkind = 'S' AND deptype IN ('a', 'i'))"""
    classified = sorted([*DOCUMENTED, *INTERNAL, *COLUMNS, *SECRET, *UNNEEDED])
    assert sorted(row["relname"] for row in sql(query)) == classified, "Update the lists in models/privileges.py."
    document = (Path(__file__).parents[3] / "docs" / "database.md").read_text()
    views = re.findall(r"^\| `(\w+)`", document.split("## Views\n")[1].split("###")[0], re.M)
    assert {*views, "crawls", "crawl_stats", "domains"} == DOCUMENTED


def test_read_commands_give_a_reader_what_they_give_the_owner(cli, reader, shop):
    reports = ["status", "stats", "pages", "rank", "sitemap", "duplicates", "diff", "audit", "items", "updates"]
    for command in (
        *([name, shop] for name in reports),
        *(["export", shop, *flags] for flags in ([], ["--links"], ["--format", "csv", "--text"])),
        ["list", "--limit", "2"],
        ["audit", shop, "--links", "--format", "csv"],
        ["search", "ferry", "--crawl", shop],
        ["sql", f"SELECT url, title FROM current_pages WHERE name = '{shop}' ORDER BY 1"],
    ):
        assert reader.cli(*command).stdout == cli(*command).stdout != "", command
    for output in ("pages.warc", "pages.xlsx", "sitemap.xml"):
        reader.cli("export", shop, "--output", output)
    for output in ("audit.html", "audit.xlsx"):
        reader.cli("audit", shop, "--output", output)
    old, new = (row["id"] for row in sql("SELECT id FROM crawls WHERE name = %s ORDER BY id", shop))
    assert reader.query(f"SELECT * FROM changes WHERE old_crawl_id = {old} AND new_crawl_id = {new}")
    for name in DOCUMENTED - {"changes"}:
        reader.query(f"SELECT * FROM {name} LIMIT 50")
    headers = dict(reader.query(f"SELECT headers FROM kept_responses WHERE crawl_id = {new} ORDER BY page_id")[0][0])
    assert ("X-Cache" in headers, "X-Auth-Token" in headers) == (True, False)


def test_a_reader_can_look_up_a_url(cli, reader, shop):
    for command in ("show", "why", "links"):
        assert reader.cli(command, shop, "/a?utm_source=mail").stdout == cli(command, shop, "/a").stdout
    with environment(reader.env), api.open_crawlyard() as yard:
        assert "<h1>Ferry</h1>" in yard.find(shop).html("/a")


def test_a_reader_can_follow_a_running_crawl(serve, start, reader, monkeypatch):
    may_finish = threading.Event()
    running = start(serve(fan(30, lambda _: may_finish.wait(60) and page())), delay=0.05).until_fetched(1)
    status = json.loads(reader.cli("status", running.id, "--json").stdout)
    assert status["state"] == "running"
    assert "redis" not in [bottleneck["kind"] for bottleneck in status["holdups"]]
    reader.cli("pages", running.id)
    assert reader.may("SELECT xmax FROM crawl_domains")  # This finds the holder of a lock.
    watch_crawl = watch.watch
    monkeypatch.setattr(watch, "watch", lambda crawl_id: may_finish.set() or watch_crawl(crawl_id))
    assert "finished" in reader.cli("status", running.id, "--wait").stdout


def test_a_command_that_must_write_says_so_in_one_line(serve, cli, reader, shop):
    site = serve({})
    changes = ("pause", "cancel", "resume", "retry", "delete", "recrawl", "accept")
    for command in (
        *([name, shop] for name in changes),
        ["set", shop, "--delay", "1"],
        ["add", shop, site.url],
        ["reparse", shop, "--main-text"],
        ["crawl", site.url],
        ["schedule", "add", site.url, "--cron", "0 3 * * *"],
        ["schedule", "list"],
        ["list", "--sizes"],
        ["prune"],
        ["worker"],
    ):
        (line,) = reader.cli(*command, status=1).stderr.splitlines()
        assert f"the database role '{reader.name}' may not. Run it as the role that owns" in line, command
    with_redis = {"CRAWLYARD_DATABASE_URL": reader.url}
    for command in ("doctor", "migrate"):
        assert "Run it as the role that owns" in cli(command, env=with_redis, status=1).stderr
    with environment(reader.env), api.open_crawlyard() as yard:
        assert list(yard.find(shop).pages())
        with pytest.raises(api.PermissionDeniedError):
            yard.find(shop).delete()
    assert not site.requests


def test_results_that_are_out_of_date_are_refused_until_the_owner_computes_them(cli, reader, shop):
    crawl_id = json.loads(cli("status", shop, "--json").stdout)["id"]
    execute("DELETE FROM outbox WHERE crawl_id = %s", crawl_id)
    execute("UPDATE analyses SET revision = -1 WHERE crawl_id = %s", crawl_id)
    assert "are out of date" in reader.cli("sql", f"SELECT count(*) FROM audit WHERE crawl_id = {crawl_id}").stderr
    answer = reader.cli("sql", f"SELECT title FROM current_pages WHERE name = '{shop}'")
    assert "Ferry" in answer.stdout
    assert f"Crawl {crawl_id} has not been merged" in answer.stderr
    for command in (["rank", shop], ["duplicates", shop], ["audit", shop], ["search", "ferry", "--crawl", shop]):
        refusal = reader.cli(*command, status=1).stderr
        assert re.search(f"This command needs to .* the {command[0]}.* of crawl {crawl_id}, .*\n", refusal)
        assert cli(*command).stdout == reader.cli(*command).stdout


def test_nothing_that_a_reader_can_select_contains_a_secret(serve, cli, reader, tmp_path):
    headers = {"Set-Cookie": "sid=s3cret-cookie", "X-Echo": "s3cret-echo"}
    site = serve({"/": Reply(page(title="Marigold", head='<meta name="csrf" content="s3cret-form">'), headers=headers)})
    hook, name = serve({"*": "ok"}), f"shared-{next(_numbers)}"
    flags = ["--header", "X-Key: s3cret-key", "--cookie", "id=s3cret-id", "--webhook", hook.url + "s3cret-hook"]
    with_password = site.url.replace("//", "//ann:s3cret-password@")
    cli("crawl", with_password, *flags, "--name", name, "--keep-bodies", "--delay", "0")
    (tmp_path / "list.csv").write_text(f"url,expected\n{with_password},{with_password}\n")
    cli("crawl", "--list", "list.csv", "--name", f"{name}-list", "--delay", "0")
    cli("schedule", "add", site.url + "?token=s3cret-link", "--cron", "0 3 1 1 *", "--name", name)
    cli("audit", name)

    readable = dict(reader.query(_READABLE_COLUMNS))
    assert set(readable) == DOCUMENTED | INTERNAL - {"corpus_cursors"} | set(COLUMNS)
    del readable["changes"]  # It compares every pair of crawls, and reads only tables that are checked here.

    def tables_with(pattern):
        queries = {table: f"SELECT {columns} FROM {table}" for table, columns in readable.items()}
        return {
            table
            for table, query in queries.items()
            if reader.query(f"SELECT FROM ({query}) r WHERE r::text ~ '{pattern}'")
        }

    assert "pages" in tables_with("Marigold")
    assert tables_with("s3cret|gAAAAA") == set()  # Encrypted values start with gAAAAA.
    responses = (
        f"SELECT withheld, headers, body FROM kept_responses JOIN latest_crawls USING (crawl_id) WHERE name = '{name}'"
    )
    assert reader.query(responses) == [(True, None, None)]
    assert "session tokens" in reader.cli("export", name, "--output", "site.warc", status=1).stderr
    assert not reader.may("SELECT cookies FROM crawl_domains")
    assert not [table for table in (*SECRET, *UNNEEDED) if reader.may(f"SELECT FROM {table}")]
    assert not reader.may("DELETE FROM crawls RETURNING id")
    assert not reader.may("SELECT nextval('corpus_cursors')")
    cli("schedule", "remove", name)


def test_sign_in_links_need_force_and_are_masked_in_a_readers_audit(cluster, serve, cli, reader):
    site = serve({"/m/81b2c7d94e": redirect("/", 302), "/": page("/gone")})
    name = f"shared-{next(_numbers)}"
    said = cli("crawl", site.url + "m/81b2c7d94e", "--name", name, "--delay", "0").stderr
    assert f"these read-only roles can see it: {reader.name}" in said
    other = Role(cluster.database_url)
    assert "may be sign-in links" in cli("grant-read", other.name, status=1).stderr
    assert not other.may("SELECT FROM crawlyard.pages")
    report = cli("audit", name, "--json").stdout
    assert "81b2c7d94e" not in report
    assert reader.cli("audit", name, "--json").stdout == report


def test_access_survives_a_migration_and_new_objects_stay_private(empty, tmp_path, monkeypatch):
    url = empty["CRAWLYARD_DATABASE_URL"]
    kept, revoked, by_hand = Role(url), Role(url), Role(url)
    for command in (["grant-read", kept.name], ["grant-read", revoked.name], ["revoke-read", revoked.name]):
        invoke(*command, env=empty)
    with psycopg.connect(url) as db:
        db.execute(f"GRANT USAGE ON SCHEMA crawlyard TO {by_hand.name}; GRANT SELECT ON crawls TO {by_hand.name}")
        db.execute("ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC")
    statements = """
        DROP VIEW latest_pages; CREATE VIEW latest_pages AS SELECT * FROM pages;
        DROP TABLE tries; CREATE TABLE tries (url_id int8);
        DROP FUNCTION main_hash; CREATE FUNCTION main_hash(page int8) RETURNS text RETURN 'new';
        CREATE VIEW new_view AS SELECT 1; CREATE TABLE new_table (token text); ALTER TABLE crawl_domains ADD token text"""
    migrations = shutil.copytree(schema._MIGRATIONS, tmp_path / "migrations")
    (migrations / "versions" / "9000_next.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9000', {schema.revisions()[-1]!r}\n"
        f"def upgrade(): op.execute({statements!r})"
    )
    monkeypatch.setattr(schema, "_MIGRATIONS", migrations)
    monkeypatch.setattr(privileges, "DOCUMENTED", DOCUMENTED | {"new_view"})
    invoke("migrate", env=empty)

    for readable in ("latest_pages", "tries", "main_hash(1)", "new_view"):
        assert [role.may(f"SELECT * FROM crawlyard.{readable}") for role in (kept, revoked, by_hand)] == [
            True,
            False,
            False,
        ]
    assert not kept.may("SELECT * FROM new_table")
    assert not kept.may("SELECT token FROM crawl_domains")
    assert by_hand.may("SELECT * FROM crawls")
    kept.cli("list")


@pytest.mark.parametrize("name", ['Ann "O\'Neil"; DROP TABLE crawls; --', "100%s {} é", "Public"])
def test_any_role_name_can_be_granted_revoked_and_dropped(empty, name):
    role = Role(empty["CRAWLYARD_DATABASE_URL"], name)
    assert "has no access to crawlyard's tables" in role.cli("list", status=1).stderr
    for _ in range(2):
        invoke("grant-read", name, env=empty)
    role.cli("list")
    assert "Removed" in invoke("revoke-read", name, env=empty).stderr
    assert "nothing was changed" in invoke("revoke-read", name, env=empty).stderr
    assert "`crawlyard grant-read`" in role.cli("status", status=1).stderr
    with psycopg.connect(empty["CRAWLYARD_DATABASE_URL"]) as db:
        db.execute(SQL("DROP ROLE {}").format(Identifier(name)))  # This fails if any privilege is left.


def test_unknown_roles_roles_with_more_access_and_other_grantors_are_refused(empty):
    url = empty["CRAWLYARD_DATABASE_URL"]
    plain, longest = Role(url), Role(url, "x" * 63)
    for name in ("nobody", "public", "", plain.name.upper(), longest.name + "x", "a\0b"):
        assert "There is no Postgres role" in invoke("grant-read", name, env=empty, status=1).stderr
    for name, excess in (
        ("crawlyard", "write to the table crawls"),
        (Role(url, options="NOINHERIT IN ROLE crawlyard").name, "write to the table crawls"),
        (Role(url, options="IN ROLE pg_read_all_data").name, "read the table credentials"),
        (Role(url, options="IN ROLE pg_read_server_files").name, "access the server's files"),
        (Role(url, options="REPLICATION").name, "copy the whole server"),
    ):
        assert f"can already {excess}" in invoke("grant-read", name, env=empty, status=1).stderr
    assert "nothing was changed" in invoke("revoke-read", "crawlyard", env=empty).stderr
    invoke("grant-read", plain.name, env=empty)
    for command in ("grant-read", "revoke-read"):
        assert "connect as their owner, 'crawlyard'" in plain.cli(command, longest.name, status=1).stderr
