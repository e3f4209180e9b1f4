"""Describes a bottleneck of a running crawl, and finds those in the workers, Postgres and Redis."""

from typing import Any, NamedTuple

import redis
from msgspec import Struct

from crawlyard.frontier import batches as stored_batches
from crawlyard.frontier import crashes, queues
from crawlyard.models.database import Connection, Record, records, value
from crawlyard.models.privileges import is_read_only
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import NoConnectionError
from crawlyard.runtime.queue_names import ESSENTIAL_QUEUES, QUEUES
from crawlyard.runtime.settings import settings

_BACKLOG = 8  # batches of one crawl
_QUIET_SECONDS = 3
_ALARMS = ("lock", "no_connection", "crashing", "no_worker", "disk", "redis", "redis_full")
OUTAGES = ("unreachable", "hanging", "failing", "probing")  # the kinds that mean that a site is not working
_WARNINGS = (*OUTAGES, "paused", "other_crawl")

# Lists the connection limits that have been reached. Only the server's limit applies to a superuser.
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

# The time since a crawl started, or last stored a batch that meets a condition.
_SECONDS_SINCE = """
    SELECT extract(epoch FROM now() - greatest(running_since, (SELECT max(at) FROM crawl_stats WHERE crawl_id = c.id AND {})))
           ::float8 FROM crawls c WHERE id = %s"""


class Bottleneck(Struct):
    """A bottleneck of a running crawl, and its remedy if there is one."""

    kind: str
    message: str
    remedy: str | None = None
    advice: Advice | None = None  # the remedy as a code, if the dashboard phrases it differently

    def __post_init__(self) -> None:
        if self.advice:
            self.remedy = str(self.advice)

    @property
    def is_alarm(self) -> bool:
        """Whether the crawl may be stalled until somebody intervenes."""
        return self.kind in _ALARMS

    @property
    def is_warning(self) -> bool:
        """Whether something is wrong, as opposed to the crawl running at the speed that it was given."""
        return self.is_alarm or self.kind in _WARNINGS

    def __str__(self) -> str:
        return f"{self.message}; {self.remedy}" if self.remedy else self.message


class Waiting(NamedTuple):
    """A crawl's batches that are waiting in Redis."""

    batches: dict[str, int]  # by queue
    is_at_limit: bool  # They have reached the number or size that one crawl is allowed.
    is_redis_full: bool


def _read_waiting(crawl_id: int, renders: bool) -> Waiting | None:
    """Returns a crawl's waiting batches, or None if Redis is unavailable."""
    try:
        backlog = stored_batches.backlog()
        render_queue = queues.depths()["render"] if renders else 0
    except redis.RedisError:
        return None
    states = [entry.state for entry in backlog.entries if entry.crawl_id == crawl_id]
    parsed = states.count("parsed")
    to_render = min(parsed, render_queue)  # A parsed batch does not say which of the two queues it is in.
    own_share = stored_batches.Backlog(backlog.entries, None)
    is_within_share = own_share.has_room(crawl_id, "fetched", stored_batches.LEAST_ROOM)
    return Waiting(
        {"store": parsed - to_render, "parse": len(states) - parsed, "render": to_render},
        is_at_limit=len(states) >= stored_batches.MAX_BACKLOG or not is_within_share,
        is_redis_full=is_within_share and not backlog.has_room(crawl_id, "fetched", stored_batches.LEAST_ROOM),
    )


def local_bottlenecks(
    db: Connection, crawl_id: int, options: dict[str, Any], workers: list[Record], domains: list[Record]
) -> list[Bottleneck]:
    """Lists the bottlenecks in the workers, Postgres and Redis, other than locks."""
    waiting = _read_waiting(crawl_id, bool(options["render"]))
    batches = waiting.batches if waiting else {}
    crashing = _crashing_workers(options) if waiting else []
    missing = crashing or _missing_workers(options, workers, batches)
    found = _disk(workers, domains, batches)
    if missing or quiet_seconds(db, crawl_id) > _QUIET_SECONDS + options["delay"]:
        found += _no_connection(db)
    found += missing
    if waiting is None and not (settings().embeds_workers and is_read_only(db)):  # A reader has no Redis of its own.
        remedy = "start it, or run `crawlyard doctor`"
        found.append(Bottleneck("redis", "Redis is unavailable, and the crawl will continue when it is back", remedy))
    elif waiting and waiting.is_redis_full:
        remedy = "raise its maxmemory, or delete other applications' keys"
        found.append(Bottleneck("redis_full", "Redis is too close to its maxmemory to accept more pages", remedy))
    return found or (_backlog(waiting) if waiting else [])


def _crashing_workers(options: dict[str, Any]) -> list[Bottleneck]:
    try:
        reports = crashes.current()
    except redis.RedisError:
        return []
    needed = QUEUES if options["render"] else ESSENTIAL_QUEUES
    return [Bottleneck("crashing", reports[queue], crashes.REMEDY) for queue in needed if queue in reports]


def _missing_workers(options: dict[str, Any], workers: list[Record], batches: dict[str, int]) -> list[Bottleneck]:
    # The embedded stack starts its render worker when the first page needs it.
    needs_render = options["render"] and (not settings().embeds_workers or batches.get("render", 0) >= _BACKLOG)
    served = {worker["queue"] for worker in workers}
    if not (missing := [queue for queue in (QUEUES if needs_render else ESSENTIAL_QUEUES) if queue not in served]):
        return []
    return [
        Bottleneck("no_worker", f"no worker is listening on {', '.join(missing)}", "start one with `crawlyard worker`")
    ]


def _disk(workers: list[Record], domains: list[Record], batches: dict[str, int]) -> list[Bottleneck]:
    """Reports a full disk on a worker that owns one of the crawl's domains, or whose queue has no healthy worker."""
    owners = {domain["worker"] for domain in domains}
    needed = {"fetch", *(queue for queue, count in batches.items() if count)}
    needed -= {worker["queue"] for worker in workers if not worker["trouble"]}
    for worker in workers:
        if worker["trouble"] and (worker["id"] in owners or worker["queue"] in needed):
            return [Bottleneck("disk", worker["trouble"], "free some space, or delete old crawls")]
    return []


def quiet_seconds(db: Connection, crawl_id: int, condition: str = "true") -> float:
    """Returns the time since a running crawl last stored a batch that meets an SQL condition."""
    return float(value(db, _SECONDS_SINCE.format(condition), [crawl_id]) or 0)


def _no_connection(db: Connection) -> list[Bottleneck]:
    for limit in records(db, _REACHED_LIMITS):
        message = f"{limit['owner']} has all its {limit['allowed']} Postgres connections in use (the limit is {limit['setting']})"
        return [Bottleneck("no_connection", f"{message}, so workers may be waiting for one", NoConnectionError.REMEDY)]
    return []


def _backlog(waiting: Waiting) -> list[Bottleneck]:
    """Reports the stage where most of the crawl's batches are waiting, if they have piled up."""
    queue = max(waiting.batches, key=waiting.batches.__getitem__)
    if waiting.batches[queue] < _BACKLOG and not waiting.is_at_limit:
        return []
    if queue == "store":
        return [Bottleneck("database", "the database cannot store pages any faster")]
    remedy = f"add workers with `crawlyard worker --queues {queue}`"
    if queue == "parse":
        return [Bottleneck("parsing", "the workers cannot parse pages any faster", remedy)]
    return [Bottleneck("rendering", "the browsers cannot render pages any faster", remedy)]
