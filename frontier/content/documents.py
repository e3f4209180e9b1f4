"""Writes the fields, text, links and response bodies of pages."""

import hashlib
from collections.abc import Collection, Mapping, Sequence

from msgspec import Raw

from crawlyard.crawling.records import Links, Result
from crawlyard.models.database import Connection, as_json, insert, values

DOCUMENT_FIELDS = (
    "title", "description", "h1", "language", "canonical", "charset", "word_count", "main_start", "main_length",
    "title_count", "description_count", "h1_count", "json_ld_error", "file_kind", "parser_hash",
)  # fmt: skip
JSON_FIELDS = (
    "json_ld", "microdata", "open_graph", "extracted", "facts", "items", "heading_ids", "item_fields", "fingerprints",
)  # fmt: skip
_CONTENT_TYPES = {"texts": "text", "bodies": "bytea"}

# Locks the stored contents with these hashes against deletion, and returns their hashes.
_LOCK_CONTENTS = """SELECT hash FROM json_array_elements_text(%s) wanted JOIN {table} c ON hash = decode(wanted, 'hex')
                    FOR KEY SHARE OF c"""
# Inserts contents, and returns the hashes that no other transaction inserted first.
_ADD_CONTENTS = """INSERT INTO {table} SELECT * FROM unnest(%b::bytea[], %b::{type}[])
                   ON CONFLICT DO NOTHING RETURNING hash"""
_COPY_LINKS = (
    "COPY page_links (url_id, targets, kinds, anchors, rels, fragments, placements, certain_actions) FROM STDIN"
)


def as_bytea(digest: bytes) -> str:
    return "\\x" + digest.hex()


def only_of_kinds(links: Links, kinds: str) -> Links:
    """Keeps only the targets and kinds of the links that are of these kinds."""
    pairs = dict.fromkeys(pair for pair in zip(links.targets, links.kinds, strict=True) if pair[1].lower() in kinds)
    return Links([target for target, _ in pairs], "".join(kind for _, kind in pairs))


def save_documents(db: Connection, results: list[Result]) -> None:
    """Writes the fields and the text of the results that have a document."""
    if not (pages := [(result, result.document) for result in results if result.document]):
        return
    texts: dict[bytes, str] = {}
    documents = []
    for result, document in pages:
        row = {name: getattr(document, name) for name in DOCUMENT_FIELDS}
        row |= {name: Raw(content) for name in JSON_FIELDS if (content := getattr(document, name))}
        row |= {
            "url_id": result.job.url_id,
            "content_hash": as_bytea(document.content_hash),
            "text_hash": collect_text(texts, document.text),
            "main_text_hash": document.main_text and collect_text(texts, document.main_text),
            "element_ids": document.element_ids or None,
            "headings": None if document.file_kind else document.headings,
            "rendered": result.is_rendered,
            "headers": result.headers,
        }
        documents.append(row)
    save_by_hash(db, "texts", texts)
    insert(db, "documents", documents)


def save_links(db: Connection, results: list[Result], *, with_anchors: bool) -> None:
    """Writes the links of pages and stylesheets."""
    if not (sources := [(result, links) for result in results if (links := result.links) and links.targets]):
        return
    with db.cursor().copy(_COPY_LINKS) as copy:
        for result, links in sources:
            targets, anchors = _array(links.targets), _array(links.anchors) if with_anchors else None
            rels, fragments = (_array(column) if any(column) else None for column in (links.rels, links.fragments))
            actions = (result.document and result.document.certain_actions) or None
            copy.write_row(
                (result.job.url_id, targets, links.kinds, anchors, rels, fragments, links.placements, actions)
            )


def _array(items: Sequence[str | None]) -> object:
    """Builds an array literal via JSON, which is fast. Text that needs escaping is left to psycopg's slow adapter."""
    encoded = as_json(items)
    return items if "\\" in encoded else "{" + encoded[1:-1] + "}"


def collect_text(texts: dict[bytes, str], text: str) -> str:
    """Adds a text to `texts` for saving later, and returns its hash as a bytea literal."""
    digest = hashlib.sha256(text.encode()).digest()[:16]
    texts[digest] = text
    return as_bytea(digest)


def save_responses(db: Connection, results: list[Result]) -> None:
    """Writes the headers and bodies of responses, for --keep-bodies."""
    bodies: dict[bytes, bytes] = {}
    rows = []
    for result in results:
        if (response := result.response) and not result.is_reused:
            kept = {"body_hash": response.body, "rendered_hash": response.rendered}
            bodies.update(body for body in kept.values() if body)
            hashes = {name: as_bytea(body[0]) for name, body in kept.items() if body}
            rows.append({"url_id": result.job.url_id, "headers": response.headers, **hashes})
    save_by_hash(db, "bodies", bodies)
    insert(db, "responses", rows)


def hold_contents(db: Connection, table: str, hashes: Collection[bytes]) -> set[bytes]:
    """Locks texts or bodies against deletion until the transaction ends. Returns the hashes of those that exist."""
    if not hashes:
        return set()
    return set(values(db, _LOCK_CONTENTS.format(table=table), [as_json([digest.hex() for digest in hashes])]))


def save_by_hash(db: Connection, table: str, contents: Mapping[bytes, str | bytes]) -> None:
    """Inserts the texts or bodies that the table lacks, and locks the existing ones so that they are not deleted."""
    statement = _ADD_CONTENTS.format(table=table, type=_CONTENT_TYPES[table])
    missing = set(contents)
    while missing := missing - hold_contents(db, table, missing):
        new = sorted(missing)  # so that two crawls that insert the same contents cannot deadlock
        missing -= set(values(db, statement, [new, [contents[digest] for digest in new]]))
