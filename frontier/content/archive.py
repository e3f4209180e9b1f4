"""Reads the responses that were stored with --keep-bodies, and saves the results of parsing them again."""

from collections.abc import Iterator

from msgspec import Raw

from crawlyard.crawling.http.compression import unpacked
from crawlyard.crawling.records import Document, Job, KeptResponse, Result
from crawlyard.models.database import Record, as_json, records, transaction
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import CrawlyardError, PermissionDeniedError

from .documents import collect_text, save_by_hash

_CHUNK = 50
_NEEDED_HEADERS = ("content-disposition", "content-language")  # a file's type, and how numbers are written
_EXTRACTED_JSON = ("extracted", "items", "heading_ids", "item_fields", "fingerprints", "facts")

# The next few responses of a crawl, each with its body as it was downloaded or as it was rendered.
_NEXT_RESPONSES = f"""
    SELECT u.id, u.url, u.status, u.content_type, u.fetched_at, u.size, r.headers,
           coalesce(CASE WHEN %(as_rendered)s THEN r.rendered_body END, r.body) AS body,
           r.rendered_body IS NOT NULL AS is_rendered, EXISTS (SELECT FROM documents WHERE url_id = u.id) AS is_read
    FROM kept_responses r JOIN urls u ON u.id = r.page_id
    WHERE r.crawl_id = %(crawl)s AND r.page_id > %(after)s ORDER BY r.page_id LIMIT {_CHUNK}"""

# Whether a crawl keeps its responses, and whether they are withheld from the current role.
_ACCESS = """SELECT options -> 'keep_bodies',
                    CASE WHEN options -> 'keep_bodies' = 'true'
                         THEN (SELECT withheld FROM kept_responses WHERE crawl_id = c.id LIMIT 1) END
             FROM crawls c WHERE id = %s"""

# Replaces the pages' extracted data, and records the main texts that they no longer use. The URLs that the parser
# followed are not replaced, so a page that different code has now parsed can no longer be reused. Of the
# facts, only those about the items are replaced, because the others depend on headers that a reparse does not have.
_SAVE_EXTRACTIONS = """
    WITH replaced AS (
        UPDATE documents d SET extracted = n.extracted, main_text_hash = n.hash, items = n.items, heading_ids = n.heading_ids,
               item_fields = n.item_fields, fingerprints = n.fingerprints,
               parser_hash = CASE WHEN d.parser_hash = n.parser_hash THEN n.parser_hash END,
               facts = (d.facts - 'item_misses') || jsonb_strip_nulls(jsonb_build_object('item_misses', n.facts -> 'item_misses'))
        FROM json_to_recordset(%s) n(id int8, extracted jsonb, items jsonb, heading_ids jsonb, item_fields jsonb,
                                     fingerprints jsonb, facts jsonb, parser_hash text, hash bytea)
        JOIN documents before ON before.url_id = n.id
        WHERE d.url_id = n.id RETURNING nullif(before.main_text_hash, n.hash) AS hash)
    INSERT INTO released_content (kind, hash) SELECT DISTINCT 'texts', hash FROM replaced WHERE hash IS NOT NULL"""


def require_kept_bodies(crawl_id: int) -> None:
    """Raises an error unless the crawl stored its responses, and the database role may read them."""
    with transaction(by_index=True) as db:
        keeps_bodies, is_withheld = db.execute(_ACCESS, [crawl_id]).fetchone() or (False, False)
    if is_withheld:
        raise PermissionDeniedError(
            f"Crawl {crawl_id} has credentials, so its responses may contain session tokens, and a read-only role "
            "may not read them. Connect as the role that owns crawlyard's tables."
        )
    if not keeps_bodies:
        raise CrawlyardError(
            f"Crawl {crawl_id} ran without --keep-bodies, so its responses were not stored.",
            advice=Advice("recrawl_with", {"crawl": crawl_id, "flag": "--keep-bodies"}),
        )


def kept_responses(crawl_id: int, *, as_rendered: bool) -> Iterator[list[Record]]:
    """Yields a crawl's responses with their unpacked bodies, a few at a time."""
    after = 0
    while True:
        with transaction(by_index=True) as db:
            chunk = records(db, _NEXT_RESPONSES, {"crawl": crawl_id, "after": after, "as_rendered": as_rendered})
        if not chunk:
            return
        after = chunk[-1]["id"]
        yield [row | {"body": row["body"] and unpacked(row["body"])} for row in chunk]


def kept_pages(crawl_id: int) -> Iterator[list[Result]]:
    """Yields a crawl's parsed pages and files as if they had just been fetched, a few at a time."""
    for chunk in kept_responses(crawl_id, as_rendered=True):
        yield [
            Result(
                Job(row["id"], row["url"]),
                status=row["status"],
                content_type=row["content_type"],
                headers={name.lower(): [value] for name, value in row["headers"] if name.lower() in _NEEDED_HEADERS},
                body=row["body"],
                response=KeptResponse(row["headers"]),
                is_rendered=row["is_rendered"],
            )
            for row in chunk
            if row["is_read"]
        ]


def save_extractions(documents: dict[int, Document]) -> None:
    """Replaces the extracted fields, the items and the main text of the pages with these URL ids."""
    texts: dict[bytes, str] = {}
    rows = [
        {
            "id": url_id,
            **{name: Raw(getattr(found, name) or "null") for name in _EXTRACTED_JSON},
            "parser_hash": found.parser_hash,
            "hash": found.main_text and collect_text(texts, found.main_text),
        }
        for url_id, found in documents.items()
    ]
    with transaction(by_index=True) as db:
        save_by_hash(db, "texts", texts)
        db.execute(_SAVE_EXTRACTIONS, [as_json(rows)])
