"""Explains what limits the rate of a running crawl's requests to one domain."""

from typing import Any

from crawlyard.crawling.policy.outages import REFUSED, unanswered_cause
from crawlyard.crawling.policy.urls import host_of
from crawlyard.crawling.records import ErrorCode
from crawlyard.models.database import Connection, Record, records
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.wording import duration

from .bottlenecks import Bottleneck, quiet_seconds

_SILENT_SECONDS = 6  # A batch is normally stored every few seconds.
_FAILURES_IN_A_ROW = 3  # Fewer may be a few broken pages.
_HAS_RESPONSE = "status_2xx + status_3xx + status_4xx + status_5xx > 0"  # A batch can consist of timeouts.
_UNREACHABLE: dict[str, tuple[str, str]] = {
    REFUSED: ("{} refuses connections", "check that the site is up"),
    ErrorCode.CONNECTION: ("the connections to {} fail without a response", "check that the site is up"),
    ErrorCode.DNS: ("the host name {} cannot be found", "check its spelling, and the network"),
    ErrorCode.PROXY: ("the proxy cannot reach {}", "check the proxy"),
}

# Finds the other running crawl with the longest delay among those that have pages left on a domain.
_SLOWEST_NEIGHBOUR = """
    SELECT c.id, c.name, (c.options ->> 'delay')::float8 AS delay, s.queued
    FROM domains d JOIN crawl_domains s ON s.domain_id = d.id JOIN crawls c ON c.id = s.crawl_id
    WHERE d.name = %s AND c.id <> %s AND c.state = 'running' AND (s.queued > 0 OR s.due_at IS NOT NULL)
    ORDER BY delay DESC, c.id LIMIT 1"""


def domain_bottleneck(db: Connection, crawl_id: int, options: dict[str, Any], domain: Record) -> Bottleneck:
    """Returns what limits the request rate of one domain."""
    return _outage(db, crawl_id, options, domain) or _limit(db, crawl_id, options, domain)


def response_seconds(domain: Record) -> float | None:
    """Returns a domain's recent response time, or None if its latest requests got no response."""
    has_responses = domain["done"] and domain["hold"] != "hanging" and not unanswered_cause(domain["hold"])
    return float(domain["latency"]) if has_responses else None


def _outage(db: Connection, crawl_id: int, options: dict[str, Any], domain: Record) -> Bottleneck | None:
    """Describes how a domain is failing, if it is."""
    name, hold = domain["domain"], domain["hold"]
    # All crawls share `hold`, so it may describe the requests of another one, through another proxy or port.
    cause = unanswered_cause(hold) if domain["failures"] else None
    if cause in _UNREACHABLE:
        message, remedy = _UNREACHABLE[cause]
        return Bottleneck("unreachable", message.format(name), remedy)
    if cause == ErrorCode.TIMEOUT or (hold == "hanging" and domain["worker"]):
        return _hanging(db, crawl_id, options, name)
    if hold == "probing":
        return Bottleneck("probing", f"requests to {name} keep failing, so only occasional test requests are sent")
    if hold == "paused" and domain["paused_for"]:
        return Bottleneck(
            "paused", f"{name} returned 429, 430 or 503, so it is paused for another {domain['paused_for']:.0f} s"
        )
    if domain["failures"] >= _FAILURES_IN_A_ROW and hold not in ("paused", "throttled"):
        return Bottleneck("failing", f"the last {domain['failures']} requests to {name} failed", "check the site")
    return None


def _hanging(db: Connection, crawl_id: int, options: dict[str, Any], name: str) -> Bottleneck:
    unanswered = quiet_seconds(db, crawl_id, _HAS_RESPONSE)
    state = f"has not responded for {duration(unanswered)}" if unanswered > _SILENT_SECONDS else "is not responding"
    message = f"{name} {state}, and requests time out after {options['timeout']:g} s"
    return Bottleneck("hanging", message, advice=Advice("lower_timeout", {"crawl": crawl_id}))


def _limit(db: Connection, crawl_id: int, options: dict[str, Any], domain: Record) -> Bottleneck:
    """Describes what a domain that works is waiting for."""
    name, own_delay = domain["domain"], max(options["delay"], domain["crawl_delay"])
    if domain["retry_in"]:
        return Bottleneck("backoff", f"{name} is due for a retry in {domain['retry_in']:.0f} s (--backoff)")
    for other in records(db, _SLOWEST_NEIGHBOUR, [name, crawl_id]):
        if other["delay"] > max(own_delay, domain["throttle"]):
            return Bottleneck(
                "other_crawl",
                f"{name} is also being crawled by crawl {other['id']} ({other['name']}), whose --delay {other['delay']:g}"
                f" will slow both crawls for about {duration(other['queued'] * other['delay'])} more",
                advice=Advice("lower_delay", {"crawl": other["id"], "delay": options["delay"]}),
            )
    if domain["throttle"] > own_delay:
        return Bottleneck(
            "throttled", f"{name} is rate limiting, so it gets one request every {domain['throttle']:.2g} s"
        )
    if domain["hold"] == "slow":
        return Bottleneck("slow_server", f"{name} is slow, with a response time of {domain['latency']:.1f} s")
    if _is_batch_overdue(quiet_seconds(db, crawl_id), options, domain):
        return _hanging(db, crawl_id, options, name)
    if domain["crawl_delay"] > options["delay"]:
        return Bottleneck("crawl_delay", f"{name} sets Crawl-delay {domain['crawl_delay']:g} in robots.txt")
    if hosts := ", ".join(_host_limits(options, domain)):
        return Bottleneck(
            "delay", f"{name} is limited by the delay or the connection limit of the crawl, or of {hosts}"
        )
    if domain["hold"] == "connections" or not options["delay"]:
        return Bottleneck("connections", f"{name} is limited by --connections {options['connections']}")
    return Bottleneck("delay", f"{name} is limited by --delay {options['delay']:g}")


def _is_batch_overdue(quiet: float, options: dict[str, Any], domain: Record) -> bool:
    host_delays = (limits.get("delay", 0) for limits in _host_limits(options, domain).values())
    delay = max(options["delay"], domain["crawl_delay"], domain["throttle"], *host_delays)
    return bool(quiet > _SILENT_SECONDS + 2 * max(delay, response_seconds(domain) or 0))


def _host_limits(options: dict[str, Any], domain: Record) -> dict[str, dict[str, Any]]:
    """Returns the [hosts] tables that set a delay or a connection limit within a domain."""
    tables = options["host_limits"]
    return {host: each for host, each in tables.items() if f".{host_of(f'//{host}')}".endswith(f".{domain['domain']}")}
