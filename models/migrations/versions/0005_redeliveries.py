"""Counts each URL's redeliveries, and keeps the pause that a site asked for apart from a crawl's own delay."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute("ALTER TABLE crawlyard.urls ADD redeliveries int2 NOT NULL DEFAULT 0")
    op.execute("ALTER TABLE crawlyard.domains ADD paused_until timestamptz NOT NULL DEFAULT to_timestamp(0)")
    op.execute("UPDATE crawlyard.domains SET paused_until = next_request_at WHERE hold IN ('paused', 'crawl_delay')")
