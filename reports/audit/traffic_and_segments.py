"""Builds the temporary tables that say how much traffic each URL has, and which segments each page is in."""

from crawlyard.models.database import Connection
from crawlyard.reports.segments import Segments

from .config import AuditConfig

_STATEMENTS = (
    # `attached`: the URLs of the attached files. `evidence` names the first of a URL's counts that is above zero.
    """CREATE TEMP TABLE attached ON COMMIT DROP AS
       SELECT url, (metrics ->> rank_by)::float8 AS traffic,
              (SELECT replace(metric, '_', ' ') || ': ' || (metrics ->> metric) FROM unnest(rank_by || count_names) metric
               WHERE (metrics ->> metric)::float8 > 0 LIMIT 1) AS evidence
       FROM attachments JOIN attached_urls USING (name) WHERE name = (SELECT name FROM crawl)""",
    "ANALYZE attached",
    # `attached_target`: the attached URLs that the crawl has seen, each with the URL at the end of its redirects.
    # If the crawl has a URL in several spellings, its traffic counts once.
    """CREATE TEMP TABLE attached_target ON COMMIT DROP AS
       SELECT DISTINCT ON (attached.url) id, traffic, evidence, coalesce(final.at, id) AS final_id,
              coalesce(is_loop, false) AS is_loop
       FROM attached JOIN seen ON attached.url = standard_url(seen.url)
       LEFT JOIN (SELECT DISTINCT ON (start) * FROM hop ORDER BY start, hops DESC) final ON start = id
       ORDER BY attached.url, state IS NULL, hops NULLS FIRST, id""",
    # `url_traffic`: each URL's own traffic, and that of the URLs that redirect to it. `passed_to` is a redirect's last target.
    """CREATE TEMP TABLE url_traffic ON COMMIT DROP AS
       SELECT id, sum(traffic) AS traffic, min(passed_to) AS passed_to
       FROM (SELECT id, traffic, CASE WHEN NOT is_loop THEN nullif(final_id, id) END AS passed_to FROM attached_target
             UNION ALL SELECT final_id, traffic, NULL FROM attached_target WHERE final_id <> id AND NOT is_loop) each
       WHERE traffic > 0 GROUP BY id""",
    """CREATE TEMP TABLE page_segment ON COMMIT DROP AS
       SELECT id, unnest(segments_of(url, %(names)s, %(patterns)s)) AS segment FROM audited_pages WHERE %(has_segments)s""",
    # `left_out`: the pages outside the segment that the audit is limited to, if any.
    """CREATE TEMP TABLE left_out ON COMMIT DROP AS
       SELECT id FROM audited_pages WHERE %(segment)s <> '' EXCEPT SELECT id FROM page_segment WHERE segment = %(segment)s""",
    "ANALYZE attached_target, url_traffic, page_segment, left_out",
)


def create_traffic_and_segment_tables(db: Connection, config: AuditConfig) -> None:
    names, patterns = Segments(config.segments).arguments
    given = {"names": names, "patterns": patterns, "has_segments": bool(names), "segment": config.segment}
    for statement in _STATEMENTS:
        db.execute(statement, given)
