"""Audits of a built folder, verdicts on a migration, and the sitemap that is exported."""

import json
import re
from collections import Counter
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
        "google12ab.html": "google-site-verification: google12ab.html",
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


def test_a_migration_says_what_it_could_not_compare(cli, serve, tmp_path):
    site = serve(dict.fromkeys(["/a", "/b", "/d"], redirect("/new")) | {"/c": Reply(status=500), "/new": page()})
    (tmp_path / "paths.csv").write_text(f"Old URL,New URL\n/a,{site.url}new\n")
    assert "'Old URL' holds paths" in cli("crawl", "--list", "paths.csv", status=2).stderr
    (tmp_path / "moves.csv").write_text(
        f"Old URL,New URL (final)\n{site.url}a,/other\n{site.url}b,tbd\n{site.url}c,/new\n{site.url}d,\n"
    )
    cli("crawl", "--list", "moves.csv", "--delay", "0", "--max-retries", "0")
    done = cli("redirects", "--json")
    assert [row["verdict"] for row in json.loads(done.stdout)] == [
        "wrong_target",
        "wrong_target",
        "not_redirected",
        "ok",
    ]
    assert "Targets not compared: 1 of 4" in done.stderr


def test_loops_of_any_length_are_found_and_a_gate_fails_on_a_check_that_did_not_run(cli, serve, crawl):
    outside = serve({"/": redirect("/")})
    title = "404 - How to mend this common error"
    site = serve({"/loop.png": redirect("/loop.png"), "/help": page(title=title, text=f"<h1>{title}</h1>")})
    site.routes["/"] = good("home", "/0", "/1", "/2", "/help", outside.url, body='<img src="/loop.png" alt="">')
    site.routes |= {f"/{n}": good(f"ring {n}", head=canonical(f"{site.url}{(n + 1) % 3}")) for n in range(3)}
    crawl(site)
    assert "did not run" in cli("audit", "--check", "broken_asset", "--fail-on", "error", status=1).stderr
    crawl(site, check_external=True, check_assets=True)
    found = Counter(json.loads(line)["check"] for line in cli("audit", "--format", "jsonl").stdout.splitlines())
    wanted = {
        "broken_asset": 1,
        "broken_external_link": 1,
        "external_link_moved": 0,
        "canonical_loop": 3,
        "soft_404": 0,
    }
    assert {name: found[name] for name in wanted} == wanted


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
