"""The export formats."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pyarrow.parquet
import pytest
from warcio import ArchiveIterator

from crawlyard.reports.export import sitemap_xml
from crawlyard.runtime.files import write_pieces
from tests.support.audit_site import good
from tests.support.crawls import sql
from tests.support.processes import CRAWLYARD, wait_until
from tests.support.site import Reply, fan, page, redirect

HOSTILE = '=cmd|"/c calc"!A1, \x1b[31m\x9b'


@pytest.fixture
def small_crawl(serve, crawl):
    return crawl(serve({"/": page("/a?x=1&amp;y=2", "/gone", title=HOSTILE), "/a?x=1&y=2": page("/")}))


def test_every_format_holds_the_same_pages(cli, small_crawl, tmp_path):
    for extension in ("jsonl", "json", "csv", "tsv", "parquet"):
        cli("export", "--output", f"pages.{extension}")
    lines = [json.loads(line) for line in (tmp_path / "pages.jsonl").read_text().splitlines()]
    assert lines == json.loads((tmp_path / "pages.json").read_text())
    assert lines[0]["title"] == HOSTILE
    assert sum(line["rank"] or 0 for line in lines) == pytest.approx(1)
    table = pyarrow.parquet.read_table(tmp_path / "pages.parquet").to_pylist()
    assert [row | {"timestamp": None} for row in table] == [line | {"timestamp": None} for line in lines]
    for name, separator in (("pages.csv", ","), ("pages.tsv", "\t")):
        with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file, delimiter=separator))
        assert [row["url"] for row in rows] == [line["url"] for line in lines]
        assert rows[0]["title"] == "'" + HOSTILE
    assert len(cli("export", "--ok").stdout.splitlines()) == 2
    assert len(cli("export", "--format", "edges").stdout.splitlines()) == 4


@pytest.mark.parametrize("flags", [["--format", "edges"], ["--links"]])
def test_link_exports_follow_the_file_extension_and_the_chosen_fields(cli, small_crawl, tmp_path, flags):
    cli("export", *flags, "--fields", "anchor,nofollow", "--output", "links.parquet")
    rows = pyarrow.parquet.read_table(tmp_path / "links.parquet").to_pylist()
    assert (len(rows), rows[-1]) == (3, {"anchor": "to /", "nofollow": False})
    assert "title" in cli("export", *flags, "--fields", "title", status=2).stderr


def test_crawled_text_sends_no_control_codes_to_a_terminal(cli, small_crawl):
    for command in (["pages"], ["show", "/"], ["export"], ["rank"], ["sql", "SELECT title FROM pages"]):
        shown = cli(*command).stdout
        assert "cmd" in shown
        assert not {"\x1b", "\x9b"} & set(shown)


def test_a_failed_export_leaves_the_old_file(tmp_path):
    def pieces():
        yield b"new"
        raise KeyboardInterrupt

    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_pieces(str(tmp_path / "out"), pieces())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_sitemap_xml_lists_indexable_pages_and_splits(small_crawl, tmp_path, monkeypatch):
    def locations(name):
        return [small_crawl.path(node.text) for node in ElementTree.parse(tmp_path / name).iterfind(".//{*}loc")]

    sitemap_xml.write_sitemap(str(tmp_path / "sitemap.xml"), small_crawl.id)
    assert locations("sitemap.xml") == ["/", "/a?x=1&y=2"]
    monkeypatch.setattr(sitemap_xml, "MAX_URLS", 1)
    sitemap_xml.write_sitemap(str(tmp_path / "sitemap.xml"), small_crawl.id)
    assert locations("sitemap.xml") == ["/sitemap-1.xml", "/sitemap-2.xml"]
    assert locations("sitemap-2.xml") == ["/a?x=1&y=2"]


def test_streams_grow_while_the_crawl_runs(cluster, celery_setup, serve, tmp_path):
    stream, folder = tmp_path / "rows.jsonl", tmp_path / "new" / "folder"
    site = serve({"/": page("/last", "/skipped", "http://a.test/", "http://b.test/")})
    site.routes["/last"] = lambda _: (
        wait_until(lambda: stream.read_text() and "0.5" in next(folder.iterdir()).read_text()) and page()
    )
    command = [*CRAWLYARD, "crawl", site.url, "--stream", stream, "--exclude", "skipped"]
    subprocess.run(command, env=cluster.env | {"CRAWLER_OUTPUT_DIRECTORY": str(folder)}, check=True)
    assert [json.loads(line)["state"] for line in stream.read_text().splitlines()] == ["fetched", "fetched", "skipped"]
    rows = [line.split("\t") for line in next(folder.glob("crawl-*Z.tsv")).read_text().splitlines()]
    assert [row[:3] for row in rows] == [
        ["url", "depth", "own_domain_share"],
        [site.url, "0", "0.5"],
        [site.url + "last", "1", ""],
    ]
    assert float(rows[1][3]) + float(rows[2][3]) == pytest.approx(1)


def test_kept_bodies_are_stored_once_reparsed_offline_and_archived(cli, serve, crawl, tmp_path):
    body = page(text='<b class="price">7 €</b>')
    site = serve(fan(3, Reply(body, headers={"Set-Cookie": "secret=1"})) | {"/2": redirect("/0")})
    result = crawl(site, keep_bodies=True, extract=["first=a"])
    hashes = sql(
        "SELECT DISTINCT body_hash FROM responses JOIN urls ON id = url_id WHERE crawl_id = %s AND status = 200",
        result.id,
    )
    assert len(hashes) == 2
    site.close()
    cli("reparse", result.id, "--extract", "price=.price")
    assert result.pages["/1"]["extracted"] == {"first": None, "price": "7 €"}
    assert result.pages["/"]["extracted"] == {"first": "to /0", "price": None}
    cli("export", "--output", "site.warc.gz")
    checked = subprocess.run(
        [Path(sys.executable).with_name("warcio"), "check", "-v", tmp_path / "site.warc.gz"],
        capture_output=True,
        text=True,
    )
    assert (checked.returncode, checked.stdout.count("digest pass")) == (0, 5)
    with (tmp_path / "site.warc.gz").open("rb") as file:
        archived = {
            r.rec_headers["WARC-Target-URI"]: (r.rec_headers.protocol, r.http_headers, r.content_stream().read())
            for r in ArchiveIterator(file)
        }
    version, headers, content = archived[site.url + "1"]
    assert (version, content, headers["Set-Cookie"]) == ("WARC/1.1", body.encode(), None)
    assert archived[site.url + "2"][1]["Location"] == "/0"


def test_an_archive_needs_kept_bodies(cli, small_crawl):
    for command in (["export", "--format", "warc"], ["reparse", small_crawl.id, "--extract", "a=a"]):
        assert "ran without --keep-bodies" in cli(*command, status=1).stderr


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
    assert f"omits 1 page on {other.origin}" in done.stderr
    assert re.findall("<loc>(.*)</loc>", cli("export", "--format", "sitemap", "--host", other.host).stdout) == [
        other.url
    ]
