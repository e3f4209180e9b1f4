"""Remembers which URLs are marked as actions and why a crawl could not log in, and corrects stored answers."""

from alembic import op

revision = "0007"
down_revision = "0006"

# A fault of the proxy or of the login says nothing about the URL.
_CHECKED_URLS = """
    CREATE OR REPLACE VIEW crawlyard.checked_urls AS
    SELECT crawl_id, id, url, CASE WHEN link_type < 2 THEN 'external' ELSE 'asset' END AS kind, status, reason, detail,
           redirect_to,
           CASE WHEN state = 'queued' THEN 'queued'
                WHEN reason IN ('proxy', 'logged_out') OR detail LIKE 'robots.txt: the proxy %' THEN 'not_checked'
                WHEN status IN (401, 403, 405, 406, 407, 418, 429, 451, 503, 999) OR reason = 'robots' THEN 'blocked'
                WHEN reason = 'robots_unreachable' AND detail ~ 'status (429|503)' THEN 'blocked'
                WHEN state = 'fetched' AND status < 400 THEN 'ok'
                WHEN state = 'skipped' AND reason NOT IN ('robots_unreachable', 'domain_down', 'trap')
                     OR reason = 'private_address' THEN 'not_checked'
                ELSE 'broken' END AS verdict
    FROM crawlyard.urls WHERE is_link_check"""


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
    op.execute(_CHECKED_URLS)
