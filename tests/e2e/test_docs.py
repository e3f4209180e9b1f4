"""The docs say what the product does."""

import json
import re
import runpy
from pathlib import Path

from crawlyard.crawling.reasons import REASONS
from crawlyard.crawling.records import ErrorCode
from crawlyard.models import Page
from crawlyard.runtime.settings import Settings
from tests.support.crawls import sql

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def test_the_command_reference_is_current():
    assert runpy.run_path(DOCS / "make_reference.py")["reference"]() == (DOCS / "commands.md").read_text()


def test_every_table_view_column_setting_and_error_code_is_described(cluster):
    relations = [
        row["table_name"] for row in sql("SELECT * FROM information_schema.tables WHERE table_schema = 'crawlyard'")
    ]
    assert [
        name for name in (*relations, *Page.model_fields) if f"`{name}`" not in (DOCS / "database.md").read_text()
    ] == []
    assert [
        name for name in Settings.__annotations__ if f"`{name.upper()}`" not in (DOCS / "deployment.md").read_text()
    ] == []
    assert set(ErrorCode) <= set(REASONS)


def test_the_documented_queries_find_rows_in_the_demo(cli):
    crawl_id = json.loads(cli("demo", "--json").stdout)["id"]
    cli("audit")
    queries = (DOCS / "database.md").read_text().split("```sql")[1].split(";")[:-1]
    assert len(queries) == 13
    (home,) = sql("SELECT url FROM pages WHERE crawl_id = %s AND depth = 0", crawl_id)
    for query in queries:
        query = query.replace("crawl_id = 1", f"crawl_id = {crawl_id}").replace("https://example.com/", home["url"])
        assert sql(query), query


def test_links_between_the_docs_lead_somewhere():
    for document in (*ROOT.glob("*.md"), *DOCS.glob("*.md")):
        for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", document.read_text()):
            target = document.parent / path if path else document
            assert target.exists(), (document.name, path)
            assert not heading or f"# {heading}\n".replace("-", " ") in target.read_text().lower().replace("-", " "), (
                heading
            )
