"""Finds the domains that have due URLs, and stores each domain's owner and rate-limiting state.

A domain is owned by one fetch process at a time, and only that process fetches its URLs. A row of `domains` is shared
by all crawls. A row of `crawl_domains` holds one crawl's state for one domain.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from crawlyard.crawling.policy.retries import FAILURES_BEFORE_PROBING
from crawlyard.models.database import Connection, as_array, as_json, records, value, wake_workers
from crawlyard.runtime.encryption import decrypt_cookies, encrypt_cookies

OFFER_SECONDS = 5  # An offer or a lease expires if nobody claims it within this time.
LEAD_SECONDS = 3  # A domain's URLs are leased this long before its next request is allowed.

# When the domain `d` may receive its next request. A pause that the site asked for applies to every crawl. A delay
# applies only while the crawl that set it is running and has pages left there. The first branch handles most rows
# without reading another table. The second starts from the running crawls, because `crawl_domains` also has a row for
# every past crawl of the domain.
_NEXT_REQUEST = """
    CASE WHEN d.next_request_at <= now() THEN d.next_request_at
    ELSE least(d.next_request_at, greatest(d.paused_until, d.last_request_at + interval '1 s' * greatest(d.throttle, (
        SELECT max((c.options ->> 'delay')::float8) FROM crawls c WHERE c.state = 'running' AND (
            SELECT queued > 0 OR due_at IS NOT NULL FROM crawl_domains WHERE domain_id = d.id AND crawl_id = c.id))))) END"""

# The due `crawl_domains` rows of the given domains. `+ 0` stops the planner from reading all domains of each crawl.
_LOCK_DUE = f"""
    SELECT cd.id, cd.crawl_id, cd.domain_id, cd.crawl_delay, cd.failures
    FROM unnest(%s::int8[]) wanted JOIN crawl_domains cd ON cd.domain_id = wanted
    WHERE cd.crawl_id + 0 = ANY(%s::int8[]) AND cd.id <> ALL(%s::int8[])
      AND cd.due_at <= now() AND cd.held_until <= now() + interval '{LEAD_SECONDS} s'
    FOR NO KEY UPDATE OF cd SKIP LOCKED"""

# Marks a crawl's due domains that have no owner as offered, longest waiting first.
_OFFER_UNOWNED = f"""
    WITH due AS (
        SELECT cd.id, cd.crawl_id, cd.domain_id, cd.crawl_delay, cd.failures
        FROM crawl_domains cd JOIN domains d ON d.id = cd.domain_id
        WHERE cd.crawl_id = %s AND cd.due_at <= now() AND cd.held_until <= now() + interval '{LEAD_SECONDS} s'
          AND d.worker_id IS NULL AND d.offered_until <= now() AND {_NEXT_REQUEST} <= now() + interval '{LEAD_SECONDS} s'
        ORDER BY cd.due_at LIMIT %s FOR NO KEY UPDATE SKIP LOCKED)
    UPDATE domains d SET offered_until = now() + interval '{OFFER_SECONDS} s'
    FROM due WHERE d.id = due.domain_id RETURNING due.*"""

# Assigns the unowned domains to a worker, unless the worker has expired.
_TAKE_OWNERSHIP = """
    UPDATE domains SET worker_id = %(worker)s, offered_until = now() WHERE id IN (
        SELECT id FROM domains WHERE id IN (SELECT domain_id FROM crawl_domains WHERE id = ANY(%(ids)s::int8[]))
        AND worker_id IS NULL FOR NO KEY UPDATE SKIP LOCKED)
    AND EXISTS (SELECT FROM workers WHERE id = %(worker)s)"""

# The fields of ClaimedDomain. The throttle learned from rate limits is reset after an hour without requests.
_LOAD_STATE = f"""
    SELECT cd.id AS crawl_domain_id, d.id AS domain_id, d.name, d.worker_id IS NOT DISTINCT FROM %(worker)s AS is_ours,
           cd.crawl_delay, cd.failures, cd.cookies, extract(epoch FROM cd.held_until - now())::float8 AS held_for,
           extract(epoch FROM d.last_request_at - now())::float8 AS last_request,
           extract(epoch FROM {_NEXT_REQUEST} - now())::float8 AS next_request,
           extract(epoch FROM d.paused_until - now())::float8 AS paused_for,
           d.throttle * fresh AS throttle, d.latency, d.refusals * fresh AS rate_limits, d.hold AS limited_by
    FROM crawl_domains cd JOIN domains d ON d.id = cd.domain_id,
         LATERAL (SELECT (d.last_request_at > now() - interval '1 hour')::int AS fresh) age
    WHERE cd.id = ANY(%(ids)s::int8[])"""

_SAVE_DOMAINS = """
    UPDATE domains d SET last_request_at = clock_timestamp() + n.last_request * interval '1 s',
           next_request_at = clock_timestamp() + n.next_request * interval '1 s',
           paused_until = clock_timestamp() + n.paused_for * interval '1 s',
           throttle = n.throttle, latency = n.latency, refusals = n.rate_limits, hold = n.limited_by
    FROM json_to_recordset(%s) n(domain_id int8, last_request float8, next_request float8, paused_for float8,
                                 throttle float8, latency float8, rate_limits int, limited_by text)
    WHERE d.id = n.domain_id AND d.worker_id = %s"""

# These two lock what they can without waiting, and return for each existing row whether they locked it.
_LOCK_DOMAINS = """
    WITH wanted AS (SELECT id FROM domains WHERE worker_id = %s AND (id = ANY(%s::int8[]) OR id <> ALL(%s::int8[]))),
         locked AS (SELECT id FROM domains WHERE id IN (TABLE wanted) FOR NO KEY UPDATE SKIP LOCKED)
    SELECT id, id IN (TABLE locked) FROM wanted"""
_LOCK_CRAWL_DOMAINS = """
    WITH wanted AS (SELECT id FROM crawl_domains WHERE id = ANY(%s::int8[])),
         locked AS (SELECT id FROM crawl_domains WHERE id IN (TABLE wanted) FOR NO KEY UPDATE SKIP LOCKED)
    SELECT id, id IN (TABLE locked) FROM wanted"""

# The time of the dead owner's last request is unknown, so it is assumed to be now.
_RELEASE_ORPHANS = """
    UPDATE domains SET worker_id = NULL, last_request_at = now() WHERE id IN (
        SELECT id FROM domains d WHERE worker_id IS NOT NULL AND NOT EXISTS (SELECT FROM workers WHERE id = d.worker_id)
        FOR NO KEY UPDATE SKIP LOCKED)"""

# State from an earlier retry round is dropped, because it would restore old failures or the old login's cookies.
_SAVE_CRAWL_DOMAINS = """
    UPDATE crawl_domains cd SET cookies = n.cookies, failures = n.failures, held_until = now() + n.held_for * interval '1 s'
    FROM json_to_recordset(%s) n(crawl_domain_id int8, retry_round int8, failures int, held_for float8, cookies jsonb), crawls c
    WHERE cd.id = n.crawl_domain_id AND c.id = cd.crawl_id AND c.retry_round = n.retry_round"""


@dataclass(slots=True)
class DueDomain:
    """A domain for which a crawl has due URLs. The dispatcher sets `wanted` to the number of URLs to lease."""

    crawl_domain_id: int
    crawl_id: int
    domain_id: int
    crawl_delay: float
    failures: int
    wanted: int = 0

    @property
    def is_probing(self) -> bool:
        return self.failures >= FAILURES_BEFORE_PROBING


@dataclass(slots=True)
class ClaimedDomain:
    """The state that a worker takes over from a domain's previous owner. Times are in seconds from now."""

    crawl_domain_id: int
    domain_id: int
    name: str = ""
    is_ours: bool = True
    crawl_delay: float = 0
    failures: int = 0
    held_for: float = 0
    cookies: list[dict[str, Any]] | None = None
    last_request: float = float("-inf")
    next_request: float = float("-inf")
    paused_for: float = float("-inf")
    throttle: float = 0
    latency: float = 0.25
    rate_limits: int = 0
    limited_by: str | None = None


class DomainState(Struct):
    """A domain's rate-limiting state, as its owner saves it. Times are in seconds from now."""

    domain_id: int
    last_request: float
    next_request: float
    paused_for: float
    throttle: float
    latency: float
    rate_limits: int
    limited_by: str


class CrawlDomainState(Struct):
    """One crawl's circuit breaker and cookies for a domain, as its owner saves them."""

    crawl_domain_id: int
    retry_round: int
    failures: int
    held_for: float
    cookies: list[dict[str, Any]]


@dataclass
class Snapshot:
    """The state that has changed since it was last saved, and the domains that are still in use."""

    domains: dict[int, DomainState] = field(default_factory=dict)  # by domain id
    crawl_domains: dict[int, CrawlDomainState] = field(default_factory=dict)  # by crawl_domain_id
    kept_domain_ids: set[int] = field(default_factory=set)

    def merged_with(self, later: "Snapshot") -> "Snapshot":
        return Snapshot(self.domains | later.domains, self.crawl_domains | later.crawl_domains, later.kept_domain_ids)


def lock_due(db: Connection, domain_ids: list[int], crawl_ids: list[int], excluded_ids: list[int]) -> list[DueDomain]:
    """Locks and returns the caller's own domains for which these crawls have due URLs."""
    if not domain_ids:
        return []
    rows = db.execute(_LOCK_DUE, [as_array(domain_ids), as_array(crawl_ids), as_array(excluded_ids)])
    return [DueDomain(*row) for row in rows]


def offer_unowned(db: Connection, crawl_id: int, limit: int) -> list[DueDomain]:
    """Returns a crawl's due domains that have no owner, and keeps other dispatchers off them for OFFER_SECONDS."""
    return [DueDomain(*row) for row in db.execute(_OFFER_UNOWNED, [crawl_id, limit])]


def withdraw_offers(db: Connection, domain_ids: list[int]) -> None:
    db.execute("UPDATE domains SET offered_until = now() WHERE id = ANY(%s::int8[])", [as_array(domain_ids)])


def claim(db: Connection, crawl_domain_ids: Collection[int], worker_id: str) -> list[ClaimedDomain]:
    """Assigns the unowned domains to the worker, and returns the state of all the given domains."""
    parameters = {"worker": worker_id, "ids": as_array(crawl_domain_ids)}
    db.execute(_TAKE_OWNERSHIP, parameters)
    rows = records(db, _LOAD_STATE, parameters)
    return [ClaimedDomain(cookies=decrypt_cookies(row.pop("cookies")), **row) for row in rows]


def save(db: Connection, worker_id: str, state: Snapshot) -> Snapshot:
    """Saves the state of a worker's domains, and releases those that it no longer uses.

    It never waits for a lock, because the rows belong to many crawls. It returns the skipped state, to be saved later.
    """
    locked: dict[int, bool] = dict(db.execute(_LOCK_CRAWL_DOMAINS, [as_array(state.crawl_domains)]).fetchall())
    if saved := [each for key, each in state.crawl_domains.items() if locked.get(key)]:
        rows = [asdict(each) | {"cookies": encrypt_cookies(each.cookies)} for each in saved]
        db.execute(_SAVE_CRAWL_DOMAINS, [as_json(rows)])
    ids = [worker_id, as_array(state.domains), as_array(state.kept_domain_ids)]
    owned: dict[int, bool] = dict(db.execute(_LOCK_DOMAINS, ids).fetchall())
    if changed := [each for key, each in state.domains.items() if owned.get(key)]:
        db.execute(_SAVE_DOMAINS, [as_json(changed), worker_id])
    if released := {key for key, is_locked in owned.items() if is_locked} - state.kept_domain_ids:
        db.execute("UPDATE domains SET worker_id = NULL WHERE id = ANY(%s::int8[])", [as_array(released)])
    return Snapshot(
        {key: each for key, each in state.domains.items() if owned.get(key) is False},
        {key: each for key, each in state.crawl_domains.items() if locked.get(key) is False},
        state.kept_domain_ids | (owned.keys() - released),
    )


def release_orphans(db: Connection) -> None:
    """Releases the domains whose owner no longer exists."""
    if db.execute(_RELEASE_ORPHANS).rowcount:
        wake_workers(db)


def stored_robots_text(db: Connection, crawl_id: int, origin: str) -> str | None:
    """Returns the text of an origin's robots.txt, or None if the crawl has not read it."""
    query = "SELECT rules FROM origins WHERE crawl_id = %s AND origin = %s AND state = 'ok'"
    text: str | None = value(db, query, [crawl_id, origin])
    return text
