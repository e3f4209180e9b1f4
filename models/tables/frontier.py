"""The work that is left, and who holds it."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from .columns import Moment, Table, column, counter, crawl_reference, identity, optional_text


class Worker(Table, table=True):
    __tablename__ = "workers"

    id: str = column(sa.Text, key=True)
    queue: str = column(sa.Text)
    concurrency: int = column(sa.Integer)
    started_at: datetime = column(Moment, default="now()")
    seen_at: datetime = column(Moment, default="now()")
    expires_at: datetime = column(Moment)
    trouble: str | None = optional_text()


class CrawlDomain(Table, table=True):
    """One crawl's part of one domain."""

    __tablename__ = "crawl_domains"
    __table_args__ = (
        sa.UniqueConstraint("domain_id", "crawl_id", name="crawl_domains_once"),
        sa.Index("crawl_domains_by_due_time", "crawl_id", "due_at"),
        sa.Index("crawl_domains_by_queued", "crawl_id", "queued", "admitted"),
        sa.Index(
            "crawl_domains_with_clear_cookies",
            "id",
            postgresql_where=sa.text("jsonb_typeof(cookies) = 'array' AND cookies <> '[]'"),
        ),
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


class Frontier(Table, table=True):
    """A queued URL is either here or in one lease. For an infinite `due_at`, see `frontier.state.queue`."""

    __tablename__ = "frontier"
    __table_args__ = (
        sa.Index("frontier_by_origin", "awaited_origin", postgresql_where=sa.text("awaited_origin IS NOT NULL")),
    )

    crawl_domain_id: int = column(sa.BigInteger, key=True)
    depth: int = column(sa.Integer, key=True)
    url_id: int = column(sa.BigInteger, key=True)
    due_at: datetime = column(Moment)
    awaited_origin: str | None = optional_text()  # whose robots.txt it waits for


class RedirectRoot(Table, table=True):
    """A folder that joined a crawl's scope because a seed redirects to it."""

    __tablename__ = "redirect_roots"

    crawl_id: int = crawl_reference(key=True)
    position: int = column(sa.Integer, key=True)
    folder: str = column(sa.Text)


class OutsideUrls(Table, table=True):
    """Some URLs of one place that were not a crawl's pages when its scope last widened. See `frontier.state.scope`."""

    __tablename__ = "outside_urls"

    crawl_id: int = crawl_reference(key=True)
    place: str = column(sa.Text(collation="C"), key=True)
    first_url_id: int = column(sa.BigInteger, key=True)
    url_ids: list[int] = column(ARRAY(sa.BigInteger))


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


class OutboxEntry(Table, table=True):
    """Something to do after a commit. It is written in that transaction, and deleted once it is done."""

    __tablename__ = "outbox"
    __table_args__ = (sa.Index("outbox_by_kind", "kind", "due_at"),)

    id: int = identity()
    crawl_id: int = crawl_reference()
    kind: str = column(sa.Text)
    page_ids: list[int] | None = column(ARRAY(sa.BigInteger), null=True)
    attempts: int = column(sa.Integer, default="0")
    due_at: datetime = column(Moment, default="now()")
