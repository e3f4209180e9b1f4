"""Moves due URLs from the frontier into leases, and domains from one owner to the next."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.policy.throttle import FAILURES_BEFORE_PROBING
from crawlyard.crawling.records import Job
from crawlyard.models.config import CrawlConfig, cached_config
from crawlyard.models.content.reuse import find_cached
from crawlyard.models.crawls import RUN_SECONDS
from crawlyard.models.database import Connection, as_array, as_json, transaction, value

from .state.counters import lock_sites

UNCLAIMED_SECONDS = 5
LEAD = "interval '3 s'"  # a domain is leased this long before it may be asked again
_DUE = f"s.due_at <= now() AND s.held_until <= now() + {LEAD}"
_SITE = "s.id, s.crawl_id, s.domain_id, s.crawl_delay, s.failures"


@dataclass(slots=True)
class DueSite:
    id: int
    crawl_id: int
    domain_id: int
    crawl_delay: float
    failures: int
    wanted: int = 0

    @property
    def is_probing(self) -> bool:
        return self.failures >= FAILURES_BEFORE_PROBING


@dataclass(slots=True)
class ClaimedSite:
    """Times are seconds from now."""

    id: int
    domain_id: int
    crawl_delay: float
    failures: int
    held_for: float
    cookies: list[dict[str, Any]]
    is_ours: bool
    last_request: float
    next_request: float
    throttle: float
    latency: float
    refusals: int
    jobs: list[Job]


def running_configs(db: Connection) -> dict[int, CrawlConfig]:
    query = f"""SELECT id, version FROM crawls WHERE state = 'running'
                AND coalesce({RUN_SECONDS} < (options ->> 'max_time')::float8, true)"""
    configs = (cached_config(db, crawl_id, version) for crawl_id, version in db.execute(query).fetchall())
    return {config.crawl_id: config for config in configs if config}


def due_sites_of(db: Connection, domain_ids: list[int], crawl_ids: list[int], but: list[int]) -> list[DueSite]:
    found = db.execute(
        f"""SELECT {_SITE} FROM unnest(%s::int8[]) wanted JOIN sites s ON s.domain_id = wanted
            WHERE s.crawl_id + 0 = ANY(%s::int8[]) AND s.id <> ALL(%s::int8[]) AND {_DUE}
            FOR NO KEY UPDATE OF s SKIP LOCKED""",
        [as_array(domain_ids), as_array(crawl_ids), as_array(but)],
    )
    return [DueSite(*row) for row in found.fetchall()]


def offer_ownerless_sites(db: Connection, crawl_id: int, limit: int) -> list[DueSite]:
    """Longest waiting first. Nobody else offers these domains for a while."""
    found = db.execute(
        f"""WITH due AS (
                SELECT {_SITE} FROM sites s JOIN domains d ON d.id = s.domain_id
                WHERE s.crawl_id = %s AND {_DUE} AND d.worker_id IS NULL AND d.offered_until <= now()
                  AND d.next_request_at <= now() + {LEAD}
                ORDER BY s.due_at LIMIT %s FOR NO KEY UPDATE SKIP LOCKED)
            UPDATE domains d SET offered_until = now() + interval '{UNCLAIMED_SECONDS} s'
            FROM due WHERE d.id = due.domain_id RETURNING due.*""",
        [crawl_id, limit],
    )
    return [DueSite(*row) for row in found.fetchall()]


def withdraw_offers(db: Connection, sites: list[DueSite]) -> None:
    query = "UPDATE domains SET offered_until = now() WHERE id = ANY(%s::int8[])"
    db.execute(query, [as_array(site.domain_id for site in sites)])


def take_due_urls(db: Connection, sites: list[DueSite], *, as_probes: bool) -> dict[int, list[int]]:
    """Removes them from the frontier. Probes are picked at random, from the URLs never tried if there are any."""
    found = db.execute(
        f"""WITH picked AS (
                SELECT f.* FROM unnest(%s::int8[], %s::int[]) w(id, wanted), LATERAL (
                    SELECT site_id, depth, url_id FROM frontier WHERE site_id = w.id AND due_at <= now()
                    ORDER BY {"due_at, random()" if as_probes else "depth, url_id"}
                    LIMIT w.wanted FOR UPDATE SKIP LOCKED) f),
            taken AS (
                DELETE FROM frontier f USING picked p
                WHERE (f.site_id, f.depth, f.url_id) = (p.site_id, p.depth, p.url_id) RETURNING p.*)
            SELECT site_id, array_agg(url_id ORDER BY depth, url_id) FROM taken GROUP BY site_id""",
        [as_array(site.id for site in sites), as_array(site.wanted for site in sites)],
    )
    taken: dict[int, list[int]] = dict(found.fetchall())
    db.execute(
        """UPDATE sites s SET due_at = CASE
               WHEN EXISTS (SELECT FROM frontier WHERE site_id = s.id AND due_at <= now()) THEN now()
               ELSE (SELECT nullif(min(due_at), 'infinity') FROM frontier WHERE site_id = s.id) END
           WHERE id = ANY(%s::int8[])""",
        [as_array(site.id for site in sites)],
    )
    return taken


def create_lease(db: Connection, crawl_id: int, url_ids: list[int], *, is_probe: bool) -> int:
    lease_id: int = value(
        db,
        f"""INSERT INTO leases (crawl_id, url_ids, is_probe, expires_at)
            VALUES (%s, %s::int8[], %s, now() + interval '{UNCLAIMED_SECONDS} s') RETURNING id""",
        [crawl_id, as_array(url_ids), is_probe],
    )
    return lease_id


def claim(
    db: Connection, lease_id: int, worker_id: str, seconds: float
) -> tuple[CrawlConfig, list[ClaimedSite]] | None:
    """Takes the lease and every domain in it that has no owner. Only the first caller gets it."""
    lease = db.execute(
        """UPDATE leases l SET claimed = true, expires_at = now() + %s * interval '1 s' WHERE id = %s AND NOT claimed
           RETURNING crawl_id, url_ids::text, is_probe, (SELECT version FROM crawls WHERE id = l.crawl_id)""",
        [seconds, lease_id],
    ).fetchone()
    if lease is None or lease[3] is None or not (config := cached_config(db, lease[0], lease[3])):
        return None
    jobs = _jobs_by_site(db, lease_id, config, url_ids=lease[1], is_probe=lease[2])
    db.execute(
        """UPDATE domains SET worker_id = %(worker)s, offered_until = now() WHERE id IN (
               SELECT id FROM domains WHERE id IN (SELECT domain_id FROM sites WHERE id = ANY(%(sites)s::int8[]))
               AND worker_id IS NULL ORDER BY id FOR NO KEY UPDATE)
           AND EXISTS (SELECT FROM workers WHERE id = %(worker)s)""",
        {"worker": worker_id, "sites": as_array(jobs)},
    )
    sites = db.execute(
        """SELECT s.id, d.id, s.crawl_delay, s.failures, extract(epoch FROM s.held_until - now())::float8, s.cookies,
                  d.worker_id IS NOT DISTINCT FROM %s,
                  extract(epoch FROM d.last_request_at - now())::float8,
                  extract(epoch FROM d.next_request_at - now())::float8,
                  d.throttle * fresh, d.latency, d.refusals * fresh
           FROM sites s JOIN domains d ON d.id = s.domain_id,
                LATERAL (SELECT (d.last_request_at > now() - interval '1 hour')::int AS fresh) age
           WHERE s.id = ANY(%s::int8[])""",
        [worker_id, as_array(jobs)],
    )
    return config, [ClaimedSite(*row, jobs=jobs[row[0]]) for row in sites.fetchall()]  # type: ignore[misc]


def _jobs_by_site(
    db: Connection, lease_id: int, config: CrawlConfig, *, url_ids: str, is_probe: bool
) -> dict[int, list[Job]]:
    found = db.execute(
        """SELECT site_id, id, CASE role WHEN 'robots' THEN coalesce(robots_next_url, url) ELSE url END,
                  CASE WHEN is_link_check THEN 'link_check' ELSE role END, seed > 0, faults + rate_limits > 0
           FROM urls WHERE id = ANY(%s::int8[]) ORDER BY depth, id""",
        [url_ids],
    )
    jobs: dict[int, list[Job]] = {}
    for site_id, url_id, url, role, is_seed, is_retry in found.fetchall():
        job = Job(url_id, url, role, is_seed, is_retry, config.crawl_id, lease_id, is_probe)
        jobs.setdefault(site_id, []).append(job)
    if config.reuses:
        cached = find_cached(db, config, url_ids)
        for job in chain.from_iterable(jobs.values()):
            job.cached = cached.get(job.url_id)
    return jobs


def save_domains(db: Connection, worker_id: str, domains: list[dict[str, Any]], kept: list[int]) -> None:
    """Records how the worker's domains are doing, and frees all but `kept`."""
    if domains:
        db.execute(
            """UPDATE domains d SET last_request_at = clock_timestamp() + n.last_request * interval '1 s',
                      next_request_at = clock_timestamp() + n.next_request * interval '1 s',
                      throttle = n.throttle, latency = n.latency, refusals = n.refusals, hold = n.hold
               FROM json_to_recordset(%s) n(id int8, last_request float8, next_request float8, throttle float8,
                                            latency float8, refusals int, hold text)
               WHERE d.id = n.id AND d.worker_id = %s""",
            [as_json(domains), worker_id],
        )
    query = "UPDATE domains SET worker_id = NULL WHERE worker_id = %s AND id <> ALL(%s::int8[])"
    db.execute(query, [worker_id, as_array(kept)])


def save_sites(db: Connection, sites: list[dict[str, Any]]) -> None:
    """A site's failures are not saved if the user has asked for a retry since they were counted."""
    if sites:
        lock_sites(db, [site["id"] for site in sites])
        db.execute(
            """UPDATE sites s SET cookies = n.cookies,
                      failures = CASE c.version WHEN n.version THEN n.failures ELSE s.failures END,
                      held_until = CASE c.version WHEN n.version THEN now() + n.held_for * interval '1 s'
                                                  ELSE s.held_until END
               FROM json_to_recordset(%s) n(id int8, version int8, failures int, held_for float8, cookies jsonb), crawls c
               WHERE s.id = n.id AND c.id = s.crawl_id""",
            [as_json(sites)],
        )


def render_setting(job: Job) -> tuple[CrawlOptions, frozenset[str], list[dict[str, Any]]] | None:
    """The options, the seeds' origins and the site's cookies. None if the crawl is no longer running."""
    with transaction(by_index=True) as db:
        config = running_configs(db).get(job.crawl_id)
        cookies = value(
            db, "SELECT cookies FROM sites WHERE id = (SELECT site_id FROM urls WHERE id = %s)", [job.url_id]
        )
    return (config.options, config.seed_origins, cookies or []) if config else None
