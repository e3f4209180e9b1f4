"""Tables for the corpus of each crawl name: the latest good copy of every page. `services.corpus` writes them."""

from datetime import datetime
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB

from crawlyard.models.database import SCHEMA

from .columns import Table, Timestamp, column, identity, optional_text


class Corpus(Table, table=True):
    """The corpus of one crawl name. Lock this row before changing the corpus."""

    __tablename__ = "corpora"
    __table_args__ = (sa.UniqueConstraint("name", name="corpora_once"),)

    id: int = identity()
    name: str = column(sa.Text)
    identity: str | None = optional_text()  # Only crawls with this `Crawl.identity` are merged into it.
    first_cursor: int = column(sa.BigInteger, default="0")  # Lower cursors belong to a corpus that was deleted.


class CorpusPage(Table, table=True):
    """The latest good copy of one URL, across the crawls of a name.

    It has a `page_id` while its crawl exists, a `kept_copy` after that, or `gone_because` if it has left the site.
    """

    __tablename__ = "corpus_pages"
    __table_args__ = (
        sa.Index("corpus_pages_by_cursor", "corpus_id", "cursor"),
        sa.Index("corpus_pages_by_page", "page_id", postgresql_where=sa.text("page_id IS NOT NULL")),
    )

    key: bytes = column(sa.LargeBinary, key=True)  # a hash of the corpus and the URL
    corpus_id: int = column(sa.BigInteger)
    page_id: int | None = column(sa.BigInteger, null=True)
    cursor: int = column(sa.BigInteger)  # of its last change, or 0 if the URL was already gone when first seen
    added_cursor: int = column(sa.BigInteger)
    first_seen: datetime = column(Timestamp)
    last_changed: datetime = column(Timestamp)
    last_confirmed: datetime = column(Timestamp)
    as_of: datetime = column(Timestamp)  # Older results are ignored, because crawls may end in any order.
    scope_hash: UUID = column(sa.Uuid)  # Only a crawl with this scope can mark the page as no longer linked.
    fields_hash: UUID = column(sa.Uuid)
    cleaned_fields_hash: UUID | None = column(sa.Uuid, null=True)  # the same, but of the Markdown without boilerplate
    text_hash: bytes | None = column(sa.LargeBinary, null=True)
    url: str = column(sa.Text)
    gone_because: str | None = optional_text()
    kept_copy: dict[str, Any] | None = column(JSONB, null=True)  # the page itself, once its crawl is deleted


class ChunkFeed(Table, table=True):
    """Keeps the chunks of a corpus at one size, from the first time that `updates --chunks` asks for that size."""

    __tablename__ = "chunk_feeds"
    __table_args__ = (sa.UniqueConstraint("corpus_id", "chunk_size", name="chunk_feeds_once"),)

    id: int = identity()
    corpus_id: int = column(sa.BigInteger, sa.ForeignKey(f"{SCHEMA}.corpora.id", ondelete="CASCADE"))
    chunk_size: int = column(sa.Integer)
    page_cursor: int = column(sa.BigInteger, default="0")  # The pages up to this cursor have been split.


class FeedChunk(Table, table=True):
    """The latest change to one chunk."""

    __tablename__ = "feed_chunks"
    __table_args__ = (sa.Index("feed_chunks_by_cursor", "feed_id", "cursor"),)

    feed_id: int = column(sa.BigInteger, sa.ForeignKey(f"{SCHEMA}.chunk_feeds.id", ondelete="CASCADE"), key=True)
    page_key: bytes = column(sa.LargeBinary, key=True)
    id: str = column(sa.Text, key=True)
    cursor: int = column(sa.BigInteger)
    content: dict[str, Any] | None = column(JSONB, null=True)  # null if the chunk was deleted
