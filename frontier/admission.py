"""Decides whether a URL is queued or skipped, and why."""

from dataclasses import dataclass
from datetime import datetime

from crawlyard.crawling.policy.robots import Robots, parse_robots
from crawlyard.crawling.policy.traps import allowance
from crawlyard.crawling.policy.urls import MAX_URL_LENGTH, origin_of
from crawlyard.models.database import as_json, value
from crawlyard.models.urls import ROBOTS_DEPTH, LinkType, Seed

from .state.counters import AFTER_ROBOTS, AT_ONCE, Ledger
from .state.url_cache import UrlRow

MAX_ORIGIN_LENGTH = 300
Verdict = tuple[str, str | None]  # the reason for skipping, and its detail
_parsed_rules: dict[tuple[int, str, datetime], Robots] = {}


@dataclass
class OriginState:
    state: str  # pending, ok or unreachable
    robots: Robots | None = None
    reason: str | None = None
    detail: str | None = None


class Admission:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._db = ledger, ledger.db
        self.origins: dict[str, OriginState] = {}
        self._used_allowances: dict[str, int] = {}

    def belongs(self, row: UrlRow) -> bool:
        """Whether the URL is the crawl's to fetch, if no rule stands in the way."""
        config = self._ledger.config
        if config.options.list_mode:
            return row.link_type == LinkType.FOLLOW
        return row.role != "page" or (row.link_type <= LinkType.NOFOLLOW and row.url in config.scope)

    def judge(self, row: UrlRow, wait: float = AT_ONCE) -> None:
        """Queue or skip a row that is in neither the frontier nor a lease."""
        ledger = self._ledger
        verdict = (self._by_rules(row) if row.role != "robots" else None) or self._by_limits(row)
        if verdict is None:
            row.site_id = row.site_id or ledger.site_of(row.url)
            if row.state != "queued" and row.suspicion and row.role != "robots":
                self.use_allowance(row.suspicion, 1)
            ledger.queue(row, AFTER_ROBOTS if self._awaits_robots(row) else wait)
        elif row.attempts and row.role == "page":
            ledger.move(row, "failed", row.reason, row.detail)
        else:
            ledger.move(row, "skipped", *verdict)

    def _by_rules(self, row: UrlRow) -> Verdict | None:
        config, url = self._ledger.config, row.url
        options = config.options
        if len(url) > MAX_URL_LENGTH or url.index("/", 8) > MAX_ORIGIN_LENGTH:
            return "url_too_long", f"a URL may have {MAX_URL_LENGTH} characters, and a host name 253"
        if row.role == "page" and row.seed != Seed.TYPED:
            if rule := next((pattern for pattern in config.exclude if pattern.search(url)), None):
                return "excluded", f"it matches --exclude {rule.pattern}"
            is_bound = config.include and not row.seed and not row.is_link_check
            if is_bound and not any(pattern.search(url) for pattern in config.include):
                return "excluded", "it matches no --include"
        if row.is_page:
            if row.link_type == LinkType.NOFOLLOW:
                return "nofollow", None
            if options.depth is not None and row.depth > options.depth:
                return "depth", None
        if not options.ignore_robots and (origin := self._known_origin(origin_of(url))):
            if origin.state == "unreachable":
                return origin.reason or "robots_unreachable", origin.detail
            if origin.robots and not origin.robots.allows(url):
                return "robots", None
        is_suspect = row.suspicion and row.state != "queued" and not row.attempts and not options.allow_traps
        if is_suspect and row.suspicion and self.use_allowance(row.suspicion, 0) >= allowance(row.suspicion):
            return "trap", row.suspicion
        return None

    def _by_limits(self, row: UrlRow) -> Verdict | None:
        ledger = self._ledger
        options = ledger.config.options
        if ledger.state == "cancelled":
            return "cancelled", None
        if ledger.is_out_of_time:
            return "max_time", None
        if not row.is_page or row.attempts:
            return None
        itself = row.state == "queued"
        if options.max_pages is not None and ledger.admitted - itself >= options.max_pages:
            return "max_pages", None
        if (cap := options.max_pages_per_domain) is not None:
            row.site_id = ledger.site_of(row.url)
            if ledger.admitted_at(row.site_id) - itself >= cap:
                return "max_pages_per_domain", None
        return None

    def _awaits_robots(self, row: UrlRow) -> bool:
        """Asks for the origin's robots.txt, if nobody has."""
        options = self._ledger.config.options
        if row.role == "robots" or (options.ignore_robots and not options.sitemaps):
            return False
        name = origin_of(row.url)
        if not (origin := self._known_origin(name)):
            origin = self.origins[name] = OriginState("pending")
            self._db.execute("INSERT INTO origins (crawl_id, origin) VALUES (%s, %s)", [self._ledger.crawl_id, name])
            self.ask_for_robots(name)
        return origin.state == "pending" and not options.ignore_robots

    def ask_for_robots(self, origin: str) -> None:
        (row,) = self._ledger.rows.with_urls([f"{origin}/robots.txt"], "robots").values()
        if row.state != "queued":
            row.link_type, row.depth, row.faults, row.rate_limits, row.hops = LinkType.FOLLOW, ROBOTS_DEPTH, 0, 0, 0
            row.robots_next_url = row.site_id = None
            self.judge(row)

    def _known_origin(self, name: str) -> OriginState | None:
        if name not in self.origins:
            key = [self._ledger.crawl_id, name]
            query = "SELECT state, fetched_at, reason, detail FROM origins WHERE crawl_id = %s AND origin = %s"
            if not (found := self._db.execute(query, key).fetchone()):
                return None
            state, fetched_at, reason, detail = found
            robots = self._rules(name, fetched_at) if state == "ok" else None
            self.origins[name] = OriginState(state, robots, reason, detail)
        return self.origins[name]

    def _rules(self, name: str, fetched_at: datetime) -> Robots:
        key = self._ledger.crawl_id, name, fetched_at
        if not (robots := _parsed_rules.get(key)):
            if len(_parsed_rules) >= 2000:
                _parsed_rules.clear()
            text = value(self._db, "SELECT rules FROM origins WHERE crawl_id = %s AND origin = %s", key[:2])
            robots = _parsed_rules[key] = parse_robots(text)
        return robots

    def use_allowance(self, suspicion: str, amount: int) -> int:
        """Returns how much the pattern has used in all. A negative amount pays back."""
        if suspicion not in self._used_allowances:
            query = "SELECT used FROM traps WHERE crawl_id = %s AND suspicion = %s"
            self._used_allowances[suspicion] = value(self._db, query, [self._ledger.crawl_id, suspicion]) or 0
        self._used_allowances[suspicion] = max(0, self._used_allowances[suspicion] + amount)
        return self._used_allowances[suspicion]

    def save(self) -> None:
        if self._used_allowances:
            self._db.execute(
                """INSERT INTO traps SELECT %s, key, value::int8 FROM json_each_text(%s)
                   ON CONFLICT (crawl_id, suspicion) DO UPDATE SET used = excluded.used""",
                [self._ledger.crawl_id, as_json(self._used_allowances)],
            )
