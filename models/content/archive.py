"""The responses that --keep-bodies kept."""

from collections.abc import Iterator

from msgspec import Raw

from crawlyard.crawling.http.compression import unpacked
from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.records import Document, Job, Result
from crawlyard.models.config import save_options
from crawlyard.models.database import Record, as_json, records, transaction, value
from crawlyard.runtime.errors import CrawlyardError

from .documents import note_text, save_texts

_CHUNK = 50


def require_kept_bodies(crawl_id: int) -> None:
    with transaction() as db:
        if not value(db, "SELECT (options ->> 'keep_bodies')::bool FROM crawls WHERE id = %s", [crawl_id]):
            raise CrawlyardError(
                f"Crawl {crawl_id} kept no bodies: run `crawlyard recrawl {crawl_id} --keep-bodies` first."
            )


def kept_responses(crawl_id: int, *, as_rendered: bool) -> Iterator[list[Record]]:
    after = 0
    while True:
        with transaction(by_index=True) as db:
            chunk = records(
                db,
                f"""SELECT u.id, u.url, u.status, u.content_type, u.fetched_at, u.size, r.headers, b.body,
                           r.rendered_hash IS NOT NULL AS is_rendered,
                           EXISTS (SELECT FROM documents WHERE url_id = u.id) AS is_html
                    FROM urls u JOIN responses r ON r.url_id = u.id
                    LEFT JOIN bodies b ON b.hash = {"coalesce(r.rendered_hash, r.body_hash)" if as_rendered else "r.body_hash"}
                    WHERE u.crawl_id = %s AND u.id > %s ORDER BY u.id LIMIT {_CHUNK}""",
                [crawl_id, after],
            )
        if not chunk:
            return
        after = chunk[-1]["id"]
        yield [row | {"body": row["body"] and unpacked(row["body"])} for row in chunk]


def kept_pages(crawl_id: int) -> Iterator[list[Result]]:
    for chunk in kept_responses(crawl_id, as_rendered=True):
        yield [
            Result(
                Job(row["id"], row["url"]),
                status=row["status"],
                content_type=row["content_type"],
                body=row["body"],
                is_rendered=row["is_rendered"],
            )
            for row in chunk
            if row["is_html"]
        ]


def begin_reparse(crawl_id: int) -> None:
    with transaction() as db:
        if value(db, "SELECT state FROM crawls WHERE id = %s", [crawl_id]) == "running":
            raise CrawlyardError(f"Crawl {crawl_id} is running: pause it, or wait for its end.")


def save_extractions(documents: dict[int, Document]) -> None:
    texts: dict[bytes, str] = {}
    rows = [
        {
            "id": url_id,
            "extracted": Raw(found.extracted or "null"),
            "hash": found.main_text and note_text(texts, found.main_text),
        }
        for url_id, found in documents.items()
    ]
    with transaction(by_index=True) as db:
        save_texts(db, texts)
        db.execute(
            """UPDATE documents SET extracted = n.extracted, main_text_hash = n.hash
               FROM json_to_recordset(%s) n(id int8, extracted jsonb, hash bytea) WHERE url_id = n.id""",
            [as_json(rows)],
        )


def end_reparse(crawl_id: int, options: CrawlOptions) -> None:
    """So that a recrawl extracts the same fields."""
    with transaction() as db:
        save_options(db, crawl_id, options)
