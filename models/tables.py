"""The tables. Those written for every page have no foreign keys: checking one costs as much as the row."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from .columns import Moment, Table, column, counter, crawl_reference, identity, optional_text


class Crawl(Table, table=True):
    __tablename__ = "crawls"
    __table_args__ = (
        sa.CheckConstraint("state IN ('running', 'paused', 'finished', 'cancelled')", name="crawls_state"),
        sa.Index("crawls_by_name", "name", "id"),
    )

    id: int = identity()
    name: str = column(sa.Text)
    state: str = column(sa.Text, default="'running'")
    stop_reason: str | None = optional_text()
    options: dict[str, Any] = column(JSONB)
    roots: list[str] = column(ARRAY(sa.Text), default="'{}'")
    version: int = counter()
    created_at: datetime = column(Moment, default="now()")
    finished_at: datetime | None = column(Moment, null=True)
    running_since: datetime | None = column(Moment, default="now()", null=True)
    run_seconds: float = column(sa.Double, default="0")
    queued: int = counter()
    fetched: int = counter()
    failed: int = counter()
    skipped: int = counter()
    pending: int = counter()
    requests: int = counter()
    retries: int = counter()
    bytes: int = counter()
    tallies: dict[str, int] = column(JSONB, default="'{}'")


class Credentials(Table, table=True):
    """Kept apart from the crawl, so that no listing of crawls can show them."""

    __tablename__ = "credentials"

    crawl_id: int = crawl_reference(key=True)
    options: dict[str, Any] = column(JSONB)
    origins: list[str] = column(ARRAY(sa.Text), default="'{}'")


class CrawlStat(Table, table=True):
    """One second of a crawl. `queued` is a level; the other numbers are what that second added."""

    __tablename__ = "crawl_stats"

    crawl_id: int = crawl_reference(key=True)
    at: datetime = column(Moment, key=True)
    queued: int = counter()
    fetched: int = counter()
    failed: int = counter()
    requests: int = counter()
    retries: int = counter()
    bytes: int = counter()
    response_seconds: float = column(sa.Double, default="0")
    status_2xx: int = counter()
    status_3xx: int = counter()
    status_4xx: int = counter()
    status_5xx: int = counter()


class Worker(Table, table=True):
    __tablename__ = "workers"

    id: str = column(sa.Text, key=True)
    queue: str = column(sa.Text)
    concurrency: int = column(sa.Integer)
    started_at: datetime = column(Moment, default="now()")
    seen_at: datetime = column(Moment, default="now()")
    expires_at: datetime = column(Moment)
    trouble: str | None = optional_text()


class Domain(Table, table=True):
    """The unit of politeness, shared by all crawls. Only the worker that owns it may send to it."""

    __tablename__ = "domains"
    __table_args__ = (
        sa.UniqueConstraint("name", name="domains_once"),
        sa.Index("domains_by_owner", "worker_id", postgresql_where=sa.text("worker_id IS NOT NULL")),
    )

    id: int = identity()
    name: str = column(sa.Text)
    worker_id: str | None = optional_text()
    offered_until: datetime = column(Moment, default="to_timestamp(0)")
    last_request_at: datetime = column(Moment, default="to_timestamp(0)")
    next_request_at: datetime = column(Moment, default="to_timestamp(0)")
    throttle: float = column(sa.Double, default="0")
    latency: float = column(sa.Double, default="0.25")
    refusals: int = column(sa.Integer, default="0")
    hold: str | None = optional_text()


class Site(Table, table=True):
    """One crawl's part of one domain."""

    __tablename__ = "sites"
    __table_args__ = (
        sa.UniqueConstraint("domain_id", "crawl_id", name="sites_once"),
        sa.Index("sites_by_due_time", "crawl_id", "due_at"),
    )

    id: int = identity()
    crawl_id: int = crawl_reference()
    domain_id: int = column(sa.BigInteger)
    due_at: datetime | None = column(Moment, null=True)
    held_until: datetime = column(Moment, default="to_timestamp(0)")
    admitted: int = counter()
    queued: int = counter()
    crawl_delay: float = column(sa.Double, default="0")
    failures: int = column(sa.Integer, default="0")
    cookies: list[dict[str, Any]] = column(JSONB, default="'[]'")


class Origin(Table, table=True):
    """What robots.txt says of one origin, in one crawl."""

    __tablename__ = "origins"

    crawl_id: int = crawl_reference(key=True)
    origin: str = column(sa.Text, key=True)
    state: str = column(sa.Text, default="'pending'")
    rules: str = column(sa.Text, default="''")
    reason: str | None = optional_text()
    detail: str | None = optional_text()
    fetched_at: datetime | None = column(Moment, null=True)


class Url(Table, table=True):
    """Every URL that a crawl has seen. One with no state is out of scope, or only referred to."""

    __tablename__ = "urls"
    __table_args__ = (
        sa.Index("urls_once", sa.text("crawlyard.url_key(crawl_id, role, url)"), unique=True),
        sa.Index("urls_by_crawl", "crawl_id", "id"),
        sa.CheckConstraint("state IN ('queued', 'fetched', 'failed', 'skipped')", name="urls_state"),
    )

    id: int = identity()
    crawl_id: int = column(sa.BigInteger)
    site_id: int | None = column(sa.BigInteger, null=True)
    found_on: int | None = column(sa.BigInteger, null=True)
    redirect_to_id: int | None = column(sa.BigInteger, null=True)
    fetched_at: datetime | None = column(Moment, null=True)
    size: int | None = column(sa.BigInteger, null=True)
    seconds: float | None = column(sa.REAL, null=True)
    depth: int = column(sa.Integer)
    attempts: int = column(sa.Integer)
    refusals: int = column(sa.Integer)
    faults: int = column(sa.SmallInteger)
    status: int | None = column(sa.SmallInteger, null=True)
    via: int = column(sa.SmallInteger)
    seed: int = column(sa.SmallInteger)
    hops: int = column(sa.SmallInteger)
    growth: int = column(sa.SmallInteger)
    sequence: int = column(sa.Integer)
    is_check: bool = column(sa.Boolean)
    role: str = column(sa.Text)
    state: str | None = optional_text()
    url: str = column(sa.Text)
    reason: str | None = optional_text()
    detail: str | None = optional_text()
    content_type: str | None = optional_text()
    redirect_to: str | None = optional_text()
    suspicion: str | None = optional_text()
    directives: list[str] | None = column(ARRAY(sa.Text), null=True)


class Document(Table, table=True):
    __tablename__ = "documents"

    url_id: int = column(sa.BigInteger, key=True)
    word_count: int = column(sa.Integer)
    content_hash: bytes = column(sa.LargeBinary)
    text_hash: bytes = column(sa.LargeBinary)
    title: str | None = optional_text()
    description: str | None = optional_text()
    h1: str | None = optional_text()
    language: str | None = optional_text()
    canonical: str | None = optional_text()
    charset: str = column(sa.Text)


class Text(Table, table=True):
    """Each distinct text once, whichever crawls hold it."""

    __tablename__ = "texts"

    hash: bytes = column(sa.LargeBinary, key=True)
    text: str = column(sa.Text)


class PageLinks(Table, table=True):
    """A page's links as parallel arrays: a sixth of the space that a row for each link takes."""

    __tablename__ = "page_links"

    url_id: int = column(sa.BigInteger, key=True)
    targets: list[int] = column(ARRAY(sa.BigInteger))
    kinds: str = column(sa.Text)
    anchors: list[str | None] = column(ARRAY(sa.Text))
    rels: list[str | None] | None = column(ARRAY(sa.Text), null=True)
    fragments: list[str | None] | None = column(ARRAY(sa.Text), null=True)


class SitemapEntry(Table, table=True):
    __tablename__ = "sitemap_entries"
    __table_args__ = (sa.Index("sitemap_entries_by_url", "url_id"),)

    sitemap_id: int = column(sa.BigInteger, key=True)
    url_id: int = column(sa.BigInteger, key=True)


class Try(Table, table=True):
    """Every try of a URL, unless its first was also its last: that one is on the URL's own row."""

    __tablename__ = "tries"

    url_id: int = column(sa.BigInteger, key=True)
    attempt: int = column(sa.Integer, key=True)
    at: datetime = column(Moment)
    seconds: float = column(sa.REAL)
    status: int | None = column(sa.SmallInteger, null=True)
    reason: str | None = optional_text()
    detail: str | None = optional_text()


class Frontier(Table, table=True):
    """A queued URL is either here or in one lease. One that waits for robots.txt is due at infinity."""

    __tablename__ = "frontier"

    site_id: int = column(sa.BigInteger, key=True)
    depth: int = column(sa.Integer, key=True)
    url_id: int = column(sa.BigInteger, key=True)
    due_at: datetime = column(Moment)


class Lease(Table, table=True):
    __tablename__ = "leases"

    id: int = identity()
    crawl_id: int = column(sa.BigInteger)
    url_ids: list[int] = column(ARRAY(sa.BigInteger))
    is_probe: bool = column(sa.Boolean)
    claimed: bool = column(sa.Boolean, default="false")
    expires_at: datetime = column(Moment)


class Trap(Table, table=True):
    """How much of its allowance a suspect URL pattern has used."""

    __tablename__ = "traps"

    crawl_id: int = crawl_reference(key=True)
    suspicion: str = column(sa.Text, key=True)
    used: int = counter()


class Fingerprint(Table, table=True):
    __tablename__ = "fingerprints"

    crawl_id: int = crawl_reference(key=True)
    fingerprint: int = column(sa.BigInteger, key=True)
