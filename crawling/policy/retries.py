"""What a response means, and how long to wait before the next try."""

import random
from datetime import UTC
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from crawlyard.crawling.records import Fault, Result

MAX_BACKOFF = 3600.0
MAX_RETRY_AFTER = 900.0
_TEMPORARY_FAULTS = {Fault.TIMEOUT, Fault.DNS, Fault.CONNECTION, Fault.TRUNCATED}


class ResponseClass(Enum):
    ANSWER = auto()  # final, a 404 too
    RATE_LIMITED = auto()  # the server asks us to ease off
    TEMPORARY = auto()
    PERMANENT = auto()


def classify(result: Result) -> ResponseClass:
    if result.fault:
        return ResponseClass.TEMPORARY if result.fault in _TEMPORARY_FAULTS else ResponseClass.PERMANENT
    if result.status in (429, 503):
        return ResponseClass.RATE_LIMITED
    if result.status is None or result.status == 408 or 500 <= result.status < 600:
        return ResponseClass.TEMPORARY
    return ResponseClass.ANSWER


def backoff_seconds(backoff: float, failures: int) -> float:
    """The wait after the given number of failures: it doubles each time, plus up to 25% jitter."""
    return min(backoff * 2.0 ** min(failures - 1, 40), MAX_BACKOFF) * random.uniform(1, 1.25)


def retry_after_seconds(result: Result, now: float) -> float | None:
    """None if the header is missing or junk. A date is read against the server's own clock."""
    value = (result.header("retry-after") or "").strip()
    if value.isascii() and value.isdigit():
        return min(float(value), MAX_RETRY_AFTER)
    if (moment := _timestamp(value)) is None:
        return None
    wait = moment - (_timestamp(result.header("date") or "") or now)
    return min(wait, MAX_RETRY_AFTER) if wait > 0 else None


def _timestamp(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def may_retry(result: Result, *, faults: int, rate_limits: int, max_retries: int) -> bool:
    """The counts include this try. Refusals cost nothing while the domain serves other pages."""
    match classify(result):
        case ResponseClass.TEMPORARY:
            return faults <= max_retries
        case ResponseClass.RATE_LIMITED:
            return result.domain_is_serving or faults + rate_limits <= max_retries
        case _:
            return False
