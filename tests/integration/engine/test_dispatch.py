"""Dispatch and leases, with real Postgres and Redis. The test takes the leases in place of Celery."""

import pytest

from crawlyard.frontier import batches, leases
from crawlyard.models.database import transaction
from crawlyard.services import control
from crawlyard.tasks.fetch.dispatcher import Dispatcher
from crawlyard.tasks.fetch.downloader import Downloader
from crawlyard.tasks.worker.heartbeat import Heartbeat
from tests.support.crawls import Crawl, execute, sql

pytestmark = pytest.mark.usefixtures("no_workers")


class Worker:
    """A fetch process that sends no requests."""

    def __init__(self, name, threads=256):
        self.name, self._leases, self._heartbeat = name, [], Heartbeat(name, "fetch", threads)
        self.downloader = Downloader(threads, may_send=lambda: False)
        self._dispatcher = Dispatcher(self.downloader, self._heartbeat, lambda lease, _: self._leases.append(lease))

    def dispatch(self):
        self._leases.clear()
        self._heartbeat.beat()
        self._dispatcher.dispatch()
        return list(self._leases)

    def claim(self, lease):
        with transaction() as db:
            return leases.claim(db, lease.id, self.name, 60)


def start(domains=1, urls=100, **options):
    listed = [f"http://127.9.0.{domain + 1}:9/{number}" for domain in range(domains) for number in range(urls)]
    return Crawl.start(listed=listed, **{"ignore_robots": True, "delay": 0.25} | options)


def test_a_new_domain_is_offered_once_with_three_seconds_of_its_urls():
    start()
    first, second = Worker("first"), Worker("second")
    (lease,) = first.dispatch()
    assert (lease.urls, lease.is_offer) == (12, True)
    assert second.dispatch() == []
    ((domain, jobs),) = second.claim(lease).jobs
    assert (domain.is_ours, [job.url.rpartition("/")[2] for job in jobs]) == (True, list(map(str, range(12))))
    assert first.claim(lease) is None
    assert sql("SELECT worker_id, (SELECT count(*) FROM frontier) FROM domains") == [
        {"worker_id": "second", "count": 88}
    ]


def test_only_the_owner_gets_more_of_a_domain():
    start()
    owner, other = Worker("owner"), Worker("other")
    owner.downloader.add(owner.claim(*owner.dispatch()))
    assert owner.dispatch() == []
    second_crawl = start()
    assert other.dispatch() == []
    assert [(lease.crawl_id, lease.is_offer) for lease in owner.dispatch()] == [(second_crawl.id, False)]


def test_a_worker_takes_the_domains_that_it_has_threads_for_and_one_of_each_crawl():
    large, small = start(domains=30, urls=1, delay=0), Crawl.start("http://127.9.1.1:9/", delay=10)
    offered = [domain.crawl_id for lease in Worker("small", threads=8).dispatch() for domain in lease.domains]
    assert (offered.count(large.id), offered.count(small.id)) == (2, 1)


def test_a_paused_crawl_is_not_dispatched():
    crawl, worker = start(), Worker("one")
    control.pause(crawl.id)
    assert worker.dispatch() == []
    control.resume(crawl.id)
    assert len(worker.dispatch()) == 1


def test_an_expired_lease_is_requeued_without_counting_an_attempt():
    crawl, worker = start(), Worker("one")
    (lease,) = worker.dispatch()
    assert leases.reclaim_expired(crawl.id) == 0
    execute("UPDATE leases SET expires_at = now() - interval '1 s'")
    assert leases.reclaim_expired(crawl.id) == 12
    assert worker.claim(lease) is None
    assert sql("SELECT count(*), max(attempts) FROM frontier JOIN urls ON id = url_id") == [{"count": 100, "max": 0}]
    crawl.check_books()


def test_urls_whose_leases_keep_expiring_are_leased_alone():
    crawl, worker = start(urls=3), Worker("one")
    sizes = []
    for _ in range(3):
        execute(
            "UPDATE frontier SET due_at = now(); UPDATE crawl_domains SET due_at = now(); UPDATE domains SET worker_id = NULL"
        )
        dispatched = worker.dispatch()
        sizes.append([lease.urls for lease in dispatched])
        for lease in dispatched:
            worker.claim(lease)
        execute("UPDATE leases SET expires_at = now() - interval '1 s'")
        leases.reclaim_expired(crawl.id)
    assert sizes == [[3], [3], [1, 1, 1]]
    assert sql("SELECT DISTINCT redeliveries, attempts FROM urls") == [{"redeliveries": 3, "attempts": 0}]


def test_a_crawl_with_a_full_backlog_waits_alone():
    behind, other = start(), Crawl.start("http://127.9.1.1:9/")
    for lease_id in range(batches.MAX_BACKLOG):
        batches.put({"name": "", "host": "", "crawl": behind.id, "lease": lease_id}, "parsed", b"x", {})
    assert [lease.crawl_id for lease in Worker("one").dispatch()] == [other.id]


def test_another_workers_problem_does_not_stop_dispatch():
    start()
    troubled = Heartbeat("troubled", "store", 2)
    troubled.report_trouble("the disk is full")
    troubled.beat()
    assert len(Worker("one").dispatch()) == 1


def test_urls_that_are_not_requested_in_time_are_returned(monkeypatch):
    monkeypatch.setattr("crawlyard.tasks.fetch.downloader.BATCH_SECONDS", 0.01)
    start()
    worker = Worker("one")
    results, in_flight = worker.downloader.wait_for_batch(worker.downloader.add(worker.claim(*worker.dispatch())))
    assert ([result.outcome for result in results], in_flight) == (["returned"] * 12, [])
