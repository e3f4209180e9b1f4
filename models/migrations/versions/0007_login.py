"""Remembers which URLs the markup marks as actions, and why a crawl could not log in."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.execute("ALTER TABLE crawlyard.urls ADD is_action bool NOT NULL DEFAULT false")
    op.execute("ALTER TABLE crawlyard.crawls ADD login_problem text")
    # The search index is built on demand, and now splits the scripts that have no spaces.
    op.execute("TRUNCATE crawlyard.search_entries")
    op.execute("DELETE FROM crawlyard.analyses WHERE kind = 'search'")
    # A sitemap that robots.txt did not name was a guess.
    op.execute("""UPDATE crawlyard.urls u SET link_type = 3 FROM crawlyard.origins o
                  WHERE u.role = 'sitemap' AND u.crawl_id = o.crawl_id AND u.url = o.origin || '/sitemap.xml'
                    AND o.rules NOT ILIKE '%sitemap%'""")
