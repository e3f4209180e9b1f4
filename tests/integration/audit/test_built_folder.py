"""Auditing a static site from its build folder."""

import json
import tomllib
from functools import partial

from tests.support.audit_site import canonical, good
from tests.support.processes import run
from tests.support.site import page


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


def test_the_printed_config_of_a_folder_says_that_assets_were_not_checked(embedded, tmp_path):
    cli = partial(run, env=embedded, cwd=tmp_path)
    (tmp_path / "built").mkdir()
    (tmp_path / "built/index.html").write_text(page())
    cli("crawl", "./built", "--base-url", "http://127.0.0.1:9/", "--no-check-assets")
    assert tomllib.loads(cli("config").stdout)["crawl"] == {"base_url": "http://127.0.0.1:9/", "check_assets": False}
