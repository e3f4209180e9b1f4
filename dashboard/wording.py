"""Words for the screens: names for codes, controls in place of flags and commands, and URLs as people read them."""

import re
from contextlib import suppress
from urllib.parse import unquote

from crawlyard.api.results import Status
from crawlyard.crawling.policy.health import CAPS, SKIPPED_IN_AN_OUTAGE
from crawlyard.reports.audit.checks import CHECKS_BY_NAME

from .forms.fields import LABELS, LIST_FIELDS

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
# Advice that the command gives, and what to do on screen. Starting workers has no control, so that stays a command.
_CONTROLS = {
    r"`crawlyard retry`": "“Retry failed”",
    r"`crawlyard set` a simpler one": "give a simpler one under Settings",
    r"with `crawlyard set \d+ --timeout SECONDS`": "with fewer --timeout, under Settings",
    r"a request may take --timeout (\S+)": r"a request may take \1 s",
    r"longer than --timeout": "more than the --timeout",
    r"run `crawlyard set \d+ --delay (\S+)`": r"lower that to \1 under its Settings",
    r"use `crawlyard add`": "start a crawl for each part",
    r" `crawlyard add` queues it\.": "",
    r"`crawlyard list` shows": "the list of crawls shows",
    r"`crawlyard schedule list` shows": "the list of schedules shows",
    r"run `crawlyard recrawl \d+ (--[a-z-]+)(?: FILE)?` first": r"choose “Crawl again”, with \1",
    r"with `crawlyard set`": "under Settings",
    r"`(?:crawlyard )?status`": "the Overview",
    r"`crawlyard why URL`": "The URL's own screen",
    r"`crawlyard redirects`": "the Redirects tab",
    r"`crawlyard duplicates`": "the Duplicates tab",
    r": recrawl$": ": choose “Crawl again”",
    r"another --name(?=\.)": "another name",
    r"choose another --name": "crawl it under another name",
    r"(?<!\S)(?:a )?--list\b": "a list",
    r"--render auto": "--render",
}
_FLAG = re.compile(r"(?<![^\s(])--([a-z]+(?:-[a-z]+)*)(?: (\d+(?:\.\d+)?)\b)?")
_ESCAPES = re.compile(r"(?:%20|%[89A-F][0-9A-F])+", re.I)  # other ASCII stays escaped: it would change the meaning
_PUNYCODE_HOST = re.compile(r"(?<=://)[a-z0-9.-]*xn--[a-z0-9.-]+")


def name_of(code: str) -> str:
    """Names a reason, a verdict or a kind of change."""
    return _NAMES.get(code) or code.replace("_", " ").capitalize()


def on_screen(advice: str) -> str:
    """Rewrites our own advice, so that it names controls in place of flags and commands."""
    for command, control in _CONTROLS.items():
        advice = re.sub(command, control, advice)
    return _FLAG.sub(_label, advice)


def _label(flag: re.Match[str]) -> str:
    label = (LABELS | LIST_FIELDS).get(flag[1].replace("-", "_"))
    return f"“{label}”{f' ({flag[2]})' if flag[2] else ''}" if label else flag[0]


def plain_problem(message: str) -> str:
    """Says what a number must look like, where the validator only calls for a valid one."""
    message = message.replace("a valid integer", "a whole number with no separators, such as 1000")
    return message.replace("a valid number", "a number, such as 0.5")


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
