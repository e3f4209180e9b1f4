"""Turns codes, states and URLs into the words that the screens show."""

import re
from contextlib import suppress
from urllib.parse import unquote

from crawlyard.crawling.policy.health import CAPS, SKIPPED_IN_AN_OUTAGE
from crawlyard.reports.audit.checks import CHECKS_BY_NAME
from crawlyard.reports.status import Status

# Any other code is shown with spaces for its underscores.
_NAMES = {
    "robots": "Disallowed",
    "robots_unreachable": "robots.txt unreachable",
    "robots_timeout": "robots.txt too long",
    "depth": "Too deep",
    "max_pages": "Over the page limit",
    "max_pages_per_domain": "Over the domain's limit",
    "max_time": "Out of time",
    "nofollow": "Only nofollow links",
    "trap": "Endless pattern",
    "unsafe": "Looks like an action",
    "url_too_long": "URL too long",
    "dns": "Host not found",
    "connection": "Could not connect",
    "tls": "TLS failed",
    "truncated": "Broke off",
    "http_error": "Kept failing",
    "access_blocked": "Blocked by bot protection",
    "proxy": "Proxy failed",
    "empty_shell": "Needs JavaScript",
    "too_deep": "Nested too deep",
    "parsed_too_large": "Too large to store",
    "ok": "OK",
    "h1": "H1",
    "finding_new": "New finding",
    "finding_fixed": "Fixed finding",
    "extracted": "Extracted fields",
    "chain": "Several hops",
}
_ESCAPES = re.compile(r"(?:%20|%[89A-F][0-9A-F])+", re.I)  # other ASCII stays escaped: it would change the meaning
_PUNYCODE_HOST = re.compile(r"(?<=://)[a-z0-9.-]*xn--[a-z0-9.-]+")


def name_of(code: str) -> str:
    """Names a reason, a verdict or a kind of change."""
    return _NAMES.get(code) or code.replace("_", " ").capitalize()


def sentence(text: str) -> str:
    """Gives a clause a full stop, and a capital unless it opens with a file's or a host's name."""
    first = text.partition(" ")[0]
    text = text[0].upper() + text[1:] if first.rstrip(",:").replace("'", "").isalpha() else text
    return text if text.endswith((".", "?")) else text + "."


def decoded(text: str) -> str:
    """Shows the letters and spaces of the URLs in a text. What could not be seen, or is no UTF-8, stays escaped."""
    return _PUNYCODE_HOST.sub(_host, _ESCAPES.sub(_letters, text))


def _letters(escapes: re.Match[str]) -> str:
    letters = unquote(escapes[0])
    return letters if letters.isprintable() and "\ufffd" not in letters else escapes[0]


def _host(host: re.Match[str]) -> str:
    with suppress(UnicodeError):
        return host[0].encode().decode("idna")
    return host[0]


def change_value(value: str | None, change: str) -> str:
    """Names the old or the new value of a change."""
    if value and change.startswith("finding"):
        return check_title(value)
    if value and change in ("added", "gone", "not_checked"):
        return name_of(value)
    if change == "indexable":
        return "indexable" if value == "true" else "not indexable"
    return decoded(value or "") if change in ("redirect", "canonical", "links", "images") else value or ""


def check_title(name: str) -> str:
    return CHECKS_BY_NAME[name].heading() if name in CHECKS_BY_NAME else name_of(name)


def progress_of(crawl: Status) -> tuple[int, int]:
    """Counts the URLs that are done, and those that would have been had nothing stopped the crawl."""
    done = crawl.counts["fetched"] + crawl.counts["failed"]
    not_reached = sum(crawl.reasons["skipped"].get(reason, 0) for reason in (*CAPS, "cancelled", *SKIPPED_IN_AN_OUTAGE))
    return done, done + crawl.counts["queued"] + not_reached


def state_of(crawl: Status) -> tuple[str, str]:
    """Returns a crawl's state or health in words, and the class that colours it. Only `ok` is a green "finished"."""
    if crawl.health is None or crawl.state == "cancelled":
        return crawl.state, crawl.state
    return {"ok": ("finished", "finished"), "partial": ("partial", "warning"), "failed": ("failed", "error")}[
        crawl.health
    ]
