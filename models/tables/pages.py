"""Tables for URLs and their content. Most have no foreign keys, because checking one costs as much as the insert."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from .columns import Table, Timestamp, column, crawl_reference, identity, optional_text


class Url(Table, table=True):
    """A URL that a crawl may request. Its state is null if the crawl has not admitted it, as when it is out of scope.

    Most external links and assets have no row. `frontier.targets` decides which do.
    """

    __tablename__ = "urls"
    __table_args__ = (
        sa.Index("urls_once", sa.text("crawlyard.url_key(crawl_id, role, url)"), unique=True),
        sa.Index(
            "urls_by_standard_url",
            sa.text("crawlyard.url_key(crawl_id, role, crawlyard.standard_url(url))"),
            postgresql_where=sa.text("strpos(url, '%') > 0"),
        ),
        sa.Index("urls_by_crawl", "crawl_id", "id"),
        sa.Index("urls_by_url", "url", postgresql_using="hash"),  # A B-tree would refuse a long URL.
        sa.CheckConstraint("state IN ('queued', 'fetched', 'failed', 'skipped')", name="urls_state"),
    )

    id: int = identity()
    crawl_id: int = column(sa.BigInteger)
    crawl_domain_id: int | None = column(sa.BigInteger, null=True)
    found_on: int | None = column(sa.BigInteger, null=True)  # the URL with the best link to it
    redirect_to_id: int | None = column(sa.BigInteger, null=True)
    fetched_at: datetime | None = column(Timestamp, null=True)
    size: int | None = column(sa.BigInteger, null=True)
    seconds: float | None = column(sa.REAL, null=True)
    depth: int = column(sa.Integer)  # clicks from a start URL, or one of the constants in `models.urls`
    attempts: int = column(sa.Integer)
    rate_limits: int = column(sa.Integer)  # attempts that returned 429, 430 or 503
    temporary_errors: int = column(sa.SmallInteger)  # attempts that had any other temporary error
    redeliveries: int = column(sa.SmallInteger, default="0")  # consecutive leases that expired before it was stored
    status: int | None = column(sa.SmallInteger, null=True)
    link_type: int = column(sa.SmallInteger)  # a LinkType
    seed: int = column(sa.SmallInteger)  # a Seed
    hops: int = column(sa.SmallInteger)  # This, growth, sequence and trap_pattern form its Lineage, for trap detection.
    growth: int = column(sa.SmallInteger)
    sequence: int = column(sa.Integer)
    is_link_check: bool = column(sa.Boolean)  # an external link or an asset, requested without its body
    is_action: bool = column(sa.Boolean, default="false")  # A link to it has an attribute such as data-method.
    is_listed: bool = column(sa.Boolean, default="false")  # in a sitemap or an attached file, so --depth does not apply
    role: str = column(sa.Text)  # page, robots or sitemap
    state: str | None = optional_text()
    url: str = column(sa.Text)
    reason: str | None = optional_text()
    detail: str | None = optional_text()
    content_type: str | None = optional_text()
    redirect_to: str | None = optional_text()
    request_url: str | None = (
        optional_text()
    )  # what to request instead: another spelling, or where a robots.txt redirects
    trap_pattern: str | None = optional_text()
    directives: list[str] | None = column(ARRAY(sa.Text), null=True)
    traits: int | None = column(sa.SmallInteger, null=True)  # the sum of its response's `Trait`s
    index_block: str | None = (
        optional_text()
    )  # what prevents indexing: noindex, unavailable_after, refresh, canonical or robots
    validator: str | None = optional_text()  # for files only: the ETag or Last-Modified value, or an empty string
    certificate_ends: datetime | None = column(Timestamp, null=True)  # on the URLs that opened a TLS connection
    certificate_starts: datetime | None = column(Timestamp, null=True)
    sitemap_errors: list[str] | None = column(ARRAY(sa.Text), null=True)  # how a sitemap breaks the protocol


class Document(Table, table=True):
    __tablename__ = "documents"
    __table_args__ = (
        sa.Index("documents_by_text", "text_hash"),
        sa.Index("documents_by_main_text", "main_text_hash", postgresql_where=sa.text("main_text_hash IS NOT NULL")),
    )

    url_id: int = column(sa.BigInteger, key=True)
    word_count: int = column(sa.Integer)
    content_hash: bytes = column(sa.LargeBinary)
    text_hash: bytes = column(sa.LargeBinary)
    title: str | None = optional_text()
    description: str | None = optional_text()
    h1: str | None = optional_text()
    language: str | None = optional_text()
    canonical: str | None = optional_text()
    charset: str | None = optional_text()
    main_start: int = column(sa.Integer)
    main_length: int = column(sa.Integer)
    title_count: int = column(sa.Integer)
    description_count: int = column(sa.Integer)
    h1_count: int = column(sa.Integer)
    rendered: bool = column(sa.Boolean)
    element_ids: list[str] | None = column(ARRAY(sa.Text), null=True)
    json_ld: list[Any] | None = column(JSONB, null=True)
    json_ld_error: str | None = optional_text()
    open_graph: dict[str, str] | None = column(JSONB, null=True)
    extracted: dict[str, Any] | None = column(JSONB, null=True)
    main_text_hash: bytes | None = column(sa.LargeBinary, null=True)
    headers: dict[str, list[str]] = column(JSONB)  # those that a recrawl compares or sends back
    facts: dict[str, Any] | None = column(JSONB, null=True)  # for the audit; null if an earlier release read the page
    file_kind: str | None = optional_text()  # pdf, docx, markdown, text or data; null for HTML
    items: dict[str, list[Any]] | None = column(JSONB, null=True)  # by kind
    heading_ids: list[Any] | None = column(JSONB, null=True)  # the headings and reference entries of its main text
    fingerprints: list[Any] | None = column(JSONB, null=True)  # of its parts, for finding boilerplate
    microdata: list[Any] | None = column(JSONB, null=True)  # its microdata and RDFa, in the form of JSON-LD
    headings: list[str] | None = column(ARRAY(sa.Text), null=True)  # the first ones, such as "h2: Delivery"
    item_fields: list[Any] | None = column(JSONB, null=True)  # the order and types of the fields in the parser's items
    parser_hash: str | None = optional_text()  # of the parser's code, if it succeeded and the page may be reused


class Text(Table, table=True):
    """A page's text. Each distinct text is stored once and shared by all crawls."""

    __tablename__ = "texts"

    hash: bytes = column(sa.LargeBinary, key=True)
    text: str = column(sa.Text)


class Boilerplate(Table, table=True):
    """The fingerprints of the parts that repeat across one host or folder of a crawl.

    It is deleted after the crawl's pages, not with its row, because a corpus may still have to copy those pages.
    """

    __tablename__ = "boilerplate"

    crawl_id: int = column(sa.BigInteger, key=True)
    scope: str = column(sa.Text, key=True)  # the start of its URLs
    fingerprints: list[int] = column(ARRAY(sa.BigInteger))


class PageLinks(Table, table=True):
    """A page's links as parallel arrays, which take a sixth of the space of one row per link."""

    __tablename__ = "page_links"

    url_id: int = column(sa.BigInteger, key=True)
    targets: list[str] = column(ARRAY(sa.Text))
    kinds: str = column(sa.Text)
    anchors: list[str | None] | None = column(ARRAY(sa.Text), null=True)  # null with --no-links
    rels: list[str | None] | None = column(ARRAY(sa.Text), null=True)
    fragments: list[str | None] | None = column(ARRAY(sa.Text), null=True)
    placements: str | None = optional_text()  # one letter per link, decoded by the SQL function `link_placement`
    certain_actions: list[str] | None = column(ARRAY(sa.Text), null=True)  # as in `Document`


class SitemapEntry(Table, table=True):
    __tablename__ = "sitemap_entries"
    __table_args__ = (sa.Index("sitemap_entries_by_url", "url_id"),)

    sitemap_id: int = column(sa.BigInteger, key=True)
    url_id: int = column(sa.BigInteger, key=True)
    lastmod: str | None = optional_text()  # as written
    alternates: list[list[str]] | None = column(JSONB, null=True)  # pairs of an hreflang code and a URL


class Try(Table, table=True):
    """One attempt to fetch a URL. A URL that needed only one attempt has no rows here."""

    __tablename__ = "tries"

    url_id: int = column(sa.BigInteger, key=True)
    attempt: int = column(sa.Integer, key=True)
    at: datetime = column(Timestamp)
    seconds: float = column(sa.REAL)
    status: int | None = column(sa.SmallInteger, null=True)
    reason: str | None = optional_text()
    detail: str | None = optional_text()


class Response(Table, table=True):
    __tablename__ = "responses"
    __table_args__ = (
        sa.Index("responses_by_body", "body_hash", postgresql_where=sa.text("body_hash IS NOT NULL")),
        sa.Index("responses_by_rendered", "rendered_hash", postgresql_where=sa.text("rendered_hash IS NOT NULL")),
    )

    url_id: int = column(sa.BigInteger, key=True)
    headers: list[list[str]] = column(JSONB)
    body_hash: bytes | None = column(sa.LargeBinary, null=True)
    rendered_hash: bytes | None = column(sa.LargeBinary, null=True)


class Body(Table, table=True):
    """A response body, compressed with zstd. Each distinct body is stored once."""

    __tablename__ = "bodies"

    hash: bytes = column(sa.LargeBinary, key=True)
    body: bytes = column(sa.LargeBinary)


class ReleasedContent(Table, table=True):
    """A text or body that a page no longer references. It is deleted later unless another page still does."""

    __tablename__ = "released_content"

    id: int = identity()
    kind: str = column(sa.Text)  # its table: texts or bodies
    hash: bytes = column(sa.LargeBinary)


class ListedUrl(Table, table=True):
    """A row of the file given to --list."""

    __tablename__ = "listed_urls"

    crawl_id: int = crawl_reference(key=True)
    position: int = column(sa.Integer, key=True)
    url: str = column(sa.Text)
    expected: str | None = optional_text()
    columns: dict[str, str] = column(sa.JSON)
