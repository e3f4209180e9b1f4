"""The tables."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    # A btree refuses long keys, so URLs are unique by their hash. `convert_to` is not immutable; this decode is.
    op.execute(r"""
        CREATE FUNCTION crawlyard.url_key(crawl_id int8, role text, url text) RETURNS bytea
        LANGUAGE sql IMMUTABLE PARALLEL SAFE
        RETURN substr(sha256(int8send(crawl_id) || decode(role || replace(url, E'\\', E'\\\\'), 'escape')), 1, 16)
    """)
    op.create_table(
        "bodies",
        sa.Column("hash", sa.LargeBinary(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("hash"),
    )
    op.create_table(
        "crawls",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), server_default=sa.text("'running'"), nullable=False),
        sa.Column("stop_reason", sa.Text()),
        sa.Column("options", postgresql.JSONB(), nullable=False),
        sa.Column("roots", postgresql.ARRAY(sa.Text()), server_default=sa.text("'{}'"), nullable=False),
        sa.Column("version", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("revision", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("reuses", postgresql.ARRAY(sa.BigInteger()), server_default=sa.text("'{}'"), nullable=False),
        sa.Column("schedule_id", sa.BigInteger()),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.Column("running_since", sa.DateTime(timezone=True), server_default=sa.text("now()")),
        sa.Column("run_seconds", sa.Double(), server_default="0", nullable=False),
        sa.Column("queued", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("fetched", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("failed", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("skipped", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("pending", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("requests", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("retries", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("bytes", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("cache_hits", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("cache_misses", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("bytes_saved", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("tallies", postgresql.JSONB(), server_default=sa.text("'{}'"), nullable=False),
        sa.CheckConstraint("state IN ('running', 'paused', 'finished', 'cancelled')", name="crawls_state"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("crawls_by_name", "crawls", ["name", "id"])
    op.create_table(
        "documents",
        sa.Column("url_id", sa.BigInteger(), nullable=False),
        sa.Column("word_count", sa.Integer(), nullable=False),
        sa.Column("content_hash", sa.LargeBinary(), nullable=False),
        sa.Column("text_hash", sa.LargeBinary(), nullable=False),
        sa.Column("title", sa.Text()),
        sa.Column("description", sa.Text()),
        sa.Column("h1", sa.Text()),
        sa.Column("language", sa.Text()),
        sa.Column("canonical", sa.Text()),
        sa.Column("charset", sa.Text(), nullable=False),
        sa.Column("main_start", sa.Integer(), nullable=False),
        sa.Column("main_length", sa.Integer(), nullable=False),
        sa.Column("title_count", sa.Integer(), nullable=False),
        sa.Column("description_count", sa.Integer(), nullable=False),
        sa.Column("h1_count", sa.Integer(), nullable=False),
        sa.Column("rendered", sa.Boolean(), nullable=False),
        sa.Column("element_ids", postgresql.ARRAY(sa.Text())),
        sa.Column("json_ld", postgresql.JSONB()),
        sa.Column("json_ld_error", sa.Text()),
        sa.Column("open_graph", postgresql.JSONB()),
        sa.Column("extracted", postgresql.JSONB()),
        sa.Column("main_text_hash", sa.LargeBinary()),
        sa.Column("headers", postgresql.JSONB(), nullable=False),
        sa.PrimaryKeyConstraint("url_id"),
    )
    op.create_table(
        "domains",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("worker_id", sa.Text()),
        sa.Column(
            "offered_until", sa.DateTime(timezone=True), server_default=sa.text("to_timestamp(0)"), nullable=False
        ),
        sa.Column(
            "last_request_at", sa.DateTime(timezone=True), server_default=sa.text("to_timestamp(0)"), nullable=False
        ),
        sa.Column(
            "next_request_at", sa.DateTime(timezone=True), server_default=sa.text("to_timestamp(0)"), nullable=False
        ),
        sa.Column("throttle", sa.Double(), server_default="0", nullable=False),
        sa.Column("latency", sa.Double(), server_default="0.25", nullable=False),
        sa.Column("refusals", sa.Integer(), server_default="0", nullable=False),
        sa.Column("hold", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name", name="domains_once"),
    )
    op.create_index("domains_by_owner", "domains", ["worker_id"], postgresql_where=sa.text("worker_id IS NOT NULL"))
    op.create_table(
        "frontier",
        sa.Column("site_id", sa.BigInteger(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("url_id", sa.BigInteger(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("site_id", "depth", "url_id"),
    )
    op.create_table(
        "leases",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("url_ids", postgresql.ARRAY(sa.BigInteger()), nullable=False),
        sa.Column("is_probe", sa.Boolean(), nullable=False),
        sa.Column("claimed", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "page_links",
        sa.Column("url_id", sa.BigInteger(), nullable=False),
        sa.Column("targets", postgresql.ARRAY(sa.BigInteger()), nullable=False),
        sa.Column("kinds", sa.Text(), nullable=False),
        sa.Column("anchors", postgresql.ARRAY(sa.Text())),
        sa.Column("rels", postgresql.ARRAY(sa.Text())),
        sa.Column("fragments", postgresql.ARRAY(sa.Text())),
        sa.PrimaryKeyConstraint("url_id"),
    )
    op.create_table(
        "ranks",
        sa.Column("url_id", sa.BigInteger(), nullable=False),
        sa.Column("rank", sa.Double()),
        sa.Column("own_domain_share", sa.Double()),
        sa.Column("inlinks", sa.Integer(), nullable=False),
        sa.Column("sources", postgresql.ARRAY(sa.BigInteger()), nullable=False),
        sa.PrimaryKeyConstraint("url_id"),
    )
    op.create_table(
        "responses",
        sa.Column("url_id", sa.BigInteger(), nullable=False),
        sa.Column("headers", postgresql.JSONB(), nullable=False),
        sa.Column("body_hash", sa.LargeBinary()),
        sa.Column("rendered_hash", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("url_id"),
    )
    op.create_table(
        "schedules",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("cron", sa.Text(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("keep", sa.Integer()),
        sa.Column("next_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("recipe", postgresql.JSONB(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name", name="schedules_once"),
    )
    op.create_table(
        "search_entries",
        sa.Column("url_id", sa.BigInteger(), nullable=False),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("words", postgresql.TSVECTOR(), nullable=False),
        sa.PrimaryKeyConstraint("url_id"),
    )
    op.create_index("search_entries_by_word", "search_entries", ["words"], postgresql_using="gin")
    op.create_table(
        "sitemap_entries",
        sa.Column("sitemap_id", sa.BigInteger(), nullable=False),
        sa.Column("url_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("sitemap_id", "url_id"),
    )
    op.create_index("sitemap_entries_by_url", "sitemap_entries", ["url_id"])
    op.create_table(
        "texts",
        sa.Column("hash", sa.LargeBinary(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("hash"),
    )
    op.create_table(
        "tries",
        sa.Column("url_id", sa.BigInteger(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seconds", sa.REAL(), nullable=False),
        sa.Column("status", sa.SmallInteger()),
        sa.Column("reason", sa.Text()),
        sa.Column("detail", sa.Text()),
        sa.PrimaryKeyConstraint("url_id", "attempt"),
    )
    op.create_table(
        "urls",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("site_id", sa.BigInteger()),
        sa.Column("found_on", sa.BigInteger()),
        sa.Column("redirect_to_id", sa.BigInteger()),
        sa.Column("fetched_at", sa.DateTime(timezone=True)),
        sa.Column("size", sa.BigInteger()),
        sa.Column("seconds", sa.REAL()),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("refusals", sa.Integer(), nullable=False),
        sa.Column("faults", sa.SmallInteger(), nullable=False),
        sa.Column("status", sa.SmallInteger()),
        sa.Column("via", sa.SmallInteger(), nullable=False),
        sa.Column("seed", sa.SmallInteger(), nullable=False),
        sa.Column("hops", sa.SmallInteger(), nullable=False),
        sa.Column("growth", sa.SmallInteger(), nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("is_check", sa.Boolean(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("state", sa.Text()),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("detail", sa.Text()),
        sa.Column("content_type", sa.Text()),
        sa.Column("redirect_to", sa.Text()),
        sa.Column("suspicion", sa.Text()),
        sa.Column("directives", postgresql.ARRAY(sa.Text())),
        sa.CheckConstraint("state IN ('queued', 'fetched', 'failed', 'skipped')", name="urls_state"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("urls_by_crawl", "urls", ["crawl_id", "id"])
    op.create_index("urls_once", "urls", [sa.literal_column("crawlyard.url_key(crawl_id, role, url)")], unique=True)
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("concurrency", sa.Integer(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("trouble", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "analyses",
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["crawl_id"], ["crawls.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("crawl_id", "kind"),
    )
    op.create_table(
        "chores",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("page_ids", postgresql.ARRAY(sa.BigInteger())),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["crawl_id"], ["crawls.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("chores_by_kind", "chores", ["kind", "due_at"])
    op.create_table(
        "crawl_stats",
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("queued", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("fetched", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("failed", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("requests", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("retries", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("bytes", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("response_seconds", sa.Double(), server_default="0", nullable=False),
        sa.Column("status_2xx", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("status_3xx", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("status_4xx", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("status_5xx", sa.BigInteger(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(["crawl_id"], ["crawls.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("crawl_id", "at"),
    )
    op.create_table(
        "credentials",
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("options", postgresql.JSONB(), nullable=False),
        sa.Column("origins", postgresql.ARRAY(sa.Text()), server_default=sa.text("'{}'"), nullable=False),
        sa.ForeignKeyConstraint(["crawl_id"], ["crawls.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("crawl_id"),
    )
    op.create_table(
        "findings",
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("check_name", sa.Text(), nullable=False),
        sa.Column("url_id", sa.BigInteger(), nullable=False),
        sa.Column("severity", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text()),
        sa.Column("linked_from", postgresql.JSONB()),
        sa.ForeignKeyConstraint(["crawl_id"], ["crawls.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("crawl_id", "check_name", "url_id"),
    )
    op.create_table(
        "fingerprints",
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("fingerprint", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["crawl_id"], ["crawls.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("crawl_id", "fingerprint"),
    )
    op.create_table(
        "likenesses",
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("url_id", sa.BigInteger(), nullable=False),
        sa.Column("cluster", sa.BigInteger(), nullable=False),
        sa.Column("similar_to", sa.BigInteger(), nullable=False),
        sa.Column("similarity", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["crawl_id"], ["crawls.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("crawl_id", "kind", "url_id"),
    )
    op.create_table(
        "listed_urls",
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("expected", sa.Text()),
        sa.Column("columns", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["crawl_id"], ["crawls.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("crawl_id", "position"),
    )
    op.create_table(
        "origins",
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), server_default=sa.text("'pending'"), nullable=False),
        sa.Column("rules", sa.Text(), server_default=sa.text("''"), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("detail", sa.Text()),
        sa.Column("fetched_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(["crawl_id"], ["crawls.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("crawl_id", "origin"),
    )
    op.create_table(
        "sites",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("domain_id", sa.BigInteger(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True)),
        sa.Column("held_until", sa.DateTime(timezone=True), server_default=sa.text("to_timestamp(0)"), nullable=False),
        sa.Column("admitted", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("queued", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("crawl_delay", sa.Double(), server_default="0", nullable=False),
        sa.Column("failures", sa.Integer(), server_default="0", nullable=False),
        sa.Column("cookies", postgresql.JSONB(), server_default=sa.text("'[]'"), nullable=False),
        sa.ForeignKeyConstraint(["crawl_id"], ["crawls.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("domain_id", "crawl_id", name="sites_once"),
    )
    op.create_index("sites_by_due_time", "sites", ["crawl_id", "due_at"])
    op.create_table(
        "traps",
        sa.Column("crawl_id", sa.BigInteger(), nullable=False),
        sa.Column("suspicion", sa.Text(), nullable=False),
        sa.Column("used", sa.BigInteger(), server_default="0", nullable=False),
        sa.ForeignKeyConstraint(["crawl_id"], ["crawls.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("crawl_id", "suspicion"),
    )
    _tune_storage()


def _tune_storage() -> None:
    for table in ("frontier", "leases", "sites", "crawls", "domains", "workers"):
        op.execute(f"""
            ALTER TABLE {table} SET (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 1000,
                                     autovacuum_vacuum_cost_delay = 0, vacuum_truncate = off)
        """)
    op.execute("ALTER TABLE bodies ALTER body SET STORAGE EXTERNAL")
    op.execute("""
        DO $$ BEGIN
            ALTER TABLE texts ALTER text SET COMPRESSION lz4;
            ALTER TABLE documents ALTER element_ids SET COMPRESSION lz4, ALTER json_ld SET COMPRESSION lz4;
            ALTER TABLE page_links ALTER targets SET COMPRESSION lz4, ALTER anchors SET COMPRESSION lz4,
                                   ALTER rels SET COMPRESSION lz4, ALTER fragments SET COMPRESSION lz4;
        EXCEPTION WHEN feature_not_supported THEN NULL;
        END $$
    """)
