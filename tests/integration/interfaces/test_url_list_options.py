"""The options for reading a list, in the command, the Python API and the dashboard."""

import json

import pytest

from tests.support.site import page, redirect

SHEET = "Here,There\n/old,/new\n"


@pytest.fixture
def site(serve):
    return serve({"/old": redirect("/new"), "*": page()})


def matches(crawl):
    crawl.wait(90)
    return [row.matches for row in crawl.redirects()]


def test_the_command_takes_columns_and_a_base_url(cli, site, tmp_path):
    (tmp_path / "moves.csv").write_text(SHEET)
    command = ["crawl", "--list", "moves.csv", "--base-url", site.url, "--delay", "0"]
    assert "Use --url-column" in cli(*command, status=2).stderr
    done = cli(*command, "--url-column", "Here", "--target-column", "2")
    assert "from column 1 ('Here') of moves.csv, and their redirect targets from column 2 ('There')" in done.stderr
    assert [row["matches"] for row in json.loads(cli("redirects", "--json").stdout)] == [True]


def test_add_and_schedule_take_a_column_and_a_base_url(cli, site, tmp_path):
    (tmp_path / "moves.csv").write_text(SHEET)
    flags = ["--seeds", "moves.csv", "--url-column", "There", "--base-url", site.url]
    cli("crawl", site.url, "--name", "listed", "--delay", "0")
    assert "column 2 ('There')" in cli("add", "listed", *flags).stderr
    assert "/new" in site.paths
    assert "column 2 ('There')" in cli("schedule", "add", *flags, "--name", "yearly", "--cron", "0 3 1 1 *").stderr
    cli("schedule", "remove", "yearly")
    assert "none was given" in cli("crawl", site.url, "--url-column", "1", status=2).stderr


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_python_api_takes_them_and_gives_no_warning(yard, site, tmp_path):
    (path := tmp_path / "moves.csv").write_text(SHEET)
    assert matches(yard.start(list_file=path, url_column=1, target_column="There", base_url=site.url)) == [True]


def test_the_form_and_rest_take_them(yard, client, site):
    form = {"list": SHEET, "goal": "redirects", "base_url": site.url}
    assert "Use “URL column”" in client.post("/", data=form).text
    assert "Reading URLs from column 1" in client.post("/", data=form | {"target_column": "There"}).text
    assert matches(yard.find()) == [True]
    body = {"check_list": SHEET, "url_column": 1, "target_column": "There", "base_url": site.url}
    assert matches(yard.find(client.post("/api/crawls", json=body).json()["id"])) == [True]


def test_urls_on_one_line_of_a_form_are_separate(yard, client, site):
    bare = site.url.removeprefix("http://")
    client.post("/", data={"urls": f"{site.url}a,b,{bare}c", "list": f"{site.url}d; {bare}e", "delay": "0"})
    crawl = yard.find()
    client.post(f"/crawls/{crawl.id}/urls", data={"urls": f"{site.url}f {site.url}g"})
    crawl.wait(90)
    assert sorted(site.paths) == ["/a,b", "/c", "/d", "/e", "/f", "/g", "/robots.txt"]
