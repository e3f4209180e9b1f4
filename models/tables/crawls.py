"""Tables for crawls, their credentials and statistics, domains and schedules."""

from datetime import datetime
from typing import Any
from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from .columns import Table, Timestamp, column, counter, crawl_reference, identity, optional_text


class Crawl(Table, table=True):
    __tablename__ = "crawls"
    __table_args__ = (
        sa.CheckConstraint("state IN ('running', 'paused', 'finished', 'cancelled')", name="crawls_state"),
        sa.CheckConstraint("health IN ('ok', 'partial', 'failed')", name="crawls_health"),
        sa.Index("crawls_by_name", "name", "id"),
        sa.Index("good_crawls_by_name", "name", "id", postgresql_where=sa.text("health <> 'failed'")),
        sa.Index("crawls_not_ended", "state", postgresql_where=sa.text("state IN ('running', 'paused')")),
    )

    id: int = identity()
    name: str = column(sa.Text)
    state: str = column(sa.Text, default="'running'")
    stop_reason: str | None = optional_text()
    health: str | None = optional_text()  # null until the crawl has ended
    health_reasons: list[dict[str, str]] = column(JSONB, default="'[]'")
    is_accepted: bool = column(sa.Boolean, default="false")  # The user accepted it despite a failed health check.
    identity: str | None = optional_text()  # identifies its login; see `services.identity`
    scope_hash: UUID | None = column(sa.Uuid, null=True)  # of its start URLs and the options that select its pages
    login_problem: str | None = optional_text()  # why the crawl was paused automatically
    webhook_problem: str | None = optional_text()  # why its webhook was given up
    options: dict[str, Any] = column(JSONB)
    roots: list[str] = column(ARRAY(sa.Text), default="'{}'")
    redirect_roots: int = counter()  # how many rows of `redirect_roots` widen the scope beyond `roots`
    has_link_index: bool = column(sa.Boolean, default="false")  # whether `out_of_scope_links` is maintained
    version: int = counter()  # incremented when the options or `roots` change
    revision: int = counter()  # incremented on any change
    retry_round: int = counter()  # incremented when the user retries the crawl or gives a new login
    reuses: list[int] = column(ARRAY(sa.BigInteger), default="'{}'")  # earlier crawls, latest first
    is_reusable: bool = column(sa.Boolean, default="true")  # false if an earlier release stored its pages
    schedule_id: int | None = column(sa.BigInteger, null=True)
    created_at: datetime = column(Timestamp, default="now()")
    finished_at: datetime | None = column(Timestamp, null=True)
    running_since: datetime | None = column(Timestamp, default="now()", null=True)
    run_seconds: float = column(sa.Double, default="0")
    queued: int = counter()
    fetched: int = counter()
    failed: int = counter()
    skipped: int = counter()
    pending: int = counter()
    requests: int = counter()
    retries: int = counter()
    bytes: int = counter()
    cache_hits: int = counter()
    cache_misses: int = counter()
    bytes_saved: int = counter()
    tallies: dict[str, int] = column(JSONB, default="'{}'")


class Credentials(Table, table=True):
    """A crawl's secrets. They have their own table, so that listing crawls cannot expose them."""

    __tablename__ = "credentials"

    crawl_id: int = crawl_reference(key=True)
    options: dict[str, Any] = column(JSONB)
    # `OriginCredentials` describes these four.
    origins: list[str] = column(ARRAY(sa.Text), default="'{}'")
    other_origins: list[str] = column(ARRAY(sa.Text), default="'{}'")
    redirects: dict[str, str] = column(JSONB, default="'{}'")
    sign_in_links: list[str] = column(ARRAY(sa.Text), default="'{}'")


class CrawlStat(Table, table=True):
    """One second of a crawl. `queued` is the size of the queue; the other numbers count that second's events."""

    __tablename__ = "crawl_stats"

    crawl_id: int = crawl_reference(key=True)
    at: datetime = column(Timestamp, key=True)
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


class DeletedTotal(Table, table=True):
    """The amount that deleted crawls contributed to one counter in the metrics."""

    __tablename__ = "deleted_totals"

    name: str = column(sa.Text, key=True)
    total: int = column(sa.BigInteger)


class Domain(Table, table=True):
    """A domain's rate-limiting state, shared by all crawls. Only the worker that owns it may send it requests."""

    __tablename__ = "domains"
    __table_args__ = (
        sa.UniqueConstraint("name", name="domains_once"),
        sa.Index("domains_by_owner", "worker_id", postgresql_where=sa.text("worker_id IS NOT NULL")),
    )

    id: int = identity()
    name: str = column(sa.Text)
    worker_id: str | None = optional_text()
    offered_until: datetime = column(Timestamp, default="to_timestamp(0)")
    last_request_at: datetime = column(Timestamp, default="to_timestamp(0)")
    next_request_at: datetime = column(Timestamp, default="to_timestamp(0)")
    paused_until: datetime = column(Timestamp, default="to_timestamp(0)")  # set by Retry-After or Crawl-delay
    throttle: float = column(sa.Double, default="0")
    latency: float = column(sa.Double, default="0.25")
    refusals: int = column(sa.Integer, default="0")  # consecutive 429, 430 or 503 responses
    hold: str | None = optional_text()  # what limits the request rate


class Schedule(Table, table=True):
    __tablename__ = "schedules"
    __table_args__ = (sa.UniqueConstraint("name", name="schedules_once"),)

    id: int = identity()
    name: str = column(sa.Text)
    cron: str = column(sa.Text)
    timezone: str = column(sa.Text)
    keep: int | None = column(sa.Integer, null=True)
    next_at: datetime = column(Timestamp)
    request: dict[str, Any] = column(JSONB)  # the start URLs and options, including credentials
