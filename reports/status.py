"""Where a crawl stands, and what holds it back. It reads counters, so its cost does not grow with the crawl."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from msgspec import Struct

from crawlyard.models.crawls import RUN_SECONDS, STATES
from crawlyard.models.database import Connection, Record, records, transaction, value
from crawlyard.runtime.errors import NotFoundError
from crawlyard.runtime.settings import settings

QUEUES = ("fetch", "parse", "store")
LIVE_WORKER = "seen_at > now() - interval '7 s' AND expires_at > now()"
_RATE_SECONDS = 20
_BACKLOG = 8


class Holdup(Struct):
    kind: str
    message: str


class Status(Struct):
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
    holdups: list[Holdup] = []


def _tallied(tallies: dict[str, int], group: str) -> dict[str, int]:
    found = {key.partition(":")[2]: count for key, count in tallies.items() if key.startswith(group + ":")}
    return dict(sorted(found.items(), key=lambda pair: (-pair[1], pair[0])))


_CRAWL = f"""id, name, state, stop_reason, queued, fetched, failed, skipped, created_at, finished_at, requests, retries,
             bytes, cache_hits, cache_misses, bytes_saved, tallies, {RUN_SECONDS} AS seconds,
             options || jsonb_build_object('ca_bundle', options ->> 'ca_bundle' IS NOT NULL) AS options"""


def _status(row: Record) -> Status:
    tallies, counts = row.pop("tallies"), {state: row.pop(state) for state in STATES}
    row["seconds"] = round(row["seconds"], 2)
    return Status(
        **row,
        counts=counts,
        pages_per_second=round((counts["fetched"] + counts["failed"]) / max(row["seconds"], 0.01), 2),
        statuses=dict(sorted(_tallied(tallies, "status").items())),
        reasons={group: _tallied(tallies, group) for group in ("failed", "skipped", "retry")},
    )


def list_crawls(limit: int, before: int | None = None, name: str | None = None) -> list[Status]:
    with transaction() as db:
        query = f"SELECT {_CRAWL} FROM crawls WHERE id < %s AND name = coalesce(%s, name) ORDER BY id DESC LIMIT %s"
        return [_status(row) for row in records(db, query, [before or 2**62, name, limit])]


def crawl_status(crawl_id: int, queue_depths: Callable[[], dict[str, int] | None]) -> Status:
    """`queue_depths` gives None if Redis is away."""
    with transaction() as db:
        if not (found := records(db, f"SELECT {_CRAWL} FROM crawls WHERE id = %s", [crawl_id])):
            raise NotFoundError(f"Crawl {crawl_id} does not exist, or has been deleted.")
        status = _status(found[0])
        if status.state == "running":
            domains = _domains(db, crawl_id, "AND s.queued > 0", 3)
            _estimate(db, status, domains)
            status.holdups = _our_holdups(db, status, queue_depths) or [_holdup(status, domain) for domain in domains]
        return status


def _domains(db: Connection, crawl_id: int, condition: str, limit: int) -> list[Record]:
    return records(
        db,
        f"""SELECT d.name AS domain, s.queued, s.admitted - s.queued AS done, s.crawl_delay, d.throttle, d.latency, d.hold,
                   d.worker_id AS worker,
                   greatest(extract(epoch FROM greatest(d.next_request_at, s.held_until) - now()), 0)::float8 AS paused_for,
                   greatest(extract(epoch FROM s.due_at - now()), 0)::float8 AS retry_in
            FROM (SELECT * FROM sites s WHERE crawl_id = %s {condition} ORDER BY queued DESC, admitted DESC LIMIT %s) s
            JOIN domains d ON d.id = s.domain_id ORDER BY s.queued DESC, s.admitted DESC""",
        [crawl_id, limit],
    )


def domains_of(crawl_id: int, limit: int) -> list[Record]:
    """Those with the most left to do come first."""
    with transaction() as db:
        return _domains(db, crawl_id, "AND s.admitted > 0", limit)


def _estimate(db: Connection, status: Status, domains: list[Record]) -> None:
    """For the URLs known so far, so it grows while pages keep bringing new ones."""
    done, span = db.execute(
        """SELECT coalesce(sum(greatest(s.fetched + s.failed, 0)), 0)::float8,
                  least(extract(epoch FROM now() - min(c.running_since)), %(span)s)::float8
           FROM crawls c LEFT JOIN crawl_stats s ON s.crawl_id = c.id AND s.at >= date_trunc('second', c.running_since)
                AND s.at > now() - %(span)s * interval '1 s' WHERE c.id = %(crawl)s""",
        {"span": _RATE_SECONDS, "crawl": status.id},
    ).fetchall()[0]
    status.pages_per_second = round(done / max(span or 1, 1), 2)
    if status.pages_per_second:
        by_delay = [site["queued"] * max(site["crawl_delay"], status.options["delay"]) for site in domains]
        left = max([status.counts["queued"] / status.pages_per_second, *by_delay])
        status.seconds_left = round(min(left, max((status.options["max_time"] or 1e12) - status.seconds, 0)), 1)


def _our_holdups(db: Connection, status: Status, queue_depths: Callable[[], dict[str, int] | None]) -> list[Holdup]:
    served, trouble = db.execute(f"SELECT array_agg(queue), max(trouble) FROM workers WHERE {LIVE_WORKER}").fetchall()[
        0
    ]
    if trouble:
        return [Holdup("disk", trouble)]
    # The embedded stack starts its render worker when the first page needs it.
    needed = QUEUES + ("render",) * bool(status.options["render"] and not settings().embeds_workers)
    if missing := [queue for queue in needed if queue not in (served or [])]:
        return [Holdup("no_worker", f"no worker is listening on {', '.join(missing)}")]
    if (depths := queue_depths()) is None:
        return [Holdup("redis", "Redis is away; the crawl goes on when it is back")]
    if depths.get("store", 0) >= _BACKLOG:
        return [Holdup("database", "the database is storing as fast as it can")]
    if depths.get("parse", 0) >= _BACKLOG:
        return [Holdup("parsing", "the workers are parsing as fast as they can")]
    if status.options["render"] and depths.get("render", 0) >= _BACKLOG:
        if "render" not in served:
            return [Holdup("no_worker", "no worker is listening on render")]
        return [Holdup("rendering", "the browsers are rendering as fast as they can")]
    return []


def _holdup(status: Status, site: Record) -> Holdup:
    name, options = site["domain"], status.options
    if site["hold"] == "probing":
        return Holdup("probing", f"{name} keeps failing, so only a few probes are sent")
    if site["hold"] == "paused" and site["paused_for"]:
        return Holdup("paused", f"{name} answered 429 or 503, and is paused for {site['paused_for']:.0f} s more")
    if site["retry_in"]:
        return Holdup("backoff", f"{name} is due for a retry in {site['retry_in']:.0f} s (--backoff)")
    if site["throttle"] > max(options["delay"], site["crawl_delay"]):
        return Holdup("throttled", f"{name} asked us to slow down, and gets a request every {site['throttle']:.2g} s")
    if site["hold"] == "slow":
        return Holdup("slow_server", f"{name} is slow: it takes {site['latency']:.1f} s to answer")
    if site["crawl_delay"] > options["delay"]:
        return Holdup("crawl_delay", f"{name} sets Crawl-delay {site['crawl_delay']:g} in robots.txt")
    if site["hold"] == "connections" or not options["delay"]:
        return Holdup("connections", f"{name} is limited by --connections {options['connections']}")
    return Holdup("delay", f"{name} is limited by --delay {options['delay']:g}")


def seed_problem(crawl_id: int) -> Record | None:
    """If no seed led to an answer, the one that best shows why."""
    with transaction() as db:
        seeds = "FROM urls u WHERE crawl_id = %s AND role = 'page' AND seed > 0"
        moved_on = "EXISTS (SELECT FROM urls t WHERE t.id = u.redirect_to_id AND t.seed > 0)"
        if value(db, f"SELECT 1 {seeds} AND state = 'fetched' AND NOT {moved_on} ORDER BY id LIMIT 1", [crawl_id]):
            return None
        query = f"SELECT url, state, reason, detail, status {seeds} ORDER BY state = 'fetched', id LIMIT 1"
        return next(iter(records(db, query, [crawl_id])), None)


def trap_patterns(crawl_id: int) -> list[Record]:
    with transaction() as db:
        query = """SELECT detail AS pattern, count(*) AS urls FROM urls WHERE crawl_id = %s AND reason = 'trap'
                   GROUP BY 1 ORDER BY 2 DESC LIMIT 5"""
        return records(db, query, [crawl_id])


def stats_over_time(crawl_id: int, points: int) -> list[Record]:
    """At most `points` periods of equal length."""
    with transaction() as db:
        return records(
            db,
            """WITH span AS (
                   SELECT min(at) AS start, floor(extract(epoch FROM max(at) - min(at)) / %(points)s)::int + 1 AS step
                   FROM crawl_stats WHERE crawl_id = %(crawl)s)
               SELECT date_bin(step * interval '1 s', at, start) AS at, step AS seconds,
                      (array_agg(queued ORDER BY at DESC))[1] AS queued, sum(fetched)::int8 AS fetched,
                      sum(failed)::int8 AS failed, sum(retries)::int8 AS retries, sum(bytes)::int8 AS bytes,
                      round((sum(response_seconds) / nullif(sum(requests), 0))::numeric, 4)::float8 AS latency,
                      round(greatest(sum(fetched + failed), 0) / step, 2)::float8 AS pages_per_second,
                      sum(status_2xx)::int8 AS status_2xx, sum(status_3xx)::int8 AS status_3xx,
                      sum(status_4xx)::int8 AS status_4xx, sum(status_5xx)::int8 AS status_5xx
               FROM crawl_stats, span WHERE crawl_id = %(crawl)s GROUP BY 1, 2 ORDER BY 1""",
            {"crawl": crawl_id, "points": points},
        )


def live_workers() -> list[Record]:
    with transaction() as db:
        return records(
            db,
            f"""SELECT id, queue, concurrency, started_at, trouble,
                       (SELECT count(*) FROM domains WHERE worker_id = w.id) AS domains
                FROM workers w WHERE {LIVE_WORKER} ORDER BY queue, id""",
        )
