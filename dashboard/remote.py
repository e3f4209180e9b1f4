"""What a caller over HTTP may not do: name the server's files, or reach its private network."""

from collections.abc import Sequence
from typing import Any

from crawlyard.api import control, start
from crawlyard.api.crawl_requests import (
    allowing_private,
    leads_to_private_address,
    repeat_request,
    request_for,
    require_ready,
    wants_private_addresses,
)
from crawlyard.api.progress import current_status
from crawlyard.api.seeds import typed_seeds
from crawlyard.crawling.http.addresses import as_address
from crawlyard.crawling.options import FLAGS
from crawlyard.crawling.policy.seeds import SeedList
from crawlyard.crawling.policy.urls import host_of, origin_of
from crawlyard.models.crawl_requests import CrawlRequest
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.settings import settings

MAX_SEEDS = 1000
_LOOKED_UP = 10  # for an early word; what protects is the guard when each address is dialled
_REACH_OUT = ("allow_private", "proxy", "resolve", "webhook", "on_pages", "on_pages_broker")
_GO_WITH_THOSE = ("webhook_audit", "webhook_if_worse", "on_pages_queue")
# The options that could lead a crawl to hosts that it did not ask before.
_WIDENING = ("scope", "login", "check_external", "check_assets", "sitemaps", "render")
_ASK_THE_OPERATOR = "the server must run with CRAWLYARD_ALLOW_PRIVATE=1"


def offered(names: Sequence[str] = FLAGS) -> list[str]:
    """Lists those of the options that a remote caller may set."""
    return [name for name in names if settings().allow_private or name not in (*_REACH_OUT, *_GO_WITH_THOSE)]


def screen_options(given: dict[str, Any]) -> None:
    """Refuses the options that a remote caller may not set."""
    for name, value in given.items():
        if name not in FLAGS:
            raise UsageError(f"There is no option {name[:50]!r}: /api/docs lists them.")
        if name in _REACH_OUT and value and not settings().allow_private:
            raise UsageError(f"{name} can reach private addresses, so {_ASK_THE_OPERATOR}.", name)
        if name == "cookie_file" and value and "\t" not in str(value):
            raise UsageError("cookie_file cannot name a file here: give its content.", name)
        if name == "rules" and value is not None and "\n" not in str(value):
            raise UsageError("rules cannot name a file here: give its content, on several lines.", name)
        if name == "ca_bundle" and value and not str(value).startswith("-----BEGIN"):
            raise UsageError("ca_bundle cannot name a file here: give the certificates themselves, as PEM text.", name)


def seeds(texts: Sequence[str]) -> SeedList:
    if len(texts) > MAX_SEEDS:
        raise UsageError(f"Give at most {MAX_SEEDS:,} URLs here: the dashboard's form takes a longer list.", "urls")
    try:
        return typed_seeds(texts)
    except UsageError as error:
        raise UsageError(str(error), "urls") from None


def screen_addresses(urls: list[str], listed: list[str], resolve: Sequence[str], demo: str | None) -> bool:
    """Refuses private seeds unless the operator allows them, and returns whether the crawl needs such addresses."""
    hosts = list(dict.fromkeys(map(host_of, urls)))
    screened = [*filter(as_address, hosts), *hosts[:_LOOKED_UP]]
    private = next((host for host in screened if leads_to_private_address(host, resolve)), None)
    if listed and not urls and wants_private_addresses([], listed, resolve):
        private = host_of(listed[0])
    is_demo = demo is not None and all(origin_of(url) == origin_of(demo) for url in (*urls, *listed))
    if private and not settings().allow_private and not is_demo:
        field = "urls" if urls else "list"
        raise UsageError(f"{private} is a private address: to crawl it from here, {_ASK_THE_OPERATOR}.", field)
    return private is not None


def new_request(
    texts: Sequence[str], name: str | None, given: dict[str, Any], demo: str | None, listed: SeedList | None = None
) -> CrawlRequest:
    """Screens a remote caller's seeds and options. `demo` is a private site that is allowed.

    A list that was read with its columns is checked row by row. Any other gives seeds.
    """
    screen_options(given)
    listed = listed or SeedList()
    request = request_for(seeds(texts), listed, given, name)
    options = request.options
    if screen_addresses(request.typed, listed.urls, options.resolve, demo):
        if options.login and not settings().allow_private:  # the sample site must not open the way to other hosts
            raise UsageError(f"To log in at a private address, {_ASK_THE_OPERATOR}.", "login")
        request = allowing_private(request)
    try:
        require_ready(options)
    except CrawlyardError as error:
        raise UsageError(str(error), "render" if options.render else None) from None
    return request


def start_crawl(texts: list[str], name: str | None, given: dict[str, Any], demo: str | None) -> int:
    return start.start_crawl(new_request(texts, name, given, demo))


def _is_beyond_remote_callers(options: dict[str, Any]) -> bool:
    """Tells whether a crawl, or a repeat of it, may reach private addresses that a remote caller may not."""
    return not settings().allow_private and bool(options["allow_private"] or options["resolve"])


def _screen_changes(crawl_id: int, changes: dict[str, Any]) -> None:
    screen_options(changes)
    widening = next((name for name in _WIDENING if changes.get(name)), None)
    if changes.get("login") and not changes.get("login_field"):
        raise UsageError("The stored password is not sent to another login page: give the fields again.", "login_field")
    if widening and _is_beyond_remote_callers(current_status(crawl_id).options):
        raise UsageError(f"This crawl may reach private addresses: to change this, {_ASK_THE_OPERATOR}.", widening)


def next_request(crawl_id: int, changes: dict[str, Any], name: str | None) -> CrawlRequest:
    """Screens the changes, and makes the request for a series' next crawl."""
    _screen_changes(crawl_id, changes)
    return repeat_request(crawl_id, changes, name)


def change_options(crawl_id: int, changes: dict[str, Any]) -> None:
    _screen_changes(crawl_id, changes)
    control.change_options(crawl_id, changes)


def add_urls(crawl_id: int, texts: list[str]) -> int:
    """Screens a remote caller's seeds, adds them to a crawl, and returns how many more URLs are queued."""
    options = current_status(crawl_id).options
    if _is_beyond_remote_callers(options):
        raise UsageError(f"This crawl may reach private addresses: to add to it from here, {_ASK_THE_OPERATOR}.")
    typed = seeds(texts)
    screen_addresses(typed.urls, [], options["resolve"], None)
    return control.add_urls(crawl_id, typed, SeedList())
