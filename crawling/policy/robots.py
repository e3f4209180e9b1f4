"""Parses robots.txt (RFC 9309) and the robots directives of a page."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from protego import Protego

PRODUCT_TOKEN = "crawlyard"
MAX_ROBOTS_BYTES = 500 * 1024
MAX_ROBOTS_REDIRECTS = 10
MAX_CRAWL_DELAY = 60.0
_AGENT_LINE = re.compile(r"^([ \t]*user[- ]?agent[ \t]*:[ \t]*)([a-z_-]+|\*(?=\s|$))?[^\n]*", re.I | re.M)
_DIRECTIVES_WITH_VALUES = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}


def robots_text(body: bytes) -> str:
    if len(body) > MAX_ROBOTS_BYTES:
        # Half a rule would forbid or allow more than the whole one.
        body = body[: max(body.rfind(ending, 0, MAX_ROBOTS_BYTES + 1) for ending in (b"\n", b"\r")) + 1]
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = body.decode("utf-16", "replace")
    else:
        text = body.decode("utf-8", "surrogateescape")
        text = re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) - 0xDC00:02X}", text)
        text = re.sub("^(\ufeff|%EF(%BB)?)", "", text)
    return text.replace("\x00", "").replace("\r\n", "\n").replace("\r", "\n")


class Robots:
    def __init__(self, text: str, token: str = PRODUCT_TOKEN) -> None:
        self._token = token.lower()
        self.is_small = len(text) < 2000  # too few rules to be slow on any URL
        self._rules = Protego.parse(_AGENT_LINE.sub(self._name_exactly, text))

    def _name_exactly(self, line: re.Match[str]) -> str:
        """Rewrite a User-agent line. Protego would take a group for `crawl` as ours, and miss `crawlyard/1.0`."""
        name = (line[2] or "").lower()
        return f"User-agent: {name if name and name in (self._token, '*') else '0'}"

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, self._token)

    @property
    def crawl_delay(self) -> float:
        asked = self._rules.crawl_delay(self._token) or 0.0
        return 0.0 if math.isnan(asked) else min(max(asked, 0.0), MAX_CRAWL_DELAY)

    @property
    def sitemaps(self) -> list[str]:
        return list(self._rules.sitemaps)


@lru_cache(maxsize=1000)
def parse_robots(text: str) -> Robots:
    return Robots(text)


def forbidding_rule(text: str, url: str) -> str | None:
    """Find the longest Disallow line that forbids `url` by itself, to tell the user why."""
    lines = {line.partition("#")[0].strip() for line in text.splitlines()}
    rules = sorted((line for line in lines if line.lower().startswith("disallow")), key=len, reverse=True)
    return next((rule for rule in rules if not Robots(f"User-agent: *\n{rule}").allows(url)), None)


def page_directives(values: Iterable[str]) -> list[str]:
    """List the directives meant for this crawler in robots meta tags and X-Robots-Tag headers."""
    found: list[str] = []
    for value in values:
        for_us = True
        for part in value.lower().split(","):
            agent, colon, rest = (piece.strip() for piece in part.partition(":"))
            if colon and agent not in _DIRECTIVES_WITH_VALUES and re.fullmatch(r"[a-z_*-]+", agent):
                for_us, part = agent in (PRODUCT_TOKEN, "*"), rest
            if for_us:
                found += [part.strip()] if ":" in part else part.replace(";", " ").split()
    if "none" in found:
        found += ["noindex", "nofollow"]
    return [directive for directive in dict.fromkeys(found) if directive != "none"]
