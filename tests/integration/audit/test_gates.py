"""Audits of a built folder, verdicts on a migration, and the sitemap that is exported."""

import json
import re
from functools import partial

from tests.support.audit_site import canonical, good
from tests.support.processes import run
from tests.support.site import Reply, page, redirect


def test_a_built_folder_is_audited_as_if_served_and_its_host_gets_no_request(embedded, serve, tmp_path):
    cli = partial(run, env=embedded, cwd=tmp_path)
    production = serve({"*": page()})
    files = {
        "index.html": good(
            "home",
            "guide",
            "guide/index.html",
            production.url + "lost.html",
            "../../secret.txt",
            body='<img src="no.png" alt="">',
        ),
        "guide/index.html": good("guide", head=canonical(production.url + "guide/")),
        "un linked.html": good("unlinked", "/index.html", title=""),
        "404.html": good("lost", title="<title>Page not found</title>"),
    }
    for name, html in files.items():
        (path := tmp_path / "built" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(html)
    (tmp_path / "secret.txt").write_text("outside the folder")
    assert "--base-url" in cli("crawl", "./built", status=2).stderr
    cli("crawl", "./built", "--base-url", production.url)
    found = map(json.loads, cli("audit", "--format", "jsonl", "--fail-on", "error", status=1).stdout.splitlines())
    assert {(each["check"], each["url"].removeprefix(production.url)) for each in found if each["severity"] != "notice"} == {
        ("broken_page", "lost.html"), ("broken_page", "secret.txt"), ("broken_asset", "no.png"),
        ("title_missing", "un%20linked.html"),
    }  # fmt: skip
    assert production.paths == []


def test_each_row_of_a_migration_gets_a_verdict(cli, serve, tmp_path):
    rows = {
        "ok": (redirect("/new"), "/new"),
        "temporary": (redirect("/new", 302), "/new"),
        "chain": (redirect("/ok"), "/new"),
        "wrong_target": (redirect("/new"), "/other"),
        "target_broken": (redirect("/lost"), "/lost"),
        "not_redirected": (page(), "/new"),
        "not_checked": (Reply(status=403), "/new"),
    }
    site = serve({f"/{name}": reply for name, (reply, _) in rows.items()} | {"/new": page()})
    lines = (f"{site.origin}{to};{site.url}{name}\n" for name, (_, to) in rows.items())
    (tmp_path / "moves.csv").write_text("New URL;Old_URL\n" + "".join(lines))
    cli("crawl", "--list", "moves.csv", "--delay", "0")
    done = cli("redirects", "--json", "--fail-on", "chain", status=1)
    assert [row["verdict"] for row in json.loads(done.stdout)] == list(rows)
    assert "1 ok, 1 temporary, 1 chain" in done.stderr
    assert "choose from" in cli("redirects", "--fail-on", "ok", status=2).stderr


def test_a_sitemap_lists_each_page_once_on_one_host_with_valid_urls(cli, serve, crawl):
    home, shell = good("home", "/index.html", "/f?a[b]=c|d%", "/app/1", "/app/2"), page(text="Loading")
    site, other = (
        serve({"/": home, "/index.html": home, "/app/1": shell, "/app/2": shell, "*": good("f")}),
        serve({"/": page()}),
    )
    crawl(site, other)
    done = cli("export", "--format", "sitemap")
    assert re.findall(f"<loc>{site.origin}(.*)</loc>", done.stdout) == ["/", "/f?a%5Bb%5D=c%7Cd%25", "/app/1", "/app/2"]
    assert other.origin not in done.stdout
    assert f"leaves out 1 page on {other.origin}" in done.stderr
    assert re.findall("<loc>(.*)</loc>", cli("export", "--format", "sitemap", "--host", other.host).stdout) == [
        other.url
    ]
