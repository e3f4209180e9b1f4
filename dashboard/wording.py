"""Turns codes, states and URLs into the words that the screens show."""

import re
from contextlib import suppress
from unicodedata import is_normalized
from urllib.parse import unquote

from crawlyard.crawling.policy.health import CAPS, SKIPPED_IN_AN_OUTAGE
from crawlyard.reports.audit.check import Check
from crawlyard.reports.audit.checks import CHECKS_BY_NAME
from crawlyard.reports.audit.config import AuditConfig
from crawlyard.reports.status import Status
from crawlyard.runtime.wording import size

# Any other code is shown with spaces for its underscores.
_NAMES = {
    "robots": "Blocked by robots.txt",
    "robots_unreachable": "robots.txt unreachable",
    "robots_timeout": "robots.txt too long",
    "depth": "Depth limit reached",
    "max_pages": "Page limit reached",
    "max_pages_per_domain": "Domain page limit reached",
    "max_time": "Time limit reached",
    "nofollow": "Only nofollow links",
    "trap": "Crawler trap",
    "unsafe": "Possibly unsafe action",
    "url_too_long": "URL too long",
    "dns": "Host not found",
    "connection": "Could not connect",
    "tls": "TLS failed",
    "truncated": "Incomplete response",
    "http_error": "HTTP error",
    "access_blocked": "Blocked by bot protection",
    "proxy": "Proxy failed",
    "empty_shell": "Needs JavaScript",
    "respelled": "Redirected to other escapes",
    "too_deep": "HTML nested too deeply",
    "parsed_too_large": "Too large to store",
    "ok": "OK",
    "h1": "H1",
    "finding_new": "New finding",
    "finding_fixed": "Fixed finding",
    "extracted": "Extracted fields",
    "broken": "Old URL broken",
    "chain": "Redirect chain",
}
_CHANGE_NAMES = {"robots": "Robots rules", "hreflang": "hreflang", "markup_lost": "Lost markup"}
_ESCAPES = re.compile(r"(?:%20|%[89A-F][0-9A-F])+", re.I)  # other ASCII stays escaped: it would change the meaning
_BYTES = re.compile(r"^(\d{4,}) bytes")
_PUNYCODE_HOST = re.compile(r"(?<=://)[a-z0-9.-]*xn--[a-z0-9.-]+")


def name_of(code: str) -> str:
    """Returns the label for a code, such as a reason or a verdict."""
    return _NAMES.get(code) or code.replace("_", " ").capitalize()


def change_name(change: str) -> str:
    """Returns the label for a kind of change. As a reason, `robots` means something else."""
    return _CHANGE_NAMES.get(change) or name_of(change)


def metric_name(name: str) -> str:
    """Returns the label for a metric of attached traffic data."""
    return "CTR" if name == "ctr" else name.replace("_", " ").capitalize()


def sentence(text: str) -> str:
    """Turns a clause into a sentence. A leading file name or host name is not capitalized."""
    first = text.partition(" ")[0]
    text = text[0].upper() + text[1:] if first.rstrip(",:").replace("'", "").isalpha() else text
    return text if text.endswith((".", "?")) else text + "."


def decoded(text: str) -> str:
    """Decodes percent escapes and punycode in the URLs of a text. Invisible characters and invalid UTF-8 stay escaped."""
    return _PUNYCODE_HOST.sub(_host, _ESCAPES.sub(_letters, text))


def _letters(escapes: re.Match[str]) -> str:
    letters = unquote(escapes[0])
    # A decomposed accent or a final space would make the URL look like another one.
    is_ambiguous = not is_normalized("NFC", "a" + letters) or (letters[-1] == " " and escapes.end() == escapes.endpos)
    return letters if letters.isprintable() and "\ufffd" not in letters and not is_ambiguous else escapes[0]


def _host(host: re.Match[str]) -> str:
    with suppress(UnicodeError):
        return host[0].encode().decode("idna")
    return host[0]


def change_value(value: str | None, change: str, crawl: Status) -> str:
    if value and change.startswith("finding"):
        return check_title(value, crawl)
    if value and change in ("added", "gone", "not_checked"):
        return name_of(value)
    if value and change == "file":
        return _BYTES.sub(lambda found: f"{size(int(found[1]))} ({int(found[1]):,} bytes)", value)
    if change == "indexable":
        return "indexable" if value == "true" else "not indexable"
    return decoded(value or "") if change in ("redirect", "canonical", "hreflang", "links", "images") else value or ""


def check_title(name: str, crawl: Status) -> str:
    """Returns a check's title, with the crawl's own threshold in it."""
    check = CHECKS_BY_NAME.get(name)
    return check.heading(AuditConfig.of_options(crawl.options).thresholds) if check else name_of(name)


def check_severity(check: Check, crawl: Status) -> str:
    return AuditConfig.of_options(crawl.options).severity_of(check) or check.severity


def progress_of(crawl: Status) -> tuple[int, int]:
    """Returns the number of finished URLs, and the total including those skipped because the crawl stopped early."""
    done = crawl.counts["fetched"] + crawl.counts["failed"]
    not_reached = sum(crawl.reasons["skipped"].get(reason, 0) for reason in (*CAPS, "cancelled", *SKIPPED_IN_AN_OUTAGE))
    return done, done + crawl.counts["queued"] + not_reached


def state_of(crawl: Status) -> tuple[str, str]:
    """Returns the label and CSS class for a crawl's state. Only a crawl whose health is `ok` is shown as "finished"."""
    if crawl.health is None or crawl.state == "cancelled":
        return crawl.state, crawl.state
    if crawl.health == "ok":
        return "finished", "finished"
    return crawl.health, "error" if crawl.health == "failed" else "warning"
