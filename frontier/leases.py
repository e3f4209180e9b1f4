"""Leases, which hold the URLs that have left the frontier and are being processed.

A lease ends when its results are stored. If nobody renews it, it expires and its URLs return to the frontier. This is
the only redelivery mechanism, and it covers dead workers, lost messages and a flushed Redis.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from typing import NamedTuple

from crawlyard.crawling.policy.retries import REDELIVERIES_BEFORE_ISOLATION, redelivery_wait
from crawlyard.crawling.policy.urls import host_of
from crawlyard.crawling.records import Job, Result
from crawlyard.models.database import Connection, as_array, transaction, value, values

from . import domains
from .admission import admit
from .config import CrawlConfig, cached_config
from .content.reuse import find_cached
from .domains import OFFER_SECONDS, ClaimedDomain, DueDomain
from .state import queue
from .transaction import crawl_transaction

LEASES_PER_OFFER = 4  # Unowned domains are split across this many leases, so that other workers get some.

_CREATE = f"""INSERT INTO leases (crawl_id, url_ids, is_probe, expires_at)
              VALUES (%s, %s::int8[], %s, now() + interval '{OFFER_SECONDS} s') RETURNING id"""
# The fields of _Taken.
_DESCRIBE = """SELECT id, crawl_domain_id, split_part(coalesce(request_url, url), '/', 3), role = 'robots', redeliveries
               FROM urls WHERE id = ANY(%s::int8[]) ORDER BY crawl_domain_id"""
# Skips a locked lease, which is being reclaimed or deleted.
_CLAIM = """UPDATE leases l SET claimed = true, expires_at = now() + %s * interval '1 s'
            WHERE id = (SELECT id FROM leases WHERE id = %s AND NOT claimed FOR UPDATE SKIP LOCKED)
            RETURNING crawl_id, url_ids::text, is_probe, (SELECT version FROM crawls WHERE id = l.crawl_id)"""
# The crawl_domain_id, and the fields of a Job that come from the URL's row.
_JOBS = """SELECT crawl_domain_id, id, coalesce(request_url, url), CASE WHEN is_link_check THEN 'link_check' ELSE role END,
                  seed > 0, temporary_errors + rate_limits > 0, redeliveries
           FROM urls WHERE id = ANY(%s::int8[]) ORDER BY depth, id"""
# Skips leases that another transaction has locked. A store transaction renews its own leases when it succeeds.
# It does not use now(), because that is when the transaction began, and a store can be slow.
_RENEW = """UPDATE leases SET expires_at = greatest(expires_at, statement_timestamp() + %s * interval '1 s')
            WHERE id IN (SELECT id FROM leases WHERE id = ANY(%s::int8[]) FOR UPDATE SKIP LOCKED)"""
_LOCK = "SELECT id, url_ids FROM leases WHERE id = ANY(%s::int8[]) ORDER BY id FOR UPDATE"
# Skips locked leases. They are being stored by a transaction that is about to lock the crawl's row.
_END_EXPIRED = """
    WITH ended AS (
        DELETE FROM leases WHERE id IN (
            SELECT id FROM leases WHERE crawl_id = %s AND expires_at < now() FOR UPDATE SKIP LOCKED)
        RETURNING url_ids, claimed)
    SELECT unnest(url_ids), claimed FROM ended"""


class _Taken(NamedTuple):
    """A URL that has just left the frontier."""

    id: int
    crawl_domain_id: int
    authority: str
    is_robots: bool
    redeliveries: int


@dataclass
class Lease:
    """A new lease, which a fetch task must claim."""

    id: int
    crawl_id: int
    urls: int
    hosts: list[str]
    domains: list[DueDomain]
    is_offer: bool  # whether its domains have no owner yet


@dataclass
class ClaimedLease:
    id: int
    config: CrawlConfig
    jobs: list[tuple[ClaimedDomain, list[Job]]]


def lease_urls(db: Connection, due: list[DueDomain], *, max_urls: int, is_offer: bool) -> list[Lease]:
    """Moves `wanted` URLs for each of one crawl's due domains from the frontier into leases of about `max_urls`."""
    leases = []
    for is_probe in {domain.is_probing for domain in due}:
        alike = [domain for domain in due if domain.is_probing == is_probe]
        taken = queue.take_due(db, {domain.crawl_domain_id: domain.wanted for domain in alike}, as_probes=is_probe)
        if is_offer and (empty := [domain.domain_id for domain in alike if domain.crawl_domain_id not in taken]):
            domains.withdraw_offers(db, empty)
        urls = [_Taken(*row) for row in db.execute(_DESCRIBE, [as_array(chain.from_iterable(taken.values()))])]
        size = min(max_urls, math.ceil(len(urls) / LEASES_PER_OFFER)) if is_offer else max_urls
        for group in _grouped(urls, size):
            lease_id = value(db, _CREATE, [alike[0].crawl_id, as_array(url.id for url in group), is_probe])
            hosts = [host_of(f"http://{authority}/") for authority in dict.fromkeys(url.authority for url in group)]
            crawl_domain_ids = {url.crawl_domain_id for url in group}
            lease_domains = [domain for domain in alike if domain.crawl_domain_id in crawl_domain_ids]
            leases.append(Lease(lease_id, alike[0].crawl_id, len(group), hosts, lease_domains, is_offer))
    return leases


def _grouped(urls: list[_Taken], size: int) -> Iterator[list[_Taken]]:
    """Splits URLs that are sorted by domain into groups of about `size`, without splitting any domain.

    A URL whose leases keep expiring is isolated. Requests for robots.txt are separate, because pages wait for them.
    """
    yield from ([url] for url in urls if url.redeliveries >= REDELIVERIES_BEFORE_ISOLATION)
    for is_robots in (True, False):
        alike = [url for url in urls if url.is_robots == is_robots and url.redeliveries < REDELIVERIES_BEFORE_ISOLATION]
        group: list[_Taken] = []
        for _, members in groupby(alike, lambda url: url.crawl_domain_id):
            domain_urls = list(members)
            if group and len(group) + len(domain_urls) > size:
                yield group
                group = []
            group += domain_urls
        if group:
            yield group


def claim(db: Connection, lease_id: int, worker_id: str, seconds: float) -> ClaimedLease | None:
    """Claims a lease and every unowned domain in it. Returns None if it has expired or was already claimed."""
    if not (lease := db.execute(_CLAIM, [seconds, lease_id]).fetchone()):
        return None
    crawl_id, url_ids, is_probe, version = lease
    if version is None or not (config := cached_config(db, crawl_id, version)):
        return None
    jobs: defaultdict[int, list[Job]] = defaultdict(list)
    for crawl_domain_id, url_id, url, role, is_seed, is_retry, redeliveries in db.execute(_JOBS, [url_ids]):
        job = Job(url_id, url, role, is_seed, is_retry, crawl_id, lease_id, is_probe, redeliveries=redeliveries)
        jobs[crawl_domain_id].append(job)
    if config.reuses:
        cached = find_cached(db, config, url_ids)
        for job in chain.from_iterable(jobs.values()):
            job.cached = cached.get(job.url_id)
    claimed = domains.claim(db, jobs, worker_id)
    return ClaimedLease(lease_id, config, [(domain, jobs[domain.crawl_domain_id]) for domain in claimed])


def renew(db: Connection, lease_ids: Collection[int], seconds: float) -> None:
    """Extends leases so that they last at least this many more seconds."""
    if lease_ids:
        db.execute(_RENEW, [seconds, as_array(lease_ids)])


def take_from_leases(db: Connection, results: list[Result]) -> list[Result]:
    """Removes the results' URLs from their leases. Returns the results that were still leased, without duplicates."""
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


def expiring_within(db: Connection, seconds: float) -> set[int]:
    """Returns the ids of the claimed leases that expire within this many seconds."""
    query = "SELECT id FROM leases WHERE claimed AND expires_at < now() + %s * interval '1 s'"
    return set(values(db, query, [seconds]))


def existing(db: Connection, lease_ids: Collection[int]) -> set[int]:
    return set(values(db, "SELECT id FROM leases WHERE id = ANY(%s::int8[])", [as_array(lease_ids)]))


def reclaim_expired(crawl_id: int) -> int:
    """Ends a crawl's expired leases and requeues their URLs without counting an attempt. Returns the number of URLs."""
    with transaction(by_index=True) as db, crawl_transaction(db, crawl_id) as change:
        was_claimed: dict[int, bool] = dict(db.execute(_END_EXPIRED, [crawl_id]).fetchall())
        if change is None:
            return 0
        for row in change.crawl.urls.by_ids(was_claimed).values():
            row.redeliveries += was_claimed[row.id]  # The URLs are not to blame if nobody claimed the lease.
            is_suspect = row.redeliveries >= REDELIVERIES_BEFORE_ISOLATION
            admit(change.crawl, row, redelivery_wait(row.redeliveries) if is_suspect else queue.AT_ONCE)
    return len(was_claimed)
