"""Crawls that discover the same new domains at the same time."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from crawlyard.frontier.transaction import crawl_transaction
from crawlyard.models.database import WORKER_LIMITS, transaction
from crawlyard.models.urls import Seed
from tests.support.crawls import Crawl, sql
from tests.support.processes import wait_until

pytestmark = pytest.mark.usefixtures("no_workers")
URLS = [f"http://127.8.0.{number}:9/" for number in range(1, 21)]


def domains_of(crawl):
    rows = sql("SELECT name FROM crawl_domains LEFT JOIN domains d ON d.id = domain_id WHERE crawl_id = %s", crawl.id)
    return {row["name"] for row in rows}


def test_a_long_transaction_does_not_block_other_crawls_from_its_new_domains():
    slow, other = Crawl.start("http://127.8.1.1:9/"), Crawl.start("http://127.8.1.1:9/")
    with transaction() as db, crawl_transaction(db, slow.id) as change:
        change.discovery.add_seeds(URLS, Seed.TYPED)
        with transaction(limits=WORKER_LIMITS) as store, crawl_transaction(store, other.id) as other_change:
            other_change.discovery.add_seeds(URLS[::-1], Seed.TYPED)
    assert domains_of(slow) == domains_of(other) == {row["name"] for row in sql("SELECT name FROM domains")}
    assert len(domains_of(slow)) == 21


def test_two_lists_in_opposite_orders_both_start():
    with ThreadPoolExecutor() as pool:
        with transaction() as db:
            db.execute("INSERT INTO domains (name) VALUES ('127.8.0.10')")  # so that the two meet in the middle
            starts = [pool.submit(Crawl.start, *urls) for urls in (URLS, URLS[::-1])]
            wait_until(lambda: len(sql("SELECT 1 FROM pg_locks WHERE NOT granted")) == 2)
        first, second = (start.result() for start in starts)
    assert domains_of(first) == domains_of(second) == {url.split("/")[2][:-2] for url in URLS}
