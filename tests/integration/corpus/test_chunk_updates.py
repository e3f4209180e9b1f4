"""The chunks and the Markdown files of a corpus follow its pages."""

import json
import runpy
import sqlite3
from pathlib import Path

import pytest

from crawlyard.api import Crawlyard
from crawlyard.reports.export.markdown import file_name
from tests.support.audit_site import prose
from tests.support.site import Reply, page
from tests.support.tracked_site import TrackedSite


def manual(*topics, edited=None):
    sections = (f"<h2 id={each}>{each}</h2><p>{prose(each, 50)}{' Revised' * (each == edited)}.</p>" for each in topics)
    return page(title="Manual", text=f"<main>{''.join(sections)}</main>")


@pytest.fixture
def docs(serve, start):
    routes = {"/a": manual("apples", "pears", "plums"), "/b/c": manual("beans"), "/d": manual("dates")}
    tracked = TrackedSite(serve({"/": manual("home") + page(*routes), **routes}), start)
    tracked.first = tracked.crawl(main_text=True)
    return tracked


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def apply(index, updates):
    for update in updates:
        if update.change == "upsert":
            index[update.id] = update.text
        else:
            index.pop(update.id, None)


def test_only_the_chunks_that_an_edit_touches_are_updated(docs, cli):
    first = lines(cli("updates", docs.name, "--chunks"))
    exported = lines(cli("export", docs.name, "--format", "chunks"))
    assert [(each["change"], each["id"], each["text"]) for each in first] == [
        ("upsert", each["id"], each["text"]) for each in exported
    ]
    topics = {each["id"]: each["headings"][0] for each in first}
    docs.crawl({"/a": manual("figs", "apples", "pears", edited="pears"), "/b/c": Reply(status=410)}, main_text=True)
    later = lines(cli("updates", docs.name, "--chunks", "--since", first[-1]["cursor"]))
    assert sorted((each["change"], topics.get(each["id"], "new")) for each in later) == [
        ("delete", "beans"),
        ("delete", "plums"),
        ("upsert", "new"),
        ("upsert", "pears"),
    ]
    assert cli("updates", docs.name, "--chunks", "--since", later[-1]["cursor"]).stdout == ""


def test_a_reader_that_stops_at_any_cursor_catches_up(docs, cli, client):
    yard = Crawlyard()
    history = list(yard.chunk_updates(docs.name, chunk_size=200))
    assert max(len(each.text) for each in history) <= 200
    docs.crawl({"/a": manual("pears", "figs")}, main_text=True)
    docs.first.delete()
    docs.crawl({"/a": manual("figs", "apples"), "/d": Reply(status=404)}, main_text=True)
    exported = lines(cli("export", docs.name, "--format", "chunks", "--chunk-size", 200))
    for read in range(1, len(history) + 1):
        apply(index := {}, history[:read])
        apply(index, yard.chunk_updates(docs.name, history[read - 1].cursor, chunk_size=200))
        assert index == {each["id"]: each["text"] for each in exported}
    over_http = client.get(f"/api/crawls/{docs.name}/chunk-updates").json()["items"]
    assert sorted(each["headings"] for each in over_http) == [["apples"], ["beans"], ["figs"], ["home"]]


def test_the_example_keeps_a_search_index_in_step(docs):
    sync = runpy.run_path(Path(__file__).parents[3] / "docs/examples/search_index.py")["sync"]
    index = sqlite3.connect(":memory:")

    def found(word):
        return [url.removeprefix(docs.site.origin) for (url,) in index.execute("SELECT url FROM search(?)", [word])]

    assert sync(index, Crawlyard(), docs.name) == 6
    docs.crawl({"/a": manual("apricots", "pears", "plums"), "/b/c": Reply(status=410)}, main_text=True)
    assert sync(index, Crawlyard(), docs.name) == 3
    assert list(map(found, ("apples", "apricots", "pears", "beans"))) == [[], ["/a#apricots"], ["/a#pears"], []]


def test_a_name_exports_its_corpus_and_an_id_its_crawl(docs, cli):
    def anchors(*arguments):
        return sorted(each["url"].partition("#")[2] for each in lines(cli("export", *arguments, "--format", "chunks")))

    second = docs.crawl({"/a": Reply(status=500)}, main_text=True, extract=["fruit=#beans, #pears"])
    docs.first.delete()
    assert anchors(docs.name) == ["apples", "beans", "dates", "home", "pears", "plums"]
    assert anchors(second.id) == ["beans", "dates", "home"]
    assert anchors(docs.name, "--has", "fruit") == ["beans"]


def test_a_folder_loses_the_files_of_gone_pages_and_no_others(docs, cli, tmp_path):
    folder = tmp_path / "pages"
    assert Crawlyard().export_corpus(docs.name, folder, format="markdown")[0].startswith("Using the corpus of")
    files = {path: folder / file_name(docs.site.origin + path) for path in docs.site.routes}
    files["/d"].write_text("The user has replaced this file.")
    (copy := folder / "copy.md").write_bytes(files["/b/c"].read_bytes())
    docs.crawl({"/a": Reply(status=500), "/b/c": Reply(status=410), "/d": Reply(status=410)}, main_text=True).accept()
    assert "Removed 1 file" in cli("export", docs.name, "--format", "markdown", "--output", folder).stderr
    assert set(folder.rglob("*.md")) == {files["/"], files["/a"], files["/d"], copy}
    assert not files["/b/c"].parent.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export", "docs", "--format", "chunks", "--chunk-size", "0"], "must be between 200 and"),
        (["export", "docs", "--chunk-size", "500"], "Add --format chunks"),
        (["updates", "docs", "--chunk-size", "500"], "Add --chunks"),
    ],
)
def test_a_wrong_chunk_size_is_refused(cli, arguments, message):
    assert message in cli(*arguments, status=2).stderr


def test_chunks_need_markdown(serve, start, cli):
    (plain := TrackedSite(serve({"/": page()}), start)).crawl()
    assert "has no Markdown" in cli("updates", plain.name, "--chunks", status=2).stderr
