"""Gives each column one meaning, and a plain name."""

from alembic import op

revision = "0004"
down_revision = "0003"

_RENAMED = [
    ("urls", "via", "link_type"),
    ("urls", "refusals", "rate_limits"),
    ("urls", "is_check", "is_link_check"),
    ("schedules", "recipe", "request"),
]


def upgrade() -> None:
    for table, old, new in _RENAMED:
        op.execute(f"ALTER TABLE crawlyard.{table} RENAME {old} TO {new}")
    op.execute("ALTER TABLE crawlyard.crawls ADD retry_round int8 NOT NULL DEFAULT 0")
    op.execute("ALTER TABLE crawlyard.urls ADD robots_next_url text")
    op.execute("""UPDATE crawlyard.urls SET robots_next_url = redirect_to, redirect_to = NULL
                  WHERE role = 'robots' AND redirect_to IS NOT NULL""")
