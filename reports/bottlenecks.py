"""Names what holds a running crawl back, and the remedy."""

from typing import Any, NamedTuple

import redis
from msgspec import Struct

from crawlyard.frontier import batches as stored_batches
from crawlyard.frontier import queues
from crawlyard.models.database import Connection, Record, records, value
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.queue_names import ESSENTIAL_QUEUES, QUEUES
from crawlyard.runtime.settings import settings
from crawlyard.runtime.wording import duration

from .locks import Holder

CONNECTION_REMEDY = "close other sessions, raise the limit, or put PgBouncer in between"
_BACKLOG = 8  # batches of one crawl
_QUIET_SECONDS = 3
_SILENT_SECONDS = 6
_ALARMS = ("lock", "no_connection", "no_worker", "disk", "redis", "redis_full")

# Lists the limits on connections that are reached. A superuser is bound only by the server's.
_REACHED_LIMITS = """
    WITH clients AS MATERIALIZED (
             SELECT usesysid, datname, application_name FROM pg_stat_activity
             WHERE datname IS NOT NULL AND usesysid IS NOT NULL AND coalesce(backend_type, 'client backend') = 'client backend'),
         ours AS (SELECT oid, rolname, rolconnlimit FROM pg_roles WHERE NOT rolsuper AND oid IN (
             SELECT usesysid FROM clients WHERE datname = current_database() AND starts_with(application_name, 'crawlyard')))
    SELECT * FROM (
        SELECT 'the role ' || rolname AS owner, 'CONNECTION LIMIT' AS setting, rolconnlimit AS allowed,
               (SELECT count(*) FROM clients WHERE usesysid = ours.oid) AS used FROM ours
        UNION ALL
        SELECT 'the database ' || datname, 'CONNECTION LIMIT', datconnlimit,
               (SELECT count(*) FROM clients WHERE datname = current_database())
        FROM pg_database WHERE datname = current_database() AND EXISTS (TABLE ours)
        UNION ALL
        SELECT 'the server', 'max_connections', current_setting('max_connections')::int - EXISTS (TABLE ours)::int * (
                   current_setting('superuser_reserved_connections')::int
                   + coalesce(current_setting('reserved_connections', true)::int, 0)),
               (SELECT count(*) FROM clients)) limits
    WHERE allowed >= 0 AND used >= allowed"""

# Measures the time since a crawl last stored anything, or was set going.
_QUIET_FOR = """
    SELECT extract(epoch FROM now() - greatest(running_since, (SELECT max(at) FROM crawl_stats WHERE crawl_id = c.id)))
           ::float8 AS seconds FROM crawls c WHERE id = %s"""

# Measures the time since a crawl last stored an answer. A timeout is stored too, but is none.
_UNANSWERED_FOR = """
    SELECT extract(epoch FROM now() - greatest(running_since, (
               SELECT max(at) FROM crawl_stats WHERE crawl_id = c.id AND status_2xx + status_3xx + status_4xx + status_5xx > 0)))
           ::float8 AS seconds FROM crawls c WHERE id = %s"""

# Finds the other running crawl with the longest delay among those that have pages left on a domain.
_SLOWEST_NEIGHBOUR = """
    SELECT c.id, c.name, (c.options ->> 'delay')::float8 AS delay, s.queued
    FROM domains d JOIN crawl_domains s ON s.domain_id = d.id JOIN crawls c ON c.id = s.crawl_id
    WHERE d.name = %s AND c.id <> %s AND c.state = 'running' AND (s.queued > 0 OR s.due_at IS NOT NULL)
    ORDER BY delay DESC, c.id LIMIT 1"""


class Holdup(Struct):
    """Something that keeps a crawl from going faster, and what the user can do about it, if anything."""

    kind: str
    message: str
    remedy: str | None = None
    advice: Advice | None = None  # the remedy as a code, if the dashboard phrases it differently

    def __post_init__(self) -> None:
        if self.advice:
            self.remedy = str(self.advice)

    @property
    def is_alarm(self) -> bool:
        """Whether the crawl may stand still until somebody acts."""
        return self.kind in _ALARMS

    def __str__(self) -> str:
        return f"{self.message}; {self.remedy}" if self.remedy else self.message


class Waiting(NamedTuple):
    """What Redis holds of one crawl."""

    batches: dict[str, int]  # by the queue that they wait for
    is_at_limit: bool  # they are as many, or as large, as one crawl's may be
    is_redis_full: bool


def _read_waiting(crawl_id: int, renders: bool) -> Waiting | None:
    """Returns what Redis holds of a crawl, or None if Redis is unavailable."""
    try:
        backlog = stored_batches.backlog()
        render_queue = queues.depths()["render"] if renders else 0
    except redis.RedisError:
        return None
    states = [entry.state for entry in backlog.entries if entry.crawl_id == crawl_id]
    parsed = states.count("parsed")
    to_render = min(parsed, render_queue)  # A parsed batch does not say which of the two queues it is in.
    is_within_share = stored_batches.Backlog(backlog.entries, None).has_room(
        crawl_id, "fetched", stored_batches.LEAST_ROOM
    )
    return Waiting(
        {"store": parsed - to_render, "parse": len(states) - parsed, "render": to_render},
        is_at_limit=len(states) >= stored_batches.MAX_BACKLOG or not is_within_share,
        is_redis_full=is_within_share and not backlog.has_room(crawl_id, "fetched", stored_batches.LEAST_ROOM),
    )


def lock_holdup(holder: Holder) -> Holdup:
    return Holdup("lock", f"{holder.locked} is locked by {holder.description}", holder.remedy)


def our_holdups(
    db: Connection,
    crawl_id: int,
    options: dict[str, Any],
    workers: list[Record],
    domains: list[Record],
) -> list[Holdup]:
    """Names what holds a crawl back on our side, but for locks."""
    waiting = _read_waiting(crawl_id, bool(options["render"]))
    batches = waiting.batches if waiting else {}
    missing = _missing_workers(options, workers, batches)
    found = _disk(workers, domains, batches)
    if missing or quiet_seconds(db, crawl_id) > _QUIET_SECONDS + options["delay"]:
        found += _no_connection(db)
    found += missing
    if waiting is None:
        remedy = "start it, or run `crawlyard doctor`"
        found.append(Holdup("redis", "Redis is away; the crawl goes on when it is back", remedy))
    elif waiting.is_redis_full:
        remedy = "raise its maxmemory, or delete keys that others keep in it"
        found.append(Holdup("redis_full", "Redis is too near its maxmemory to take more of this crawl's pages", remedy))
    return found or (_backlog(waiting) if waiting else [])


def _missing_workers(options: dict[str, Any], workers: list[Record], batches: dict[str, int]) -> list[Holdup]:
    # The embedded stack starts its render worker when the first page needs it.
    needs_render = options["render"] and (not settings().embeds_workers or batches.get("render", 0) >= _BACKLOG)
    served = {worker["queue"] for worker in workers}
    if not (missing := [queue for queue in (QUEUES if needs_render else ESSENTIAL_QUEUES) if queue not in served]):
        return []
    return [Holdup("no_worker", f"no worker is listening on {', '.join(missing)}", "start one with `crawlyard worker`")]


def _disk(workers: list[Record], domains: list[Record], batches: dict[str, int]) -> list[Holdup]:
    """Names the trouble of a worker that the crawl depends on: its domain's owner, or one that nobody can replace."""
    owners = {domain["worker"] for domain in domains}
    needed = {"fetch", *(queue for queue, count in batches.items() if count)}
    needed -= {worker["queue"] for worker in workers if not worker["trouble"]}
    for worker in workers:
        if worker["trouble"] and (worker["id"] in owners or worker["queue"] in needed):
            return [Holdup("disk", worker["trouble"], "free some space, or delete old crawls")]
    return []


def quiet_seconds(db: Connection, crawl_id: int) -> float:
    """Returns the time since a running crawl last stored anything."""
    return float(value(db, _QUIET_FOR, [crawl_id]) or 0)


def _unanswered_seconds(db: Connection, crawl_id: int) -> float:
    return float(value(db, _UNANSWERED_FOR, [crawl_id]) or 0)


def is_silent(quiet: float, options: dict[str, Any], domain: Record) -> bool:
    """Tells whether a domain's next batch is overdue. One normally comes every few seconds."""
    return bool(quiet > _SILENT_SECONDS + 2 * max(options["delay"], domain["crawl_delay"], domain["throttle"]))


def _no_connection(db: Connection) -> list[Holdup]:
    return [
        Holdup(
            "no_connection",
            f"{limit['owner']} has all its {limit['allowed']} Postgres connections in use ({limit['setting']}), "
            "so workers may be waiting for one",
            CONNECTION_REMEDY,
        )
        for limit in records(db, _REACHED_LIMITS)[:1]
    ]


def _backlog(waiting: Waiting) -> list[Holdup]:
    """Names the stage that has most of the crawl's batches, if they have piled up."""
    queue = max(waiting.batches, key=waiting.batches.__getitem__)
    if waiting.batches[queue] < _BACKLOG and not waiting.is_at_limit:
        return []
    if queue == "store":
        return [Holdup("database", "the database is storing as fast as it can")]
    remedy = f"add workers with `crawlyard worker --queues {queue}`"
    if queue == "parse":
        return [Holdup("parsing", "the workers are parsing as fast as they can", remedy)]
    return [Holdup("rendering", "the browsers are rendering as fast as they can", remedy)]


def domain_holdup(db: Connection, crawl_id: int, options: dict[str, Any], domain: Record) -> Holdup:
    """Names what limits the pace of one domain."""
    name, own_delay = domain["domain"], max(options["delay"], domain["crawl_delay"])
    if domain["hold"] == "probing":
        return Holdup("probing", f"{name} keeps failing, so only a few probes are sent")
    if domain["hold"] == "hanging" and domain["worker"]:
        unanswered = _unanswered_seconds(db, crawl_id)
        since = f", and nothing has come for {duration(unanswered)}" if unanswered > _QUIET_SECONDS else ""
        advice = Advice("lower_timeout", {"crawl": crawl_id})
        return Holdup(
            "hanging",
            f"{name} does not answer{since}; a request times out after {options['timeout']:g} s",
            advice=advice,
        )
    if domain["hold"] == "paused" and domain["paused_for"]:
        return Holdup("paused", f"{name} answered 429 or 503, and is paused for {domain['paused_for']:.0f} s more")
    if domain["retry_in"]:
        return Holdup("backoff", f"{name} is due for a retry in {domain['retry_in']:.0f} s (--backoff)")
    for other in records(db, _SLOWEST_NEIGHBOUR, [name, crawl_id]):
        if other["delay"] > max(own_delay, domain["throttle"]):
            return Holdup(
                "other_crawl",
                f"{name} is shared with crawl {other['id']} ({other['name']}), which has --delay {other['delay']:g}"
                f" and about {duration(other['queued'] * other['delay'])} of work left there",
                advice=Advice("lower_delay", {"crawl": other["id"], "delay": options["delay"]}),
            )
    if domain["throttle"] > own_delay:
        return Holdup("throttled", f"{name} asked us to slow down, and gets a request every {domain['throttle']:.2g} s")
    if domain["hold"] == "slow":
        return Holdup("slow_server", f"{name} is slow: it takes {domain['latency']:.1f} s to answer")
    if is_silent(quiet_seconds(db, crawl_id), options, domain):
        unanswered = _unanswered_seconds(db, crawl_id)
        return Holdup("hanging", f"nothing has come from {name} for {duration(unanswered)}", "check the site")
    if domain["crawl_delay"] > options["delay"]:
        return Holdup("crawl_delay", f"{name} sets Crawl-delay {domain['crawl_delay']:g} in robots.txt")
    if domain["hold"] == "connections" or not options["delay"]:
        return Holdup("connections", f"{name} is limited by --connections {options['connections']}")
    return Holdup("delay", f"{name} is limited by --delay {options['delay']:g}")
