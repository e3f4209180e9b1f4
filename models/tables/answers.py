"""What is computed from a crawl, and can be computed again."""

from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB, TSVECTOR

from .columns import Moment, Table, column, crawl_reference, optional_text


class Analysis(Table, table=True):
    """Which revision of a crawl its ranks, duplicates, findings or search index describe."""

    __tablename__ = "analyses"

    crawl_id: int = crawl_reference(key=True)
    kind: str = column(sa.Text, key=True)
    revision: int = column(sa.BigInteger)
    at: datetime = column(Moment, default="now()")


class Rank(Table, table=True):
    __tablename__ = "ranks"

    url_id: int = column(sa.BigInteger, key=True)
    rank: float | None = column(sa.Double, null=True)
    own_domain_share: float | None = column(sa.Double, null=True)
    inlinks: int = column(sa.Integer)
    sources: list[int] = column(ARRAY(sa.BigInteger))  # the first few pages that link here


class Duplicate(Table, table=True):
    __tablename__ = "likenesses"

    crawl_id: int = crawl_reference(key=True)
    kind: str = column(sa.Text, key=True)
    url_id: int = column(sa.BigInteger, key=True)
    cluster: int = column(sa.BigInteger)
    similar_to: int = column(sa.BigInteger)
    similarity: float = column(sa.Double)


class Finding(Table, table=True):
    __tablename__ = "findings"

    crawl_id: int = crawl_reference(key=True)
    check_name: str = column(sa.Text, key=True)
    url_id: int = column(sa.BigInteger, key=True)
    severity: str = column(sa.Text)
    detail: str | None = optional_text()
    linked_from: list[dict[str, str]] | None = column(JSONB, null=True)


class SearchEntry(Table, table=True):
    __tablename__ = "search_entries"
    __table_args__ = (sa.Index("search_entries_by_word", "words", postgresql_using="gin"),)

    url_id: int = column(sa.BigInteger, key=True)
    language: str = column(sa.Text)
    words: str = column(TSVECTOR)
