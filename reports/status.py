"""Reads a crawl's progress and bottlenecks. It uses counters, so its cost does not grow with the crawl."""

import math
from datetime import datetime
from typing import Any

import redis
from msgspec import Struct

from crawlyard.crawling.policy.health import Health, HealthReason
from crawlyard.crawling.reasons import EMPTY_SHELL, INCOMPLETE, PARSER_ERROR, explain
from crawlyard.crawling.records import STATES
from crawlyard.frontier.crawls import CORPUS_NOTE, RUN_SECONDS, UNAVAILABLE_PARSER, UNREADABLE_SECRETS, tallied
from crawlyard.frontier.queues import depths
from crawlyard.models.database import Connection, Record, records, transaction
from crawlyard.models.urls import LinkType
from crawlyard.reports.queries import read_records
from crawlyard.runtime.errors import NotFoundError

from .bottlenecks import Bottleneck, local_bottlenecks
from .db_errors import translate_db_errors
from .domain_bottlenecks import domain_bottleneck
from .estimates import estimate
from .locks import STATUS_LIMITS, find_holder


class Status(Struct):
    """The state, counters and health of a crawl."""

    id: int
    name: str
    state: str
    stop_reason: str | None
    counts: dict[str, int]
    created_at: datetime
    finished_at: datetime | None
    seconds: float
    requests: int
    retries: int
    bytes: int
    cache_hits: int
    cache_misses: int
    bytes_saved: int
    pages_per_second: float
    statuses: dict[str, int]
    reasons: dict[str, dict[str, int]]
    options: dict[str, Any]
    seconds_left: float | None = None
    holdups: list[Bottleneck] = []  # the bottlenecks of a running crawl
    login_problem: str | None = None  # why the crawl has paused itself: for its login, secrets or parser
    health: Health | None = None  # None until the crawl has ended
    health_reasons: list[HealthReason] = []
    unread: int = 0  # the fetched pages that are empty JavaScript shells
    corpus_note: str | None = None  # why a good crawl was not merged into its name's corpus
    webhook_problem: str | None = None  # why its webhook could not be delivered
    failure_causes: dict[str, str] = {}  # by reason, a specific description of the failures of a stopped crawl
    parser_errors: int = 0  # the fetched pages on which the user's parser failed
    incomplete: int = 0  # the fetched pages on which --click or --wait-for stopped early

    @property
    def is_logged_out(self) -> bool:
        """Whether the crawl is paused because its login was lost or refused, so that new credentials would help."""
        problem = self.login_problem
        return problem is not None and not problem.startswith((UNREADABLE_SECRETS, UNAVAILABLE_PARSER))

    @property
    def lacks_parser(self) -> bool:
        """Whether the crawl is paused because a worker cannot load its parser."""
        return (self.login_problem or "").startswith(UNAVAILABLE_PARSER)

    def describe_reason(self, reason: str) -> str:
        """Explains a key of `reasons` as specifically as possible. The text is in lowercase, with no final period."""
        return self.failure_causes.get(reason) or explain(reason)


class Period(Struct):
    """A crawl's statistics for one interval, which starts at `at`. `latency` is the mean response time in seconds."""

    at: datetime
    seconds: int
    queued: int
    fetched: int
    failed: int
    retries: int
    bytes: int
    latency: float | None
    pages_per_second: float
    status_2xx: int
    status_3xx: int
    status_4xx: int
    status_5xx: int


SELECT_STATUS = f"""
    SELECT id, name, state, stop_reason, {", ".join(STATES)}, created_at, finished_at, requests, retries, bytes, cache_hits,
           cache_misses, bytes_saved, tallies, options, login_problem, health, health_reasons, {RUN_SECONDS} AS seconds,
           {CORPUS_NOTE} AS corpus_note, webhook_problem
    FROM crawls"""

# Lists a crawl's domains and their rate limits, those with the most queued pages first.
_DOMAINS = """
    SELECT d.name AS domain, s.queued, s.admitted - s.queued AS done, s.crawl_delay, s.failures, d.throttle, d.latency,
           d.hold, d.worker_id AS worker,
           greatest(extract(epoch FROM greatest(d.next_request_at, s.held_until) - now()), 0)::float8 AS paused_for,
           greatest(extract(epoch FROM s.due_at - now()), 0)::float8 AS retry_in
    FROM (SELECT domain_id, queued, admitted, crawl_delay, failures, held_until, due_at FROM crawl_domains
          WHERE crawl_id = %(crawl)s AND queued >= %(least_queued)s AND admitted > 0
          ORDER BY queued DESC, admitted DESC LIMIT %(limit)s) s
    JOIN domains d ON d.id = s.domain_id ORDER BY s.queued DESC, s.admitted DESC"""

_LIVE_WORKERS = """
    SELECT id, queue, concurrency, started_at, trouble, (SELECT count(*) FROM domains WHERE worker_id = w.id) AS domains
    FROM workers w WHERE seen_at > now() - interval '7 s' AND expires_at > now() ORDER BY queue, id"""

# Summarizes the failed pages by reason. The LIMIT bounds the cost for a very large crawl.
_FAILURES = """
    SELECT reason, count(*) AS pages, array_agg(DISTINCT status) AS statuses, array_agg(DISTINCT detail) AS details,
           min(attempts) AS least_attempts, max(attempts) AS most_attempts
    FROM (SELECT * FROM urls WHERE crawl_id = %s ORDER BY id LIMIT 200000) u
    WHERE state = 'failed' AND role = 'page' AND NOT is_link_check GROUP BY reason"""

# The most common details of the fetched pages that meet a condition, each with its first page.
_COMMON_DETAILS = """
    SELECT detail, count(*) AS pages, (array_agg(url ORDER BY id))[1] AS url FROM urls
    WHERE crawl_id = %s AND state = 'fetched' AND {} GROUP BY 1 ORDER BY 2 DESC, min(id) LIMIT 3"""

_TRAP_PATTERNS = """
    SELECT detail AS pattern, count(*) AS urls FROM urls WHERE crawl_id = %s AND reason = 'trap'
    GROUP BY 1 ORDER BY 2 DESC LIMIT 5"""

# Lists the sitemaps that could not be read completely. One at a guessed URL counts only if it was partly read.
UNREADABLE_SITEMAPS = f"""
    SELECT id, url, coalesce(detail, 'status ' || status, reason) AS cause FROM urls
    WHERE crawl_id = %(crawl)s AND role = 'sitemap' AND state <> 'queued'
      AND (state = 'failed' OR reason IN ('robots', 'robots_unreachable') OR status >= 400
           OR state = 'fetched' AND detail IS NOT NULL)
      AND (link_type = {LinkType.FOLLOW} OR EXISTS (SELECT FROM sitemap_entries WHERE sitemap_id = urls.id))"""

# Sums a crawl's per-second statistics into at most `points` periods of equal length.
_PERIODS = """
    WITH span AS (
        SELECT min(at) AS start, floor(extract(epoch FROM max(at) - min(at)) / %(points)s)::int + 1 AS step
        FROM crawl_stats WHERE crawl_id = %(crawl)s)
    SELECT date_bin(step * interval '1 s', at, start) AS at, step AS seconds,
           (array_agg(queued ORDER BY at DESC))[1] AS queued, sum(fetched)::int8 AS fetched,
           sum(failed)::int8 AS failed, sum(retries)::int8 AS retries, sum(bytes)::int8 AS bytes,
           round((sum(response_seconds) / nullif(sum(status_2xx + status_3xx + status_4xx + status_5xx), 0))::numeric, 4)
               ::float8 AS latency,
           round(greatest(sum(fetched), 0) / step, 2)::float8 AS pages_per_second,
           sum(status_2xx)::int8 AS status_2xx, sum(status_3xx)::int8 AS status_3xx,
           sum(status_4xx)::int8 AS status_4xx, sum(status_5xx)::int8 AS status_5xx
    FROM crawl_stats, span WHERE crawl_id = %(crawl)s GROUP BY 1, 2 ORDER BY 1"""


def status_from(row: Record) -> Status:
    tallies, counts = row.pop("tallies"), {state: row.pop(state) for state in STATES}
    row["seconds"] = round(row["seconds"], 2)
    row["options"]["ca_bundle"] = row["options"]["ca_bundle"] is not None  # the certificates are too long to show
    row["health_reasons"] = [HealthReason(**reason) for reason in row["health_reasons"]]
    return Status(
        **row,
        counts=counts,
        unread=tallied(tallies, "fetched").get(EMPTY_SHELL, 0),
        parser_errors=tallied(tallies, "fetched").get(PARSER_ERROR, 0),
        incomplete=tallied(tallies, "fetched").get(INCOMPLETE, 0),
        pages_per_second=round(counts["fetched"] / max(row["seconds"], 0.01), 2),
        statuses=dict(sorted(tallied(tallies, "status").items())),
        reasons={group: tallied(tallies, group) for group in ("failed", "skipped", "retry")},
    )


@translate_db_errors()
def current_status(crawl_id: int) -> Status:
    """Reads a crawl's status, including its speed and bottlenecks if it is running."""
    with transaction(by_index=True, limits=STATUS_LIMITS) as db:
        if not (found := records(db, f"{SELECT_STATUS} WHERE id = %s", [crawl_id])):
            raise NotFoundError(f"Crawl {crawl_id} does not exist, or has been deleted.")
        status = status_from(found[0])
        if status.state != "running":
            if status.counts["failed"]:
                status.failure_causes = _failure_causes(db, status)
            return status
        if holder := find_holder(db, crawl_id):  # This comes first, because the tables read below may be locked.
            lock = Bottleneck("lock", f"{holder.locked} is locked by {holder.description}", holder.remedy)
            status.pages_per_second, status.holdups = 0, [lock]
            if holder.is_of_table:
                return status
        domains = _busiest_domains(db, crawl_id, least_queued=1, limit=3)
        limits = [domain_bottleneck(db, crawl_id, status.options, domain) for domain in domains]
        if not holder:
            local = local_bottlenecks(db, crawl_id, status.options, records(db, _LIVE_WORKERS), domains)
            status.holdups = local or limits
        pairs = list(zip(domains, limits, strict=True))
        status.pages_per_second, left = estimate(db, crawl_id, status.counts["queued"], status.options, pairs)
        if left is not None and not any(bottleneck.is_alarm for bottleneck in status.holdups):
            time_allowed = max((status.options["max_time"] or math.inf) - status.seconds, 0)
            status.seconds_left = round(min(left, time_allowed), 1)
        return status


def _failure_causes(db: Connection, status: Status) -> dict[str, str]:
    causes = {}
    for row in records(db, _FAILURES, [status.id]):
        reason, attempts = str(row["reason"]), row["most_attempts"]
        if row["pages"] != status.reasons["failed"].get(reason):
            continue  # Some of these pages are beyond the LIMIT, and may have another cause.
        if reason == "http_error":
            when = {1: "on the only attempt", 2: "on both attempts"}.get(attempts, f"on all {attempts} attempts")
            when = when if row["least_attempts"] == attempts else "on every attempt"
            causes[reason] = f"the server returned {' or '.join(map(str, row['statuses']))} {when}"
        elif len(row["details"]) == 1 and row["details"][0]:
            causes[reason] = explain(reason, row["details"][0][:200])
    return causes


def domains_of(crawl_id: int, limit: int) -> list[Record]:
    """Lists a crawl's domains, those with the most queued pages first."""
    with transaction() as db:
        return _busiest_domains(db, crawl_id, least_queued=0, limit=limit)


def _busiest_domains(db: Connection, crawl_id: int, *, least_queued: int, limit: int) -> list[Record]:
    # With the statistics of a young crawl, the planner would read and sort all its domains.
    db.execute("SET LOCAL enable_sort = off")
    found = records(db, _DOMAINS, {"crawl": crawl_id, "least_queued": least_queued, "limit": limit})
    db.execute("SET LOCAL enable_sort = on")
    return found


def trap_patterns(crawl_id: int) -> list[Record]:
    """Lists the five URL patterns with the most URLs skipped as crawler traps."""
    return read_records(_TRAP_PATTERNS, [crawl_id])


def parser_failures(crawl_id: int) -> list[Record]:
    """Lists the three most common failures of the user's parser, each with its number of `pages` and one `url`."""
    return read_records(_COMMON_DETAILS.format(f"reason = '{PARSER_ERROR}'"), [crawl_id])


def interaction_notes(crawl_id: int) -> list[Record]:
    """Lists the three most common notes of --click and --wait-for, each with its number of `pages` and one `url`."""
    condition = f"detail ~ '--click|--wait-for' AND reason IS DISTINCT FROM '{PARSER_ERROR}'"
    return read_records(_COMMON_DETAILS.format(condition), [crawl_id])


def unreadable_sitemaps(crawl_id: int, limit: int) -> list[Record]:
    """Lists up to `limit` sitemaps that could not be read, and why. `total` in each row counts all such sitemaps."""
    query = f"SELECT *, count(*) OVER () AS total FROM ({UNREADABLE_SITEMAPS}) unreadable ORDER BY id LIMIT %(limit)s"
    return read_records(query, {"crawl": crawl_id, "limit": limit})


def stats_over_time(crawl_id: int, points: int) -> list[Period]:
    """Returns a crawl's statistics in at most `points` periods of equal length."""
    return [Period(**row) for row in read_records(_PERIODS, {"crawl": crawl_id, "points": points})]


def live_workers() -> list[Record]:
    """Lists the workers with a recent heartbeat."""
    return read_records(_LIVE_WORKERS)


def queue_depths() -> dict[str, int] | None:
    """Returns the number of messages in each queue, or None if Redis is unavailable."""
    try:
        return depths()
    except redis.RedisError:
        return None
