"""Runs the checks, and stores their findings."""

from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import asdict

from crawlyard.crawling.policy.patterns import TimeBudget, UrlPattern
from crawlyard.models.database import Connection, Record, as_array, as_json, value
from crawlyard.reports.analysis.cache import compute_if_stale
from crawlyard.reports.analysis.duplicates import compute as compute_duplicates
from crawlyard.reports.queries import read_value
from crawlyard.reports.segments import Segments

from .causes import draft_findings
from .check import About, Check
from .checks import CHECKS, CHECKS_BY_NAME
from .config import Acceptance, AuditConfig
from .coverage import comparable_checks, coverage, unmet_needs
from .derived import derive_tables
from .gaps import find_gaps
from .issues import group_into_issues
from .summary import AuditSummary
from .tables import create_tables
from .totals import check_totals, site_totals
from .traffic_and_segments import create_traffic_and_segment_tables

_COLUMNS = {About.GROUP: ", cause", About.ITEMS: ", anchor, placement", About.SITE: ", reach"}

_DUPLICATES = "SELECT json_agg(d)::text FROM duplicates d WHERE crawl_id = %s"

# A file in a local folder can have two URLs, which do not count as duplicates.
_CREATE_DUPLICATES = """
    CREATE TEMP TABLE audited_duplicates ON COMMIT DROP AS SELECT * FROM (
        SELECT *, count(*) OVER (PARTITION BY kind, cluster) AS members
        FROM json_populate_recordset(null::duplicates, %s) WHERE page_id NOT IN (SELECT id FROM audited_pages
        WHERE is_second_name)) each
    WHERE members > 1"""

_CREATE_FOUND = """
    CREATE TEMP TABLE found (check_name text COLLATE "C", url_id int8, detail text, cause text, anchor text, placement text,
                             reach int) ON COMMIT DROP"""
_INSERT_FOUND = "INSERT INTO found (check_name, url_id, detail{columns}) SELECT %(name)s, * FROM ({query}) rows"

_FOUND_URLS = "SELECT id, url FROM urls WHERE id IN (SELECT url_id FROM found WHERE %s IN (check_name, '*'))"
_ACCEPT = """
    WITH accepted AS (DELETE FROM found WHERE %s IN (check_name, '*') AND url_id IN (SELECT unnest(%s::int8[])) RETURNING *)
    SELECT check_name, count(DISTINCT url_id) FROM accepted GROUP BY 1"""

_DELETE_FINDINGS = "DELETE FROM findings WHERE crawl_id = %(crawl)s AND profile = %(profile)s"

# Within a check, issues are ordered by their own traffic, that of the linking pages, their reach, cause and rank.
_INSERT_FINDINGS = """
    INSERT INTO findings (crawl_id, profile, severity, position, check_name, url_id, detail, reach, cause, linked_from,
                          holders, targets, anchors, placements, issue, occurrences, traffic, linking_traffic)
    SELECT %(crawl)s, %(profile)s, %(severities)s::jsonb ->> check_name,
           row_number() OVER (PARTITION BY check_name ORDER BY issue_traffic DESC NULLS LAST, linking_traffic DESC NULLS LAST,
                              greatest(reach, size) DESC, cause, traffic DESC NULLS LAST, rank DESC NULLS LAST, url_id),
           check_name, url_id, left(detail, 500), reach, cause, linked_from, holders, targets, anchors, placements, issue,
           CASE WHEN number = 1 THEN size ELSE 0 END,
           CASE WHEN EXISTS (TABLE attached) THEN coalesce(traffic, 0) END,
           CASE WHEN EXISTS (TABLE attached) THEN coalesce(linking_traffic, 0) END
    FROM (SELECT *, count(*) OVER whole AS size, sum(traffic) OVER whole AS issue_traffic,
                 row_number() OVER (whole ORDER BY traffic DESC NULLS LAST, rank DESC NULLS LAST, url_id) AS number
          FROM (SELECT draft.*, coalesce(issue, url_id) AS issue, traffic, linking_traffic FROM draft
                LEFT JOIN repeated USING (check_name, template) LEFT JOIN finding_traffic USING (check_name, url_id)) each
          WINDOW whole AS (PARTITION BY check_name, issue)) numbered"""

_SAVE_AUDIT = """
    INSERT INTO audits VALUES (%(crawl)s, %(profile)s, %(summary)s, %(comparable)s)
    ON CONFLICT (crawl_id, profile) DO UPDATE SET summary = excluded.summary, comparable = excluded.comparable"""


def compute(db: Connection, crawl_id: int, config: AuditConfig) -> None:
    """Runs every applicable check, and replaces the crawl's stored findings for this configuration."""
    if not config.profile:  # The crawl's own settings may have changed since they were read, with its revision.
        config = AuditConfig.of_options(value(db, "SELECT options FROM crawls WHERE id = %s", [crawl_id]) or {})
    given = {"crawl": crawl_id, "profile": config.profile, **asdict(config.thresholds)}
    with ThreadPoolExecutor() as pool:  # Duplicates are computed in Python while Postgres runs the other checks.
        duplicates = pool.submit(_duplicates_as_json, crawl_id)
        create_tables(db, crawl_id)
        derive_tables(db, crawl_id)
        create_traffic_and_segment_tables(db, config)
        unmet = unmet_needs(db)
        severities = {
            check.name: severity
            for check in CHECKS
            if (severity := config.severity_of(check)) and unmet.isdisjoint(check.needs)
        }
        checks = [CHECKS_BY_NAME[name] for name in severities]
        db.execute(_CREATE_FOUND)
        _run_checks(db, [check for check in checks if not check.reads_duplicates], given)
        db.execute(_CREATE_DUPLICATES, [duplicates.result()])
    db.execute("ANALYZE audited_duplicates")
    _run_checks(db, [check for check in checks if check.reads_duplicates], given)
    accepted = [pair for acceptance in config.accept for pair in _accept(db, acceptance)]
    draft_findings(db)
    group_into_issues(db, config.segment)
    db.execute(_DELETE_FINDINGS, given)
    db.execute(_INSERT_FINDINGS, given | {"severities": as_json(severities)})
    site = site_totals(db, crawl_id, [config.segment] if config.segment else Segments(config.segments).names)
    covered = coverage(db, unmet, config, find_gaps(db, crawl_id, set(severities)))
    summary = AuditSummary(covered, check_totals(db, given, severities, accepted), site)
    db.execute(_SAVE_AUDIT, given | {"summary": as_json(summary), "comparable": comparable_checks(unmet)})


def _run_checks(db: Connection, checks: list[Check], given: Record) -> None:
    for check in checks:
        statement = _INSERT_FOUND.format(columns=_COLUMNS.get(check.about, ""), query=check.query)
        db.execute(statement, given | {"name": check.name})


def _duplicates_as_json(crawl_id: int) -> str:
    """Refreshes the duplicates and returns them as JSON, because the audit's transaction cannot see newer rows."""
    compute_if_stale(crawl_id, "duplicates", compute_duplicates, is_nested=True)
    return str(read_value(_DUPLICATES, [crawl_id]) or "[]")


def _accept(db: Connection, acceptance: Acceptance) -> list[tuple[str, int]]:
    """Removes the findings that a rule accepts from `found`, and counts them by check. A timeout is not a match."""
    pattern, budget, ids = UrlPattern(acceptance.url), TimeBudget(reserve=5, share=0.001), []
    for url_id, url in db.execute(_FOUND_URLS, [acceptance.check]).fetchall():
        budget.add_share()
        if pattern.search(url, budget):
            ids.append(url_id)
    return db.execute(_ACCEPT, [acceptance.check, as_array(ids)]).fetchall()
