"""Finds the domains that have URLs due, and records who owns each and how it is answering.

One fetch process at a time owns a domain, and only that one fetches its URLs. A row of `domains` is shared by all
crawls. A row of `crawl_domains` is one crawl's part of a domain, and a `crawl_domain_id` is the id of such a row.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from crawlyard.crawling.policy.retries import FAILURES_BEFORE_PROBING
from crawlyard.models.database import Connection, as_array, as_json, records, value, wake_workers
from crawlyard.runtime.encryption import decrypt_cookies, encrypt_cookies

OFFER_SECONDS = 5  # an offer or a lease that nobody claims lapses after this
LEAD_SECONDS = 3  # a domain is leased this long before it may be asked again

# When the domain `d` may be asked next. A site's own pause binds every crawl. A delay binds only while the crawl that
# set it is running and has pages left there. Most rows are settled by the first branch, which reads no other table.
# The second starts from the running crawls, since a domain has a row of `crawl_domains` for every crawl that it was ever in.
_NEXT_REQUEST = """
    CASE WHEN d.next_request_at <= now() THEN d.next_request_at
    ELSE least(d.next_request_at, greatest(d.paused_until, d.last_request_at + interval '1 s' * greatest(d.throttle, (
        SELECT max((c.options ->> 'delay')::float8) FROM crawls c WHERE c.state = 'running' AND (
            SELECT queued > 0 OR due_at IS NOT NULL FROM crawl_domains WHERE domain_id = d.id AND crawl_id = c.id))))) END"""

# The due parts of the given domains. `+ 0` keeps the planner from reading all the domains of each crawl.
_DUE_OF_OWNER = f"""
    SELECT s.id, s.crawl_id, s.domain_id, s.crawl_delay, s.failures
    FROM unnest(%s::int8[]) wanted JOIN crawl_domains s ON s.domain_id = wanted
    WHERE s.crawl_id + 0 = ANY(%s::int8[]) AND s.id <> ALL(%s::int8[])
      AND s.due_at <= now() AND s.held_until <= now() + interval '{LEAD_SECONDS} s'
    FOR NO KEY UPDATE OF s SKIP LOCKED"""

# Marks a crawl's due domains that have no owner as offered, longest waiting first.
_OFFER_OWNERLESS = f"""
    WITH due AS (
        SELECT s.id, s.crawl_id, s.domain_id, s.crawl_delay, s.failures FROM crawl_domains s JOIN domains d ON d.id = s.domain_id
        WHERE s.crawl_id = %s AND s.due_at <= now() AND s.held_until <= now() + interval '{LEAD_SECONDS} s'
          AND d.worker_id IS NULL AND d.offered_until <= now() AND {_NEXT_REQUEST} <= now() + interval '{LEAD_SECONDS} s'
        ORDER BY s.due_at LIMIT %s FOR NO KEY UPDATE SKIP LOCKED)
    UPDATE domains d SET offered_until = now() + interval '{OFFER_SECONDS} s'
    FROM due WHERE d.id = due.domain_id RETURNING due.*"""

# Gives a worker those of the domains that have no owner, unless it has been taken for dead.
_TAKE_OWNERSHIP = """
    UPDATE domains SET worker_id = %(worker)s, offered_until = now() WHERE id IN (
        SELECT id FROM domains WHERE id IN (SELECT domain_id FROM crawl_domains WHERE id = ANY(%(sites)s::int8[]))
        AND worker_id IS NULL FOR NO KEY UPDATE SKIP LOCKED)
    AND EXISTS (SELECT FROM workers WHERE id = %(worker)s)"""

# The fields of ClaimedDomain. What was learnt from rate limits is forgotten after an hour's rest.
_LOAD_STATE = f"""
    SELECT s.id AS crawl_domain_id, d.id AS domain_id, d.name, d.worker_id IS NOT DISTINCT FROM %(worker)s AS is_ours,
           s.crawl_delay, s.failures, s.cookies, extract(epoch FROM s.held_until - now())::float8 AS held_for,
           extract(epoch FROM d.last_request_at - now())::float8 AS last_request,
           extract(epoch FROM {_NEXT_REQUEST} - now())::float8 AS next_request,
           extract(epoch FROM d.paused_until - now())::float8 AS paused_for,
           d.throttle * fresh AS throttle, d.latency, d.refusals * fresh AS rate_limits
    FROM crawl_domains s JOIN domains d ON d.id = s.domain_id,
         LATERAL (SELECT (d.last_request_at > now() - interval '1 hour')::int AS fresh) age
    WHERE s.id = ANY(%(sites)s::int8[])"""

_SAVE_DOMAINS = """
    UPDATE domains d SET last_request_at = clock_timestamp() + n.last_request * interval '1 s',
           next_request_at = clock_timestamp() + n.next_request * interval '1 s',
           paused_until = clock_timestamp() + n.paused_for * interval '1 s',
           throttle = n.throttle, latency = n.latency, refusals = n.rate_limits, hold = n.limited_by
    FROM json_to_recordset(%s) n(domain_id int8, last_request float8, next_request float8, paused_for float8,
                                 throttle float8,
                                 latency float8, rate_limits int, limited_by text)
    WHERE d.id = n.domain_id AND d.worker_id = %s"""

# Each of these locks what it can without waiting, and says of every row that exists whether it was locked.
_LOCK_DOMAINS = """
    WITH wanted AS (SELECT id FROM domains WHERE worker_id = %s AND (id = ANY(%s::int8[]) OR id <> ALL(%s::int8[]))),
         locked AS (SELECT id FROM domains WHERE id IN (TABLE wanted) FOR NO KEY UPDATE SKIP LOCKED)
    SELECT id, id IN (TABLE locked) FROM wanted"""
_LOCK_CRAWL_DOMAINS = """
    WITH wanted AS (SELECT id FROM crawl_domains WHERE id = ANY(%s::int8[])),
         locked AS (SELECT id FROM crawl_domains WHERE id IN (TABLE wanted) FOR NO KEY UPDATE SKIP LOCKED)
    SELECT id, id IN (TABLE locked) FROM wanted"""

# When the last request went out is not known, so it counts as now.
_FREE_ORPHANS = """
    UPDATE domains SET worker_id = NULL, last_request_at = now() WHERE id IN (
        SELECT id FROM domains d WHERE worker_id IS NOT NULL AND NOT EXISTS (SELECT FROM workers WHERE id = d.worker_id)
        FOR NO KEY UPDATE SKIP LOCKED)"""

# State from an earlier round is not saved: it would bring back the old failures, or the old login's cookies.
_SAVE_CRAWL_DOMAINS = """
    UPDATE crawl_domains s SET cookies = n.cookies, failures = n.failures, held_until = now() + n.held_for * interval '1 s'
    FROM json_to_recordset(%s) n(crawl_domain_id int8, retry_round int8, failures int, held_for float8, cookies jsonb), crawls c
    WHERE s.id = n.crawl_domain_id AND c.id = s.crawl_id AND c.retry_round = n.retry_round"""


@dataclass(slots=True)
class DueDomain:
    """A crawl's part of a domain that has URLs due. The dispatcher sets how many are `wanted`."""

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
    """What a worker needs to go on with a domain where the last owner stopped. Times are seconds from now."""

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


class DomainState(Struct):
    """How a domain is answering, as its owner saves it. Times are seconds from now."""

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
    crawl_domains: dict[int, CrawlDomainState] = field(default_factory=dict)  # by site id
    kept_domain_ids: set[int] = field(default_factory=set)

    def followed_by(self, later: "Snapshot") -> "Snapshot":
        return Snapshot(self.domains | later.domains, self.crawl_domains | later.crawl_domains, later.kept_domain_ids)


def due_among(db: Connection, domain_ids: list[int], crawl_ids: list[int], excluded_ids: list[int]) -> list[DueDomain]:
    """Locks and returns the crawls' due parts of domains that the caller owns."""
    rows = db.execute(_DUE_OF_OWNER, [as_array(domain_ids), as_array(crawl_ids), as_array(excluded_ids)])
    return [DueDomain(*row) for row in rows]


def offer_ownerless(db: Connection, crawl_id: int, limit: int) -> list[DueDomain]:
    """Locks and returns a crawl's due domains that have no owner. Nobody else offers them for a while."""
    return [DueDomain(*row) for row in db.execute(_OFFER_OWNERLESS, [crawl_id, limit])]


def withdraw_offers(db: Connection, domain_ids: list[int]) -> None:
    db.execute("UPDATE domains SET offered_until = now() WHERE id = ANY(%s::int8[])", [as_array(domain_ids)])


def claim(db: Connection, crawl_domain_ids: Collection[int], worker_id: str) -> list[ClaimedDomain]:
    """Makes the worker the owner of those domains that have none, and returns the state of all."""
    parameters = {"worker": worker_id, "sites": as_array(crawl_domain_ids)}
    db.execute(_TAKE_OWNERSHIP, parameters)
    rows = records(db, _LOAD_STATE, parameters)
    return [ClaimedDomain(cookies=decrypt_cookies(row.pop("cookies")), **row) for row in rows]


def save(db: Connection, worker_id: str, state: Snapshot) -> Snapshot:
    """Saves the state of a worker's domains, and frees those that it has not kept.

    It waits for no lock, since the rows are of many crawls. It returns what was locked, to be saved next time.
    """
    sites: dict[int, bool] = dict(db.execute(_LOCK_CRAWL_DOMAINS, [as_array(state.crawl_domains)]).fetchall())
    if saved := [each for crawl_domain_id, each in state.crawl_domains.items() if sites.get(crawl_domain_id)]:
        rows = [asdict(each) | {"cookies": encrypt_cookies(each.cookies)} for each in saved]
        db.execute(_SAVE_CRAWL_DOMAINS, [as_json(rows)])
    ids = [worker_id, as_array(state.domains), as_array(state.kept_domain_ids)]
    owned: dict[int, bool] = dict(db.execute(_LOCK_DOMAINS, ids).fetchall())
    if changed := [each for domain_id, each in state.domains.items() if owned.get(domain_id)]:
        db.execute(_SAVE_DOMAINS, [as_json(changed), worker_id])
    if freed := [
        domain_id for domain_id, is_locked in owned.items() if is_locked and domain_id not in state.kept_domain_ids
    ]:
        db.execute("UPDATE domains SET worker_id = NULL WHERE id = ANY(%s::int8[])", [as_array(freed)])
    return Snapshot(
        {domain_id: each for domain_id, each in state.domains.items() if owned.get(domain_id) is False},
        {
            crawl_domain_id: each
            for crawl_domain_id, each in state.crawl_domains.items()
            if sites.get(crawl_domain_id) is False
        },
        state.kept_domain_ids | (owned.keys() - set(freed)),
    )


def free_orphans(db: Connection) -> None:
    """Frees the domains whose owner is gone."""
    if db.execute(_FREE_ORPHANS).rowcount:
        wake_workers(db)


def stored_rules(db: Connection, crawl_id: int, origin: str) -> str | None:
    """Returns the text of an origin's robots.txt, or None if the crawl has not read it."""
    query = "SELECT rules FROM origins WHERE crawl_id = %s AND origin = %s AND state = 'ok'"
    text: str | None = value(db, query, [crawl_id, origin])
    return text
