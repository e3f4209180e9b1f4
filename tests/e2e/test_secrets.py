"""Secrets are encrypted at rest, a wrong key stops only the crawls that need it, and reports mask tokens."""

import json
import stat
import zipfile
from pathlib import Path

import psycopg
import pytest

from crawlyard.api.embedded.binaries import postgres_folder
from tests.e2e.test_compatibility import restore
from tests.support.processes import run, wait_until
from tests.support.site import Reply, fan, page


def dump_of(database_url):
    return run("--data-only", database_url, command=[postgres_folder(None) / "pg_dump"]).stdout


def up(env):
    return json.loads(run("up", "--json", "--port", "0", "--flower-port", "0", env=env).stdout)


def test_the_generated_key_encrypts_secrets_and_still_works_after_a_key_is_set(embedded, serve):
    site, hook = serve({"/": Reply(page(title="Marigold"), headers={"Set-Cookie": "sid=heather"})}), serve({"*": "ok"})
    flags = ["--header", "X-Key: orchid", "--webhook", hook.url + "thistle", "--name", "keyed", "--delay", "0"]
    run("crawl", site.url.replace("//", "//ann:tulip@"), *flags, env=embedded)
    run("schedule", "add", "keyed", "--cron", "0 3 1 1 *", env=embedded)
    dump = dump_of(up(embedded)["database"])
    assert [word for word in ("Marigold", "tulip", "orchid", "thistle", "heather") if word in dump] == ["Marigold"]
    assert dump.count('"encrypted"') == 3
    assert stat.S_IMODE(Path(embedded["CRAWLYARD_HOME"], "secret_key").stat().st_mode) == 0o600
    run("down", env=embedded)
    run("recrawl", "keyed", env=embedded | {"CRAWLYARD_SECRET_KEY": "chosen later"})
    assert site.requests[-1].headers["X-Key"] == "orchid"


def test_an_external_database_without_a_key_refuses_only_crawls_with_secrets(cluster, embedded, serve):
    env = embedded | {"CRAWLYARD_DATABASE_URL": cluster.new_database("keyless")}
    site = serve({"/": Reply(page("/next"), headers={"Set-Cookie": "sid=heather"}), "*": page()})
    up(env)
    for flags in (["--cookie", "a=b"], ["--webhook", site.url], ["--proxy", site.url]):
        stderr = run("crawl", site.url, *flags, env=env, status=2).stderr
        assert (flags[0] in stderr, "Set CRAWLYARD_SECRET_KEY" in stderr) == (True, True)
    assert site.paths == []
    run("crawl", site.url, "--header", "Accept-Language: de", "--name", "plain", "--delay", "0", env=env)
    wait_until(lambda: '"encrypted"' in dump_of(env["CRAWLYARD_DATABASE_URL"]))
    assert "heather" not in dump_of(env["CRAWLYARD_DATABASE_URL"])
    run("add", "plain", site.url + "later", env=env)
    assert (site.paths[-1], site.requests[-1].headers["Cookie"]) == ("/later", "sid=heather")


@pytest.mark.parametrize("number", [1, 2])
def test_clear_text_secrets_are_encrypted_once_there_is_a_key(cluster, number):
    with_key = cluster.env | restore(cluster, number, f"clear_{number}", redis_database=13)
    url, secrets = with_key["CRAWLYARD_DATABASE_URL"], ["sesame", *["tulip", "heather"] * (number == 2)]
    if number == 1:  # Format 1 stored a schedule's secrets in its options.
        with psycopg.connect(url) as db:
            db.execute("""UPDATE crawlyard.schedules SET recipe = jsonb_set(recipe, '{options,auth}', '"cy:fern"')""")
        secrets.append("cy:fern")
    without_key = with_key | {"CRAWLYARD_SECRET_KEY": ""}
    assert "CRAWLYARD_SECRET_KEY" in run("migrate", env=without_key).stderr
    run("set", "members", "--delay", "1", env=without_key)
    assert [secret for secret in secrets if secret in dump_of(url)] == secrets
    assert "Warning" not in run("migrate", env=with_key).stderr
    assert [secret for secret in secrets if secret in dump_of(url)] == []


def test_a_wrong_key_pauses_only_its_crawl_and_the_webhook_waits(embedded, serve):
    right, wrong = (embedded | {"CRAWLYARD_SECRET_KEY": key} for key in ("the right key", "another key"))
    site, hook = serve(fan(200)), serve({"*": "ok"})
    flags = ["--name", "hooked", "--delay", "0.5", "--webhook", hook.url, "--webhook-audit", "--detach"]
    run("crawl", site.url, *flags, env=right)
    run("down", env=right)

    database = up(wrong)["database"]
    assert "4 fetched" in run("crawl", serve(fan(3)).url, "--delay", "0", env=wrong).stderr
    stderr = run("status", "hooked", "--wait", env=wrong, status=1).stderr
    assert "paused because its secrets cannot be read: they were encrypted with a different key" in stderr
    assert "the key is missing or has changed for crawl 1." in run("doctor", env=wrong, status=1).stdout
    run("pause", "hooked", env=wrong)
    run("cancel", "hooked", env=wrong)
    with psycopg.connect(database, autocommit=True) as db:
        db.execute("UPDATE outbox SET attempts = 11 WHERE kind = 'webhook'")
        for _ in range(2):
            db.execute("UPDATE outbox SET due_at = now() WHERE kind = 'webhook'")
            postponed = (
                "SELECT FROM outbox WHERE kind = 'webhook' AND due_at BETWEEN now() AND now() + '5 s' AND attempts < 12"
            )
            wait_until(lambda: db.execute(postponed).rowcount)  # noqa: B023
    run("down", env=wrong)

    assert hook.paths == []
    up(right)
    assert json.loads(wait_until(lambda: hook.requests)[0].body)["state"] == "cancelled"


def test_a_damaged_key_file_stops_only_the_crawls_that_need_it(embedded, serve):
    site = serve(fan(200) | {"/plain": Reply(page(), headers={"Set-Cookie": "visit=1"})})
    run("crawl", site.url, "--name", "keyed", "--cookie", "sid=1", "--delay", "0.5", "--detach", env=embedded)
    run("down", env=embedded)
    key_file = Path(embedded["CRAWLYARD_HOME"], "secret_key")
    key_file.write_text("")
    assert "1 fetched" in run("crawl", site.url + "plain", "--delay", "0", env=embedded).stderr
    assert f"your backup of {key_file}" in run("status", "keyed", "--wait", env=embedded, status=1).stderr
    run("cancel", "keyed", env=embedded)


def test_audits_and_webhooks_mask_tokens_and_page_exports_do_not(serve, cli, client, tmp_path):
    menu = '<nav><a href="/export?access_token=fern-90417&amp;page=2">Export</a></nav>'
    site, hook = serve({"/": page("/0", "/1"), "/0": page(), "/1": page()}), serve({"*": "ok"})
    flags = ["--name", "tokens", "--delay", "0", "--webhook", hook.url, "--webhook-audit"]
    cli("crawl", site.url, *flags)
    site.routes = {path: html.replace("<body>", "<body>" + menu) for path, html in site.routes.items()}
    cli("recrawl", "tokens")

    formats = [["--format", name] for name in ("text", "json", "csv", "html")]
    reports = [cli("audit", "tokens", *more).stdout for more in (*formats, ["--links", "--format", "csv"])]
    cli("audit", "tokens", "--output", "audit.xlsx")
    with zipfile.ZipFile(tmp_path / "audit.xlsx") as workbook:
        reports.append("".join(workbook.read(name).decode() for name in workbook.namelist()))
    reports.append(hook.requests[-1].body.decode())
    (broken,) = (each for each in json.loads(reports[1]) if each["check"] == "broken_page")
    findings = "/crawls/tokens/audit/broken_page"
    reports.append(client.get(findings, params={"format": "csv", "cause": broken["causes"][0]["cause"]}).text)
    reports.append(client.get(f"{findings}/{broken['examples'][0]['page_id']}?format=csv").text)
    for report in reports:
        assert ("/export?access_token=***" in report, "fern-90417" in report) == (True, False), report[:200]
    assert "access_token=fern-90417" in cli("export", "tokens").stdout
