"""Leases: the URLs that have left the frontier and are being worked on.

A lease ends when its results are stored. If nobody renews it, it expires and its URLs go back to the frontier. That
is the only kind of redelivery, whether a worker died, a message was lost or Redis was flushed.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain

from crawlyard.crawling.records import Job, Result
from crawlyard.models.config import CrawlConfig, cached_config
from crawlyard.models.content.reuse import find_cached
from crawlyard.models.database import Connection, as_array, transaction, value, values

from . import domains
from .admission import admit
from .domains import OFFER_SECONDS, ClaimedDomain, DueDomain
from .state import queue
from .transaction import crawl_transaction

LEASES_PER_OFFER = 4  # new domains are split over this many leases, so that other workers get some

_CREATE = f"""INSERT INTO leases (crawl_id, url_ids, is_probe, expires_at)
              VALUES (%s, %s::int8[], %s, now() + interval '{OFFER_SECONDS} s') RETURNING id"""
_CLAIM = """UPDATE leases l SET claimed = true, expires_at = now() + %s * interval '1 s' WHERE id = %s AND NOT claimed
            RETURNING crawl_id, url_ids::text, is_probe, (SELECT version FROM crawls WHERE id = l.crawl_id)"""
# A site id, and the first fields of a Job.
_JOBS = """SELECT site_id, id, coalesce(robots_next_url, url), CASE WHEN is_link_check THEN 'link_check' ELSE role END,
                  seed > 0, faults + rate_limits > 0
           FROM urls WHERE id = ANY(%s::int8[]) ORDER BY depth, id"""
# A lease that is locked is being stored, and will be renewed next time.
_RENEW = """UPDATE leases SET expires_at = greatest(expires_at, now() + %s * interval '1 s')
            WHERE id IN (SELECT id FROM leases WHERE id = ANY(%s::int8[]) FOR UPDATE SKIP LOCKED)"""
_LOCK = "SELECT id, url_ids FROM leases WHERE id = ANY(%s::int8[]) ORDER BY id FOR UPDATE"
_END_EXPIRED = """WITH ended AS (DELETE FROM leases WHERE crawl_id = %s AND expires_at < now() RETURNING url_ids)
                  SELECT unnest(url_ids) FROM ended"""


@dataclass
class Lease:
    """A new lease, which a fetch task must claim."""

    id: int
    crawl_id: int
    urls: int
    domains: list[DueDomain]
    is_offer: bool  # its domains have no owner yet


@dataclass
class ClaimedLease:
    config: CrawlConfig
    jobs: list[tuple[ClaimedDomain, list[Job]]]


def lease_urls(db: Connection, due: list[DueDomain], *, is_offer: bool) -> list[Lease]:
    """Moves the URLs that each domain wants from the frontier into leases. A lease holds URLs of one crawl."""
    leases = []
    for is_probe in {domain.is_probing for domain in due}:
        alike = [domain for domain in due if domain.is_probing == is_probe]
        taken = queue.take_due(db, {domain.site_id: domain.wanted for domain in alike}, as_probes=is_probe)
        if is_offer and (empty := [domain.domain_id for domain in alike if domain.site_id not in taken]):
            domains.withdraw_offers(db, empty)
        groups: defaultdict[tuple[int, int], list[DueDomain]] = defaultdict(list)
        for index, domain in enumerate(domain for domain in alike if domain.site_id in taken):
            groups[domain.crawl_id, index % LEASES_PER_OFFER if is_offer else 0].append(domain)
        for (crawl_id, _), group in groups.items():
            url_ids = [url_id for domain in group for url_id in taken[domain.site_id]]
            lease_id = value(db, _CREATE, [crawl_id, as_array(url_ids), is_probe])
            leases.append(Lease(lease_id, crawl_id, len(url_ids), group, is_offer))
    return leases


def claim(db: Connection, lease_id: int, worker_id: str, seconds: float) -> ClaimedLease | None:
    """Takes a lease, and every domain in it that has no owner. Only the first caller gets it."""
    if not (lease := db.execute(_CLAIM, [seconds, lease_id]).fetchone()):
        return None
    crawl_id, url_ids, is_probe, version = lease
    if version is None or not (config := cached_config(db, crawl_id, version)):
        return None
    jobs: defaultdict[int, list[Job]] = defaultdict(list)
    for site_id, url_id, url, role, is_seed, is_retry in db.execute(_JOBS, [url_ids]):
        jobs[site_id].append(Job(url_id, url, role, is_seed, is_retry, crawl_id, lease_id, is_probe))
    if config.reuses:
        cached = find_cached(db, config, url_ids)
        for job in chain.from_iterable(jobs.values()):
            job.cached = cached.get(job.url_id)
    return ClaimedLease(config, [(domain, jobs[domain.site_id]) for domain in domains.claim(db, jobs, worker_id)])


def renew(db: Connection, lease_ids: Collection[int], seconds: float) -> None:
    """Keeps leases from expiring for this many more seconds."""
    if lease_ids:
        db.execute(_RENEW, [seconds, as_array(lease_ids)])


def take_from_leases(db: Connection, results: list[Result]) -> list[Result]:
    """Removes the results' URLs from their leases. Returns the results whose URLs were still there, each once."""
    found = db.execute(_LOCK, [as_array({result.job.lease_id for result in results})])
    leased: dict[int, set[int]] = {lease_id: set(url_ids) for lease_id, url_ids in found}
    valid = []
    for result in results:
        if result.job.url_id in leased.get(result.job.lease_id, ()):
            leased[result.job.lease_id].remove(result.job.url_id)
            valid.append(result)
    for lease_id, url_ids in leased.items():
        if url_ids:
            db.execute("UPDATE leases SET url_ids = %s::int8[] WHERE id = %s", [as_array(url_ids), lease_id])
        else:
            db.execute("DELETE FROM leases WHERE id = %s", [lease_id])
    return valid


def crawls_with_expired_leases(db: Connection) -> list[int]:
    return values(db, "SELECT DISTINCT crawl_id FROM leases WHERE expires_at < now()")


def reclaim_expired(crawl_id: int) -> int:
    """Ends a crawl's expired leases, and queues their URLs again with no try counted. Returns their number."""
    with transaction(by_index=True) as db, crawl_transaction(db, crawl_id) as change:
        url_ids = values(db, _END_EXPIRED, [crawl_id])
        if change:
            for row in change.crawl.urls.by_ids(url_ids).values():
                admit(change.crawl, row)
    return len(url_ids)


def expire_all(db: Connection) -> None:
    db.execute("UPDATE leases SET expires_at = '-infinity'")
