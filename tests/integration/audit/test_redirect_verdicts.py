"""Checking the redirects of a site migration."""

import json
from collections import Counter

from tests.support.audit_site import canonical, good
from tests.support.site import Reply, page, redirect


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
    assert "Choose from" in cli("redirects", "--fail-on", "ok", status=2).stderr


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
    assert "1 of 4 URLs were not compared with an expected URL" in done.stderr


def test_loops_of_any_length_are_found_and_a_gate_fails_on_a_check_that_did_not_run(cli, serve, crawl):
    outside = serve({"/": redirect("/")})
    title = "404 - How to fix this common error"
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
