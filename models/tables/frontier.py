"""Tables for the remaining work of running crawls, and for the workers that do it."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from .columns import Table, Timestamp, column, counter, crawl_reference, identity, optional_text


class Worker(Table, table=True):
    __tablename__ = "workers"

    id: str = column(sa.Text, key=True)
    queue: str = column(sa.Text)
    concurrency: int = column(sa.Integer)
    started_at: datetime = column(Timestamp, default="now()")
    seen_at: datetime = column(Timestamp, default="now()")
    expires_at: datetime = column(Timestamp)
    trouble: str | None = optional_text()


class CrawlDomain(Table, table=True):
    """One crawl's state for one domain."""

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
    due_at: datetime | None = column(Timestamp, null=True)
    held_until: datetime = column(Timestamp, default="to_timestamp(0)")
    admitted: int = counter()
    queued: int = counter()
    crawl_delay: float = column(sa.Double, default="0")
    failures: int = column(sa.Integer, default="0")
    cookies: list[dict[str, Any]] = column(JSONB, default="'[]'")


class Origin(Table, table=True):
    """The robots.txt rules of one origin, in one crawl."""

    __tablename__ = "origins"

    crawl_id: int = crawl_reference(key=True)
    origin: str = column(sa.Text, key=True)
    state: str = column(sa.Text, default="'pending'")
    rules: str = column(sa.Text, default="''")
    reason: str | None = optional_text()
    detail: str | None = optional_text()
    fetched_at: datetime | None = column(Timestamp, null=True)


class Frontier(Table, table=True):
    """A queued URL that is not in a lease. An infinite `due_at` has a special meaning: see `frontier.state.queue`."""

    __tablename__ = "frontier"
    __table_args__ = (
        sa.Index("frontier_by_origin", "awaited_origin", postgresql_where=sa.text("awaited_origin IS NOT NULL")),
    )

    crawl_domain_id: int = column(sa.BigInteger, key=True)
    depth: int = column(sa.Integer, key=True)
    url_id: int = column(sa.BigInteger, key=True)
    due_at: datetime = column(Timestamp)
    awaited_origin: str | None = optional_text()  # the origin whose robots.txt it is waiting for


class RedirectRoot(Table, table=True):
    """A folder that was added to a crawl's scope because a start URL redirects to it."""

    __tablename__ = "redirect_roots"

    crawl_id: int = crawl_reference(key=True)
    position: int = column(sa.Integer, key=True)
    folder: str = column(sa.Text)


class OutOfScopeLinks(Table, table=True):
    """Links to one site and folder outside the scope, for when it widens. See `frontier.state.out_of_scope`."""

    __tablename__ = "out_of_scope_links"
    __table_args__ = (sa.Index("out_of_scope_links_by_place", "crawl_id", "place"),)

    id: int = identity()
    crawl_id: int = crawl_reference()
    place: str = column(sa.Text(collation="C"))
    links: list[list[Any]] = column(sa.JSON)  # each a `frontier.targets.Link`


class UnindexedUrl(Table, table=True):
    """A fetched URL whose links are not yet in `out_of_scope_links`."""

    __tablename__ = "unindexed_urls"

    crawl_id: int = crawl_reference(key=True)
    url_id: int = column(sa.BigInteger, key=True)


class Lease(Table, table=True):
    __tablename__ = "leases"

    id: int = identity()
    crawl_id: int = column(sa.BigInteger)
    url_ids: list[int] = column(ARRAY(sa.BigInteger))
    is_probe: bool = column(sa.Boolean)
    claimed: bool = column(sa.Boolean, default="false")
    expires_at: datetime = column(Timestamp)


class Trap(Table, table=True):
    """How many URLs a crawl has followed for one suspected trap pattern, which count against the pattern's limit."""

    __tablename__ = "traps"

    crawl_id: int = crawl_reference(key=True)
    trap_pattern: str = column(sa.Text, key=True)
    used: int = counter()


class Fingerprint(Table, table=True):
    __tablename__ = "fingerprints"

    crawl_id: int = crawl_reference(key=True)
    fingerprint: int = column(sa.BigInteger, key=True)


class OutboxEntry(Table, table=True):
    """Work to do after a transaction commits, such as a webhook. It is added by that transaction, and deleted later."""

    __tablename__ = "outbox"
    __table_args__ = (sa.Index("outbox_by_kind", "kind", "due_at"),)

    id: int = identity()
    crawl_id: int = crawl_reference()
    kind: str = column(sa.Text)
    page_ids: list[int] | None = column(ARRAY(sa.BigInteger), null=True)
    attempts: int = column(sa.Integer, default="0")
    due_at: datetime = column(Timestamp, default="now()")
