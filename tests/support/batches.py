"""Acts as the fetch and parse stages, for tests that call the store stage themselves."""

import time

from crawlyard.crawling.parsing.reading import read
from crawlyard.crawling.records import ParseOptions, Result
from crawlyard.frontier import domains, leases
from crawlyard.frontier.store import store_results
from crawlyard.models.database import transaction


def next_batch(crawl, html_of, size=5):
    """Leases some URLs, and returns their parsed results."""
    with transaction(by_index=True) as db:
        due = domains.offer_unowned(db, crawl.id, 1)
        for domain in due:
            domain.wanted = size
        new = leases.lease_urls(db, due, max_urls=size, is_offer=False)
        claimed = [leases.claim(db, lease.id, "nobody", 60) for lease in new]
        domains.withdraw_offers(db, [domain.domain_id for domain in due])
    jobs = [job for lease in claimed for _, its_jobs in lease.jobs for job in its_jobs]
    results = [Result(job, time.time(), status=200, content_type="text/html", body=html_of(job.url)) for job in jobs]
    for result in results:
        read(result, ParseOptions())
    return results


def store_batches(crawl, html_of, count=1000):
    """Stores this many batches, or all that are left."""
    for _ in range(count):
        if not (results := next_batch(crawl, html_of)):
            break
        store_results(crawl.id, results)
    return crawl
