"""Writes what was read from pages: their fields, their text and their links."""

import hashlib

from ..web.records import Document
from .database import Connection, as_json, insert, values

TEXTS_LOCK = 0x63726177_0002  # shared by writers; taken alone to delete the texts that no page uses


def _bytea(digest: bytes) -> str:
    return "\\x" + digest.hex()


def save_documents(db: Connection, pages: list[tuple[int, Document, list[int]]]) -> None:
    """Each page comes with its URL's id and the ids of its links' targets."""
    if not pages:
        return
    texts: dict[bytes, bytes] = {}
    documents, links = [], []
    for url_id, document, targets in pages:
        documents.append(
            {
                "url_id": url_id,
                "word_count": document.word_count,
                "content_hash": _bytea(document.content_hash),
                "text_hash": _bytea(_note_text(texts, document.text)),
                "title": document.title,
                "description": document.description,
                "h1": document.h1,
                "language": document.language,
                "canonical": document.canonical,
                "charset": document.charset,
            }
        )
        if targets:
            found = document.links
            links.append(
                {
                    "url_id": url_id,
                    "targets": targets,
                    "kinds": found.kinds,
                    "anchors": found.anchors,
                    "rels": found.rels if any(found.rels) else None,
                    "fragments": found.fragments if any(found.fragments) else None,
                }
            )
    _save_texts(db, texts)
    insert(db, "documents", documents)
    insert(db, "page_links", links)


def _note_text(texts: dict[bytes, bytes], text: str) -> bytes:
    encoded = text.encode()
    digest = hashlib.sha256(encoded).digest()[:16]
    texts[digest] = encoded
    return digest


def _save_texts(db: Connection, texts: dict[bytes, bytes]) -> None:
    db.execute("SELECT pg_advisory_xact_lock_shared(%s)", [TEXTS_LOCK])
    query = "SELECT hash FROM json_array_elements_text(%s) wanted JOIN texts ON hash = decode(wanted, 'hex')"
    stored = set(values(db, query, [as_json([digest.hex() for digest in texts])]))
    # Sorted, so that two crawls that insert the same texts cannot deadlock.
    if new := sorted(texts.keys() - stored):
        db.execute(
            """INSERT INTO texts SELECT hash, convert_from(text, 'UTF8') FROM unnest(%b::bytea[], %b::bytea[]) n(hash, text)
               ON CONFLICT DO NOTHING""",
            [new, [texts[digest] for digest in new]],
        )
