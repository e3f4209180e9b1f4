"""Sends a webhook, and explains a failure without revealing the webhook's URL."""

import re
import time
from urllib.parse import unquote, urlsplit

from crawlyard.crawling.http.client import describe_error
from crawlyard.crawling.http.post import post
from crawlyard.crawling.login.headers import basic_authorization
from crawlyard.crawling.policy.retries import retry_after_seconds
from crawlyard.crawling.records import Job, Result
from crawlyard.runtime.version import DEFAULT_USER_AGENT

# Request Timeout, Locked, Too Early and Too Many Requests
_TEMPORARY_CLIENT_ERRORS = (408, 423, 425, 429)
_MAX_QUOTED_LENGTH = 300
_HEADERS = {"Content-Type": "application/json", "User-Agent": DEFAULT_USER_AGENT}


class DeliveryError(Exception):
    """A webhook was not delivered. The message contains no secrets."""

    def __init__(self, cause: str, *, is_permanent: bool = False, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.is_permanent, self.retry_after = is_permanent, retry_after


def deliver(url: str, body: bytes, seconds: float, proxy: str | None) -> None:
    """Posts JSON to a webhook. Raises DeliveryError unless the response is a 2xx."""
    try:
        response = post(url, body, _HEADERS, seconds, proxy)
    except Exception as error:
        # The sentences after the first suggest flags that apply only to crawled sites.
        cause = describe_error(error, seconds)[1].partition(". ")[0]
        raise DeliveryError(_without_url(cause, url)) from None
    if response.status < 300:
        return
    cause = f"the receiver returned {response.status}"
    if response.status < 400:
        cause += ", and redirects are not followed. Give --webhook the final URL"
    elif quoted := " ".join(_without_url(response.error_text, url)[:_MAX_QUOTED_LENGTH].split()):
        cause += ": " + "".join(filter(str.isprintable, quoted))
    is_permanent = response.status < 500 and response.status not in _TEMPORARY_CLIENT_ERRORS
    retry_after = retry_after_seconds(Result(Job(0, url), headers=response.headers), time.time())
    raise DeliveryError(cause, is_permanent=is_permanent, retry_after=retry_after or 0)


def _without_url(text: str, url: str) -> str:
    """Masks each word of a URL in a text. Error pages quote the request in many ways, and any part may be the secret."""
    parts = urlsplit(url)
    login = basic_authorization(unquote(f"{parts.username}:{parts.password or ''}")) if parts.username else ""
    words = re.findall(r"[^\W_]+", unquote(f"{parts.netloc} {parts.path} {parts.query} {login}"))
    # A short word is masked only where it stands alone, so that the rest of the text stays readable.
    patterns = [word if len(word) > 5 else rf"(?<![^\W_]){word}(?![^\W_])" for word in sorted(words, key=len)[::-1]]
    return re.sub("|".join(patterns), "***", unquote(text))
