"""Adds the view of kept responses, and the view that lets a read-only role mask sign-in links."""

from alembic import op

revision = "0018"
down_revision = "0017"

_KEPT_RESPONSES = """
    CREATE VIEW kept_responses AS
    SELECT u.crawl_id, u.id AS page_id, u.url, u.status, u.content_type, u.fetched_at AS timestamp,
           CASE WHEN access.is_full THEN r.headers WHEN NOT shown.withheld THEN (
               SELECT coalesce(jsonb_agg(header ORDER BY position), '[]')
               FROM jsonb_array_elements(r.headers) WITH ORDINALITY h(header, position)
               WHERE header ->> 0 !~* 'cookie|auth|token|secret|session|passw|key|jwt|[cx]srf|signature') END AS headers,
           CASE WHEN NOT shown.withheld THEN b.body END AS body,
           CASE WHEN NOT shown.withheld THEN rendered.body END AS rendered_body,
           shown.withheld
    FROM urls u
    JOIN responses r ON r.url_id = u.id
    JOIN crawls c ON c.id = u.crawl_id
    LEFT JOIN bodies b ON b.hash = r.body_hash
    LEFT JOIN bodies rendered ON rendered.hash = r.rendered_hash
    CROSS JOIN LATERAL (SELECT has_table_privilege('responses'::regclass, 'SELECT')) access(is_full)
    CROSS JOIN LATERAL (SELECT NOT access.is_full AND starts_with(c.identity, 'login') IS NOT FALSE) shown(withheld)"""

_SIGN_IN_PAGES = """
    CREATE VIEW sign_in_pages AS
    SELECT c.crawl_id, u.id AS page_id FROM credentials c, unnest(c.sign_in_links) link, urls u
    WHERE url_key(u.crawl_id, u.role, u.url) = url_key(c.crawl_id, 'page', link) AND u.status BETWEEN 300 AND 399"""


def upgrade() -> None:
    for statement in (_KEPT_RESPONSES, _SIGN_IN_PAGES):
        op.execute(statement)
