"""A domain slot decides when the next request may go, and whose it is. The clock is a number here."""

from dataclasses import replace
from itertools import groupby

import pytest

from crawlyard.crawling.login.credentials import OriginCredentials
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.records import ErrorCode, Job, Result
from crawlyard.frontier.config import CrawlConfig
from crawlyard.frontier.domains import ClaimedDomain
from crawlyard.tasks.fetch.slots import CrawlQueue, DomainSlot, urls_to_lease


def slot_with(*crawls, urls=20, **domain):
    """Each crawl is given by its options."""
    claimed = ClaimedDomain(crawl_domain_id=1, domain_id=1, **domain)
    slot = DomainSlot(claimed, now=0)
    for crawl_id, options in enumerate(crawls):
        checked = CrawlOptions(**options)
        config = CrawlConfig(crawl_id, checked, OriginCredentials(checked))
        queue = slot.queues[crawl_id] = CrawlQueue(claimed, config, now=0)
        queue.jobs.extend(Job(number, f"http://h/{number}", crawl_id=crawl_id) for number in range(urls))
    slot.update_limits()
    return slot


def answer(slot, now, **result):
    queue, job = slot.start_request(now)
    slot.end_request(queue, now)
    slot.record_result(queue, Result(job, **result), now)
    return job


@pytest.mark.parametrize(
    ("crawls", "crawl_delay", "gap", "limited_by"),
    [
        ([{"delay": 1}], 0, 1, "delay"),
        ([{"delay": 1}, {"delay": 3}], 0, 3, "delay"),
        ([{"delay": 1}], 5, 5, "crawl_delay"),
    ],
)
def test_the_strictest_delay_spaces_the_requests(crawls, crawl_delay, gap, limited_by):
    slot = slot_with(*crawls, crawl_delay=crawl_delay)
    assert slot.ready_at(10) <= 10
    answer(slot, 10, status=200)
    assert (slot.ready_at(10), slot.limited_by(10)) == (10 + gap, limited_by)


def test_a_new_owner_keeps_the_gap_after_the_last_owners_request():
    assert slot_with({"delay": 2}, last_request=-0.5).ready_at(0) == 1.5


def test_the_strictest_connection_limit_holds_until_a_request_ends():
    slot = slot_with({"delay": 0, "connections": 2}, {"delay": 0, "connections": 8})
    queue, _ = slot.start_request(0)
    slot.start_request(0)
    assert slot.ready_at(0) is None
    slot.end_request(queue, 1)
    assert slot.ready_at(1) <= 1


def test_crawls_take_turns():
    slot = slot_with({"delay": 0}, {"delay": 0})
    assert [answer(slot, 0, status=200).crawl_id for _ in range(4)] == [0, 1, 0, 1]


def test_retry_after_pauses_every_crawl_of_the_domain():
    slot = slot_with({"delay": 0}, {"delay": 0})
    answer(slot, 10, status=429, headers={"retry-after": ["30"]})
    assert (slot.ready_at(10), slot.limited_by(10)) == (40, "paused")
    assert not slot.wants_more(slot.queues[1], 10)


def test_a_hanging_domain_gets_no_more_threads_when_they_are_scarce():
    slot = slot_with({"delay": 0})
    slot.start_request(0)
    assert slot.ready_at(5) is not None
    assert slot.ready_at(5, threads_are_scarce=True) is None


def states_during(slot, requests):
    """Sends one request at a time, and lists what limits the slot in each second. Each request is a Result's fields."""
    now, states = 0, []
    for fields in requests:
        queue, job = slot.start_request(now)
        states += [slot.limited_by(now + second) for second in range(1, int(fields["seconds"]) + 1)]
        now += fields["seconds"]
        slot.end_request(queue, now)
        slot.record_result(queue, Result(job, **fields), now)
        states.append(slot.limited_by(now))
        now += slot.delay
    return [state for state, _ in groupby(states)]


QUICK, SLOW = {"status": 200, "seconds": 0.001}, {"status": 200, "seconds": 8}
TIMEOUT = {"error": ErrorCode.TIMEOUT, "seconds": 30}
REFUSAL = {"error": ErrorCode.CONNECTION, "detail": "Connection refused", "seconds": 0.001}


@pytest.mark.parametrize(
    ("delay", "requests", "states"),
    [
        (0.25, [QUICK] * 7 + [SLOW] * 5, ["delay", "hanging", "slow"]),
        (0.25, [QUICK, TIMEOUT, TIMEOUT, TIMEOUT, QUICK], ["delay", "hanging", "no_response:timeout", "delay"]),
        (5, [QUICK, *[REFUSAL] * 12, QUICK], ["delay", "no_response:refused", "delay"]),
        (0.25, [QUICK, REFUSAL, QUICK, REFUSAL, QUICK], ["delay"]),
    ],
)
def test_each_condition_of_a_site_has_one_stable_cause(delay, requests, states):
    assert states_during(slot_with({"delay": delay}), requests) == states


def test_a_new_owner_knows_that_the_site_is_down():
    assert slot_with({"delay": 5}, limited_by="no_response:dns").limited_by(0) == "no_response:dns"


def test_only_a_retry_resets_the_circuit_breaker():
    slot = slot_with({"delay": 0})
    for _ in range(10):
        answer(slot, 0, error=ErrorCode.CONNECTION)
    (queue,) = slot.queues.values()
    assert queue.update_config(replace(queue.config, version=1))
    assert (queue.breaker.is_probing, slot.lease_size(queue, queue.config)) == (True, 5)
    assert not queue.update_config(replace(queue.config, retry_round=1))
    assert not queue.breaker.is_probing


@pytest.mark.parametrize(("delay", "latency", "urls"), [(0.25, 0.1, 12), (60, 0.1, 1), (0, 1, 12), (0, 0.001, 256)])
def test_a_lease_holds_three_seconds_of_work(delay, latency, urls):
    assert urls_to_lease(delay, 4, latency) == urls


def test_each_request_waits_for_the_limits_of_its_own_host():
    slot = slot_with(
        {"delay": 1, "host_limits": {"slow.h": {"delay": 5, "connections": 1}, "fast.h": {"delay": 0}}}, urls=0
    )
    hosts = ["h", "slow.h", "slow.h", "h", "fast.h", "fast.h", "h"]
    slot.queues[0].jobs.extend(Job(number, f"http://{host}/") for number, host in enumerate(hosts))
    times, connections = [0], []
    for _ in hosts:
        times.append(max(slot.ready_at(times[-1]), times[-1]))
        connections.append(slot.allowed_connections)
        answer(slot, times[-1], status=200)
    assert times[1:] == [0, 5, 10, 11, 11, 11, 12]
    assert connections == [4, 1, 1, 4, 4, 4, 4]
