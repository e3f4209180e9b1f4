"""Stores the robots.txt rules for each origin of a crawl."""

import threading
from dataclasses import dataclass
from datetime import datetime

from cachetools import LRUCache, cached

from crawlyard.crawling.policy.robots import Robots, parse_robots
from crawlyard.models.database import Connection, value, values

REREAD_AFTER = "23 hours"

_FIND = "SELECT state, fetched_at, reason, detail FROM origins WHERE crawl_id = %s AND origin = %s"
_ACCEPT = """UPDATE origins SET state = 'ok', rules = %s, reason = NULL, detail = NULL, fetched_at = clock_timestamp()
             WHERE crawl_id = %s AND origin = %s"""
_MARK_UNREACHABLE = """UPDATE origins SET state = CASE state WHEN 'ok' THEN 'ok' ELSE 'unreachable' END,
                     reason = %s, detail = %s, fetched_at = clock_timestamp() WHERE crawl_id = %s AND origin = %s"""
_REOPEN = "UPDATE origins SET state = 'pending' WHERE crawl_id = %s AND state = 'unreachable' RETURNING origin"
_STALE = "SELECT origin FROM origins WHERE crawl_id = %s AND state = 'ok' AND fetched_at < now() - %s::interval"


@dataclass
class Origin:
    state: str  # pending, ok or unreachable
    robots: Robots | None = None
    reason: str | None = None
    detail: str | None = None


class Origins:
    """Tracks whether a crawl has fetched each origin's robots.txt, and caches the parsed rules."""

    def __init__(self, db: Connection, crawl_id: int, user_agents: tuple[str, ...]) -> None:
        self._db, self._crawl_id, self._user_agents = db, crawl_id, user_agents
        self._loaded: dict[str, Origin] = {}

    def find(self, name: str) -> Origin | None:
        """Returns the origin, or None if its robots.txt has never been queued."""
        if name not in self._loaded:
            if not (row := self._db.execute(_FIND, [self._crawl_id, name]).fetchone()):
                return None
            state, fetched_at, reason, detail = row
            robots = self._load_rules(name, fetched_at) if state == "ok" else None
            self._loaded[name] = Origin(state, robots, reason, detail)
        return self._loaded[name]

    # The cache is shared between transactions, so that each does not read and parse up to 500 KiB again.
    @cached(LRUCache(2000), key=lambda self, *arguments: (self._crawl_id, *arguments), lock=threading.Lock())
    def _load_rules(self, name: str, _fetched_at: datetime) -> Robots:
        text = value(self._db, "SELECT rules FROM origins WHERE crawl_id = %s AND origin = %s", [self._crawl_id, name])
        return parse_robots(text, self._user_agents)

    def add_pending(self, name: str) -> Origin:
        self._db.execute("INSERT INTO origins (crawl_id, origin) VALUES (%s, %s)", [self._crawl_id, name])
        origin = self._loaded[name] = Origin("pending")
        return origin

    def accept_rules(self, name: str, text: str) -> Robots:
        """Saves the text of the origin's robots.txt, and returns its rules."""
        self._db.execute(_ACCEPT, [text, self._crawl_id, name])
        robots = parse_robots(text, self._user_agents)
        self._loaded[name] = Origin("ok", robots)
        return robots

    def mark_unreachable(self, name: str, reason: str, detail: str) -> None:
        """Records that robots.txt could not be fetched. Any rules from an earlier fetch still apply."""
        self._db.execute(_MARK_UNREACHABLE, [reason, detail, self._crawl_id, name])
        self._loaded.pop(name, None)

    def reopen_unreachable(self) -> list[str]:
        """Marks the unreachable origins as pending again, and returns them."""
        self._loaded.clear()
        return values(self._db, _REOPEN, [self._crawl_id])

    def stale(self) -> list[str]:
        """Returns the origins whose robots.txt is due to be read again."""
        return values(self._db, _STALE, [self._crawl_id, REREAD_AFTER])
