"""Domain slots, which rate-limit the requests to one domain and hold a queue for each crawl. Times are monotonic."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.login.cookie_file import cookies_in, for_domains
from crawlyard.crawling.login.session import NextTurn, Session
from crawlyard.crawling.login.session_factory import new_session
from crawlyard.crawling.options.fields import IDENTITY
from crawlyard.crawling.policy.built_site import built_domain
from crawlyard.crawling.policy.outages import NO_RESPONSE, unanswered_cause, why_unanswered
from crawlyard.crawling.policy.retries import (
    PROBES_PER_ROUND,
    CircuitBreaker,
    ResponseClass,
    classify,
    domain_is_serving,
    retry_after_seconds,
)
from crawlyard.crawling.policy.throttle import Throttle
from crawlyard.crawling.records import ErrorCode, Job, Result
from crawlyard.frontier.config import CrawlConfig
from crawlyard.frontier.domains import ClaimedDomain, CrawlDomainState, DomainState
from crawlyard.runtime.encryption import encrypt, has_key

from .login_history import StoredHistory
from .rate_limit import distributed_rate_limit

LEASED_SECONDS = 3  # how many seconds of requests a lease holds for one queue
MAX_LEASED_URLS = 256
ASSUMED_LATENCY = 0.25
HANGING_SECONDS = 2
MAX_WAIT_SECONDS = 5  # URLs that would wait longer than this return to the frontier.
# The password of an added URL applies only to its own origin, so the other origins keep their cookies.
_LOGIN_IDENTITY = [name for name in IDENTITY if name != "url_passwords"]


def urls_to_lease(delay: float, connections: int, latency: float = ASSUMED_LATENCY) -> int:
    """Returns how many URLs can be requested from a domain in LEASED_SECONDS."""
    return min(math.ceil(LEASED_SECONDS / max(delay, latency / connections, 1e-6)), MAX_LEASED_URLS)


def threads_needed(delay: float, connections: int, latency: float = ASSUMED_LATENCY) -> float:
    """Returns how many requests a domain has in flight, on average."""
    return min(connections, max(latency / delay, 0.1)) if delay else connections


class CrawlQueue:
    """One crawl's leased URLs for one domain, with its connections, cookies and circuit breaker."""

    def __init__(self, domain: ClaimedDomain, config: CrawlConfig, now: float) -> None:
        self.crawl_domain_id, self.config, self.crawl_delay = domain.crawl_domain_id, config, domain.crawl_delay
        self._domain = domain.name
        self._next_url: str | None = None
        self._connect(Cookies(domain.cookies or []), with_cookie_file=not domain.cookies)
        self.breaker = CircuitBreaker(domain.failures, now + domain.held_for)
        self.jobs: deque[Job] = deque()
        self.in_flight = 0
        self.active_at = now
        self.expects_lease_until = 0.0
        self.low_water = 0  # The queue asks for more URLs when this many jobs are left.
        self._saved = self._summary()

    def _connect(self, cookies: Cookies, *, with_cookie_file: bool) -> None:
        """Creates the HTTP client from the current config and, if the domain has a login, its session."""
        config, options = self.config, self.config.options
        self.client = Client(options, cookies, config.credentials)
        self._session = self._new_session()
        if options.cookie_file and with_cookie_file:
            cookies.add(cookies_in(for_domains(options.cookie_file, {self._domain})))

    def _new_session(self) -> Session | None:
        config = self.config
        if not (start_url := config.login_start(self._domain)):
            return None
        return new_session(self.client, self._domain, start_url, config.action_rules, StoredHistory(config))

    def fetch(self, job: Job, *, may_be_stale: bool, next_turn: NextTurn) -> Result:
        """Fetches a job's URL, through the login session if there is one."""
        if self._session and job.role != "robots":
            retry_round = self.config.retry_round
            result = self._session.fetch(job, may_be_stale=may_be_stale, next_turn=next_turn)
            result.retry_round = retry_round
        else:
            result = self.client.fetch(job, may_be_stale=may_be_stale, turn=next_turn())
        if self.config.options.render and result.has_cookies:
            cookies = self.client.cookies.saved()
            # Without a key, the cookies are passed unencrypted so that the render process can still read them.
            result.cookies = encrypt(cookies) if has_key() else cookies
        return result

    @property
    def limits(self) -> tuple[float, int]:
        """The user's delay and connection limit for the next request. They can differ between a domain's hosts."""
        options = self.config.options
        if self.jobs:
            self._next_url = self.jobs[0].url
        return options.limits_for(self._next_url) if self._next_url else (options.delay, options.connections)

    @property
    def delay(self) -> float:
        return 0 if self._domain == built_domain(self.config.options) else max(self.limits[0], self.crawl_delay)

    def is_idle(self, now: float) -> bool:
        return not self.jobs and not self.in_flight and self.expects_lease_until < now

    def update_config(self, config: CrawlConfig) -> bool:
        """Applies a config if it is newer. Returns whether the options or the scope changed."""
        old = self.config
        if (config.version, config.retry_round) <= (old.version, old.retry_round):
            return False
        self.config = config
        if config.retry_round > old.retry_round:
            self.breaker = CircuitBreaker()
        if config.credentials != old.credentials:  # This also compares the options.
            is_same_user = all(getattr(config.options, name) == getattr(old.options, name) for name in _LOGIN_IDENTITY)
            self._connect(self.client.cookies if is_same_user else Cookies([]), with_cookie_file=not is_same_user)
        return config.version > old.version

    def _summary(self) -> tuple[int, int, float, int]:
        return self.config.retry_round, self.breaker.failures, self.breaker.held_until, self.client.cookies.changes

    def unsaved_state(self, now: float) -> CrawlDomainState | None:
        """Returns the state to save, or None if it has not changed since the last call."""
        if self._saved == self._summary():
            return None
        self._saved, held_for = self._summary(), max(self.breaker.held_until - now, 0)
        cookies = self.client.cookies.saved()
        return CrawlDomainState(self.crawl_domain_id, self.config.retry_round, self.breaker.failures, held_for, cookies)


class DomainSlot:
    """Decides when a domain may receive its next request, and from which crawl. The crawls take turns."""

    def __init__(self, domain: ClaimedDomain, now: float) -> None:
        self.domain_id, self._name = domain.domain_id, domain.name
        self._is_rendered = False  # If so, render processes also send requests to the domain.
        self.throttle = Throttle(
            last_sent=now + min(domain.last_request, 0),
            paused_until=now + domain.paused_for,
            learnt_delay=domain.throttle,
            latency=domain.latency,
            rate_limits_in_a_row=domain.rate_limits,
        )
        self._not_before = now + domain.next_request  # saved by the previous owner
        self._has_host_limits = False  # If so, the limits change from one request to the next.
        self.queues: dict[int, CrawlQueue] = {}  # by crawl id, in round-robin order
        self.in_flight = 0
        self.delay, self.allowed_connections = 0.0, 1
        self.scheduled_at: float | None = None  # its position in the schedule of `RequestThreads`
        self.has_changed = False  # since its state was last saved
        self._last_response_at = now  # For this purpose, a failure counts as a response.
        self._answered_at = -math.inf
        self._unanswered = unanswered_cause(domain.limited_by)  # why the latest requests got no response
        self._writing, self._last_written = threading.Lock(), self.throttle.last_sent

    def update_limits(self) -> None:
        """Applies the delay and the connection limit of the strictest crawl."""
        if self.queues:
            self._is_rendered = any(queue.config.options.render for queue in self.queues.values())
            self._has_host_limits = any(queue.config.options.host_limits for queue in self.queues.values())
            self.delay = max(queue.delay for queue in self.queues.values())
            self.allowed_connections = min(queue.limits[1] for queue in self.queues.values())

    @property
    def gap(self) -> float:
        """The minimum time between two requests."""
        return max(self.delay, self.throttle.learnt_delay)

    @property
    def next_send(self) -> float:
        return max(self.throttle.next_send(self.delay), self._not_before)

    @property
    def runs_out_at(self) -> float:
        """The earliest time of the first request after those that are queued."""
        return self.next_send + self.gap * sum(len(queue.jobs) for queue in self.queues.values())

    def ready_at(self, now: float, *, threads_are_scarce: bool = False) -> float | None:
        """Returns when the next request may be sent, or None if no job is queued or a request must finish first."""
        if self._has_host_limits:
            self.update_limits()
        if self.in_flight >= self.throttle.connections(self.allowed_connections):
            return None
        if threads_are_scarce and self.in_flight and now - self._last_response_at > HANGING_SECONDS:
            return None  # A domain that hangs must not take the threads that healthy domains need.
        holds = [queue.breaker.held_until for queue in self.queues.values() if queue.jobs]
        return max(self.next_send, min(holds)) if holds else None

    def start_request(self, now: float) -> tuple[CrawlQueue, Job]:
        """Takes the next job of the crawl whose turn it is. The slot must be ready."""
        queue = next(queue for queue in self.queues.values() if queue.jobs and queue.breaker.held_until <= now)
        self.queues[queue.config.crawl_id] = self.queues.pop(queue.config.crawl_id)
        if not self.in_flight:
            self._last_response_at = now
        self.in_flight += 1
        queue.in_flight += 1
        self.throttle.last_sent = now
        return queue, queue.jobs.popleft()

    @contextmanager
    def turn(self, delay: float) -> Iterator[float]:
        """Waits for the domain's rate limit, and holds a lock while a request is sent. Yields the time it waited.

        The limit is enforced again here, because a request that had to connect first is sent later than scheduled.
        """
        started = time.monotonic()
        with self._writing:
            gap = max(delay, self.throttle.learnt_delay)
            if (wait := self._last_written + gap - time.monotonic()) > 0:
                time.sleep(wait)
            try:
                with distributed_rate_limit(self._name, gap) if self._is_rendered else nullcontext():
                    yield time.monotonic() - started
            finally:
                self._last_written = self.throttle.last_sent = time.monotonic()

    def turns(self) -> NextTurn:
        """Returns the source of turns for the job that starts now, which keeps that job's delay."""
        delay = self.delay
        return lambda: self.turn(delay) if delay or self.throttle.learnt_delay else None

    def end_request(self, queue: CrawlQueue, now: float) -> None:
        self.in_flight -= 1
        queue.in_flight -= 1
        self._last_response_at = queue.active_at = now
        self.has_changed = True

    def record_result(self, queue: CrawlQueue, result: Result, now: float) -> None:
        """Passes a result to the throttle and to the crawl's circuit breaker."""
        if result.error is ErrorCode.LOGIN_FAILED:  # The URL was never requested.
            return
        options, throttle, response_class = queue.config.options, self.throttle, classify(result)
        self._note_outage(result, now)
        if response_class is ResponseClass.RATE_LIMITED:
            is_new_limit = throttle.note_rate_limit(
                sent=now - result.seconds,
                now=now,
                retry_after=retry_after_seconds(result, time.time()),
                backoff=options.backoff,
                delay=self.delay,
                is_retry=result.job.is_retry,
            )
            result.domain_is_serving = domain_is_serving(result.job, throttle.rate_limits_in_a_row, options.max_retries)
            if not is_new_limit:
                return
        else:
            throttle.note_latency(result.seconds)
            if response_class is not ResponseClass.TEMPORARY:
                throttle.note_served()
        queue.breaker.record(result, options, now)

    def _note_outage(self, result: Result, now: float) -> None:
        """Tracks whether the domain has stopped responding. One failure among recent responses is not an outage."""
        if cause := why_unanswered(result):
            if now - self._answered_at > HANGING_SECONDS:
                self._unanswered = cause
            return
        if self._unanswered or min(result.seconds, now - self._answered_at) > MAX_WAIT_SECONDS:
            self.throttle.forget_latencies()  # The times from before and during a silence no longer describe the site.
        self._unanswered, self._answered_at = None, now

    def lease_size(self, queue: CrawlQueue | None, config: CrawlConfig) -> int:
        """Returns how many URLs the crawl's next lease should hold for this domain."""
        if queue and queue.breaker.is_probing:
            return PROBES_PER_ROUND
        return urls_to_lease(
            max(self.gap, queue.delay if queue else config.options.delay),
            self.allowed_connections,
            self.throttle.latency,
        )

    def is_hanging(self, now: float) -> bool:
        """Checks whether requests are in flight and none has completed for a while."""
        return bool(self.in_flight) and now - self._last_response_at > MAX_WAIT_SECONDS

    def can_send_soon(self, now: float) -> bool:
        is_stuck = self.is_hanging(now) and self.in_flight >= self.throttle.connections(self.allowed_connections)
        return self.next_send <= now + MAX_WAIT_SECONDS and not is_stuck

    def wants_more(self, queue: CrawlQueue, now: float) -> bool:
        """Checks whether the queue is running low and could send more requests soon."""
        if queue.expects_lease_until > now or max(self.next_send, queue.breaker.held_until) > now + LEASED_SECONDS:
            return False
        if queue.breaker.is_probing:
            return not queue.jobs and not queue.in_flight
        return len(queue.jobs) <= queue.low_water

    @property
    def busy_threads(self) -> float:
        """The number of threads that this domain keeps busy."""
        if not any(queue.jobs for queue in self.queues.values()):
            return self.in_flight
        return max(self.in_flight, threads_needed(self.gap, self.allowed_connections, self.throttle.latency))

    def limited_by(self, now: float) -> str:
        """Returns the code for what limits the request rate, which `crawlyard status` reports."""
        throttle = self.throttle
        if self._unanswered:
            return NO_RESPONSE + self._unanswered
        if any(queue.breaker.is_probing for queue in self.queues.values()):
            return "probing"
        if self.is_hanging(now) and now - self._last_response_at > 2 * throttle.latency:
            return "hanging"
        if throttle.rate_limits_in_a_row and throttle.paused_until > now:
            return "paused"
        if throttle.learnt_delay > self.delay:
            return "throttled"
        if throttle.latency / throttle.connections(self.allowed_connections) > self.delay:
            return "slow" if throttle.latency > 1 or throttle.slowdown > 1 else "connections"
        is_users_delay = any(queue.limits[0] == self.delay for queue in self.queues.values())
        return "delay" if is_users_delay else "crawl_delay"

    def state(self, now: float) -> DomainState:
        throttle = self.throttle
        crawl_delay = max((queue.crawl_delay for queue in self.queues.values()), default=0)
        return DomainState(
            self.domain_id,
            last_request=throttle.last_sent - now,
            next_request=self.next_send - now,
            paused_for=max(throttle.paused_until, throttle.last_sent + crawl_delay) - now,
            throttle=throttle.learnt_delay,
            latency=throttle.latency,
            rate_limits=throttle.rate_limits_in_a_row,
            limited_by=self.limited_by(now),
        )
