"""The migrations build what the models describe, and keep what an earlier version wrote."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from crawlyard.crawling.options.fields import CREDENTIALS, FLAGS
from crawlyard.models import Link, Page, schema
from crawlyard.models.tables import Table
from tests.e2e.test_compatibility import restore
from tests.support.commands import environment, invoke
from tests.support.crawls import sql
from tests.support.processes import run


def test_the_tables_match_the_models(cluster):
    url = cluster.database_url.replace("postgresql:", "postgresql+psycopg:")
    with sqlalchemy.create_engine(url, connect_args={"options": "-c search_path=public"}).connect() as connection:
        options = {"include_schemas": True, "version_table_schema": "crawlyard", "compare_server_default": False}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), Table.metadata) == []


def test_the_views_match_their_classes(cluster):
    for model in (Page, Link):
        query = (
            "SELECT column_name FROM information_schema.columns WHERE table_schema = 'crawlyard' AND table_name = %s"
        )
        assert {row["column_name"] for row in sql(query, model.__tablename__)} == set(model.model_fields)


def test_the_sql_files_define_every_view_and_function_as_the_migrations_do(cluster):
    definitions = """
        SELECT relname, pg_get_viewdef(oid) FROM pg_class WHERE relnamespace = 'crawlyard'::regnamespace AND relkind = 'v'
        UNION ALL SELECT proname, pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'crawlyard'::regnamespace"""
    script = "\n".join(path.read_text() for path in Path(schema.__file__).with_name("sql").glob("*.sql"))
    env = cluster.env | {"CRAWLYARD_DATABASE_URL": cluster.new_database("definitions")}
    invoke("migrate", env=env)
    with psycopg.connect(env["CRAWLYARD_DATABASE_URL"], options="-c search_path=crawlyard") as db:
        migrated = {name: body.split() for name, body in db.execute(definitions)}
        db.execute(script)
        assert {name: body.split() for name, body in db.execute(definitions)} == migrated
    assert sorted(re.findall(r"CREATE OR REPLACE \w+ (\w+)", script)) == sorted(migrated)


def test_the_file_names_give_alembics_order():
    walked = ScriptDirectory.from_config(schema.alembic_config()).walk_revisions()
    assert [script.revision for script in walked] == schema.revisions()[::-1]


def test_an_older_database_is_upgraded_whole_and_a_newer_one_is_refused(cluster):
    url = cluster.new_database("older")
    env = cluster.env | {"CRAWLYARD_DATABASE_URL": url}
    with environment(env):
        schema.upgrade("0001")
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("""INSERT INTO crawls (name, options) VALUES ('kept', '{"ca_bundle": null}')""")
        assert "crawlyard migrate" in invoke("list", env=env, status=1).stderr
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda _: run("migrate", env=env), range(3)))
        assert "kept" in invoke("list", env=env).stdout
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "Upgrade crawlyard" in invoke("migrate", env=env, status=1).stderr


def test_urls_that_waited_for_robots_txt_before_an_upgrade_still_do(cluster):
    url = cluster.new_database("waiting")
    env = cluster.env | {"CRAWLYARD_DATABASE_URL": url}
    with environment(env):
        schema.upgrade("0007")
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("""
            INSERT INTO urls (id, crawl_id, url, role, depth, attempts, rate_limits, faults, link_type, seed, hops,
                              growth, sequence, is_link_check)
            VALUES (1, 1, 'http://a.test:81/b/c', 'page', 0, 0, 0, 0, 0, 0, 0, 0, 0, false);
            INSERT INTO frontier VALUES (1, 0, 1, 'infinity')""")
        invoke("migrate", env=env)
        assert db.execute("SELECT awaited_origin FROM frontier").fetchall() == [("http://a.test:81",)]


def test_options_that_an_old_crawl_lacks_get_their_defaults(cluster):
    env = restore(cluster, 1, "old_options", redis_database=14)
    invoke("migrate", env=env)
    with environment(env):
        stored = [row["options"] for row in sql("SELECT options FROM crawls")]
    assert stored
    assert all(set(options) >= set(FLAGS) - CREDENTIALS for options in stored)


def test_a_database_that_cannot_hold_all_text_is_refused(cluster):
    env = cluster.env | {
        "CRAWLYARD_DATABASE_URL": cluster.new_database("ascii", "TEMPLATE template0 ENCODING 'SQL_ASCII' LOCALE 'C'")
    }
    assert "UTF8" in invoke("migrate", env=env, status=1).stderr
