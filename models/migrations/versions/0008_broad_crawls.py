"""Lets a crawl find what one robots.txt or one redirect concerns, and workers the live crawls, without a scan."""

from alembic import op

revision = "0008"
down_revision = "0007"

_STATEMENTS = [
    "ALTER TABLE crawlyard.frontier ADD awaited_origin text",
    """UPDATE crawlyard.frontier f SET awaited_origin = split_part(u.url, '/', 1) || '//' || split_part(u.url, '/', 3)
       FROM crawlyard.urls u WHERE u.id = f.url_id AND f.due_at = 'infinity'""",
    "CREATE INDEX frontier_by_origin ON crawlyard.frontier (awaited_origin) WHERE awaited_origin IS NOT NULL",
    """ALTER TABLE crawlyard.crawls ADD redirect_roots int8 NOT NULL DEFAULT 0,
                                    ADD last_filed_url_id int8 NOT NULL DEFAULT 0""",
    """CREATE TABLE crawlyard.redirect_roots (
           crawl_id int8 REFERENCES crawlyard.crawls ON DELETE CASCADE, position int, folder text NOT NULL,
           PRIMARY KEY (crawl_id, position))""",
    """CREATE TABLE crawlyard.outside_urls (
           crawl_id int8 REFERENCES crawlyard.crawls ON DELETE CASCADE, place text COLLATE "C", first_url_id int8,
           url_ids int8[] NOT NULL, PRIMARY KEY (crawl_id, place, first_url_id))""",
    "CREATE INDEX sites_by_queued ON crawlyard.sites (crawl_id, queued, admitted)",
    "CREATE INDEX crawls_not_ended ON crawlyard.crawls (state) WHERE state IN ('running', 'paused')",
]


def upgrade() -> None:
    for statement in _STATEMENTS:
        op.execute(statement)
