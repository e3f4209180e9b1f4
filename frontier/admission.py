"""Decides whether a URL is queued or skipped, and why."""

from collections import defaultdict
from typing import NamedTuple
from weakref import WeakKeyDictionary

from crawlyard.crawling.login.credentials import is_sign_in_link
from crawlyard.crawling.policy.built_site import is_kept_offline
from crawlyard.crawling.policy.own_site import is_off_limits, obeys_robots_txt
from crawlyard.crawling.policy.patterns import TimeBudget
from crawlyard.crawling.policy.robots import Robots
from crawlyard.crawling.policy.unsafe import ActionRules
from crawlyard.crawling.policy.urls import MAX_URL_LENGTH, origin_of
from crawlyard.models.urls import ROBOTS_DEPTH, LinkType, Seed

from .config import CrawlConfig
from .state.crawl import LockedCrawl
from .state.queue import AFTER_ROBOTS, AT_ONCE
from .state.url_cache import UrlRow

MAX_ORIGIN_LENGTH = 300


class Skip(NamedTuple):
    """Why a URL is not requested."""

    reason: str
    detail: str | None = None


class _Budgets:
    """Limits the time that a transaction spends matching patterns, because it holds the crawl's row lock meanwhile."""

    def __init__(self) -> None:
        self.filters = TimeBudget(reserve=1, share=0.0001)
        self.robots: dict[str, TimeBudget] = defaultdict(lambda: TimeBudget(reserve=5, share=0.002))  # by origin


_budgets: WeakKeyDictionary[LockedCrawl, _Budgets] = WeakKeyDictionary()


def _budgets_of(crawl: LockedCrawl) -> _Budgets:
    return _budgets.get(crawl) or _budgets.setdefault(crawl, _Budgets())


def is_in_scope(crawl: LockedCrawl, row: UrlRow) -> bool:
    """Checks whether the URL belongs to the crawl. Other rules may still skip it."""
    if crawl.config.options.list_mode:
        return row.link_type == LinkType.FOLLOW
    return row.role != "page" or (row.link_type <= LinkType.NOFOLLOW and row.url in crawl.scope)


def admit(crawl: LockedCrawl, row: UrlRow, wait: float = AT_ONCE) -> None:
    """Queues a URL to be due after `wait` seconds, or skips it. It must not be in the frontier or in a lease."""
    if row.role == "robots":
        skip = skip_by_limits(crawl, row)
    else:
        skip = (
            skip_by_options(crawl, row)
            or _skip_by_robots(crawl, row)
            or _skip_as_trap(crawl, row)
            or skip_by_limits(crawl, row)
        )
    if skip is None:
        row.crawl_domain_id = row.crawl_domain_id or crawl.domains.id_for_url(row.url)
        if row.state != "queued" and row.trap_pattern and row.role != "robots":
            crawl.traps.use_one(row.trap_pattern)
        crawl.enqueue(row, AFTER_ROBOTS if _must_await_robots(crawl, row) else wait)
    elif row.attempts and row.role == "page":  # Only a URL that was never requested counts as skipped.
        crawl.move(row, "failed", row.reason, row.detail)
    else:
        crawl.move(row, "skipped", *skip)


def skip_by_options(crawl: LockedCrawl, row: UrlRow) -> Skip | None:
    """Returns why to skip a URL for its length, a filter, nofollow, its depth or being unsafe to request, or None."""
    url, max_depth = row.url, crawl.config.options.depth
    if len(url) > MAX_URL_LENGTH or len(origin_of(url)) > MAX_ORIGIN_LENGTH:
        return Skip("url_too_long", f"the limit is {MAX_URL_LENGTH} characters for a URL and 253 for a host name")
    if is_kept_offline(crawl.config.options, url):
        return Skip("outside_folder")
    if is_off_limits(crawl.config.options, url):
        return Skip("external")
    if reason := _reason_to_skip_as_action(crawl.config, row):
        return Skip("unsafe", reason)
    if row.role == "page" and row.seed != Seed.TYPED and (skip := _skip_by_filters(crawl, row)):
        return skip
    if row.is_page and row.link_type == LinkType.NOFOLLOW and not row.is_action:  # see `Targets.promising`
        return Skip("nofollow")
    if row.is_page and max_depth is not None and row.depth > max_depth and not (row.is_listed and max_depth):
        return Skip("depth")
    return None


def _reason_to_skip_as_action(config: CrawlConfig, row: UrlRow) -> str | None:
    rules = config.action_rules
    # Start URLs ignore the action flag, because buttons often link to their own page. In an anonymous crawl, so does a
    # URL that also has an ordinary link: in a Rails app, /posts/3 is both a page and the URL that deletes it.
    obeys_flag = rules is ActionRules.ALL or (rules is ActionRules.CERTAIN and row.link_type != LinkType.FOLLOW)
    if row.is_action and obeys_flag and not row.seed:
        return "a link to this URL has an attribute, such as data-method, that suggests it changes the site"
    if row.seed and is_sign_in_link(row.url, config.options, is_typed=row.seed == Seed.TYPED):
        return rules.change_named_by(row.url)
    return rules.reason_to_skip(row.url)


def _skip_by_filters(crawl: LockedCrawl, row: UrlRow) -> Skip | None:
    """Applies --exclude and --include. A pattern that times out matters only if no other pattern decides."""
    exclude, include = crawl.config.exclude, [] if row.seed or row.is_link_check else crawl.config.include
    if not exclude and not include:
        return None
    budget = _budgets_of(crawl).filters
    budget.add_share()
    slow_exclude = slow_include = None
    for rule in exclude:
        if found := rule.search(row.url, budget):
            return Skip("excluded", f"the URL matches --exclude {rule.pattern}")
        if found is None:
            slow_exclude = f"--exclude {rule.pattern}"
    for rule in include:
        if found := rule.search(row.url, budget):
            slow_include = None
            break
        if found is None:
            slow_include = f"--include {rule.pattern}"
    else:
        if include and not slow_include:
            return Skip("excluded", "the URL does not match any --include pattern")
    slow = slow_exclude or slow_include
    return Skip("pattern_timeout", f"matching the URL against {slow} timed out") if slow else None


def _skip_by_robots(crawl: LockedCrawl, row: UrlRow) -> Skip | None:
    if not obeys_robots_txt(crawl.config.options, row.url) or not (origin := crawl.origins.find(origin_of(row.url))):
        return None
    if origin.state == "unreachable":
        return Skip(origin.reason or "robots_unreachable", origin.detail)
    is_allowed = _is_allowed(crawl, origin.robots, row.url) if origin.robots else True
    return None if is_allowed else Skip("robots_timeout" if is_allowed is None else "robots")


def is_disallowed_for_google(crawl: LockedCrawl, url: str) -> bool:
    """Checks whether a robots.txt that the crawl obeys has rules for Googlebot that disallow a URL."""
    origin = crawl.origins.find(origin_of(url)) if obeys_robots_txt(crawl.config.options, url) else None
    rules = origin.robots.for_googlebot if origin and origin.robots else None
    return rules is not None and _is_allowed(crawl, rules, url) is False


def _is_allowed(crawl: LockedCrawl, robots: Robots, url: str) -> bool | None:
    """Returns whether the rules allow a URL, or None if there is no time left to find out."""
    if robots.is_small:
        return robots.allows(url)
    # Each rule matches in linear time, but a file can contain tens of thousands of rules.
    budget = _budgets_of(crawl).robots[origin_of(url)]
    budget.add_share()
    if budget.left <= 0:
        return None
    with budget.spending():
        return robots.allows(url)


def _skip_as_trap(crawl: LockedCrawl, row: UrlRow) -> Skip | None:
    was_admitted = row.state == "queued" or row.attempts
    if not row.trap_pattern or was_admitted or crawl.config.options.allow_traps:
        return None
    return Skip("trap", row.trap_pattern) if crawl.traps.is_used_up(row.trap_pattern) else None


def skip_by_limits(crawl: LockedCrawl, row: UrlRow) -> Skip | None:
    """Applies the limits on the whole crawl: cancellation, --max-time and the page limits."""
    options = crawl.config.options
    if crawl.state == "cancelled":
        return Skip("cancelled")
    if crawl.is_out_of_time:
        return Skip("max_time")
    if not row.is_page or row.attempts:
        return None
    already_counted = 1 if row.state == "queued" else 0  # A URL that is being readmitted is already in the count.
    if options.max_pages is not None and crawl.counters.admitted - already_counted >= options.max_pages:
        return Skip("max_pages")
    if options.max_pages_per_domain is not None:
        row.crawl_domain_id = crawl.domains.id_for_url(row.url)
        if crawl.domains.admitted(row.crawl_domain_id) - already_counted >= options.max_pages_per_domain:
            return Skip("max_pages_per_domain")
    return None


def _must_await_robots(crawl: LockedCrawl, row: UrlRow) -> bool:
    """Checks whether the URL must wait for its origin's robots.txt. Queues that file if it is not queued yet."""
    options = crawl.config.options
    obeys = obeys_robots_txt(options, row.url)
    # Even if it is not obeyed, the file names the sitemaps, and the audit reports what it blocks.
    if row.role == "robots" or not (obeys or options.sitemaps or row.seed == Seed.TYPED):
        return False
    name = origin_of(row.url)
    if not (origin := crawl.origins.find(name)):
        origin = crawl.origins.add_pending(name)
        queue_robots(crawl, name)
    return origin.state == "pending" and obeys


def queue_robots(crawl: LockedCrawl, origin: str) -> None:
    """Queues an origin's robots.txt, even if it has been fetched before."""
    (row,) = crawl.urls.by_urls([f"{origin}/robots.txt"], "robots").values()
    if row.state != "queued":
        row.link_type, row.depth = LinkType.FOLLOW, ROBOTS_DEPTH
        row.temporary_errors = row.rate_limits = row.redeliveries = row.hops = 0
        row.request_url = row.crawl_domain_id = None
        admit(crawl, row)
