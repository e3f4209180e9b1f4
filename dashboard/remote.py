"""What a crawl that is started over HTTP may not do: name the server's files, or reach its private network."""

from collections.abc import Sequence
from typing import Any

from crawlyard.api import control, start
from crawlyard.api.crawl_requests import leads_to_private_address, options_for, require_ready
from crawlyard.api.progress import current_status
from crawlyard.api.seeds import typed_seeds
from crawlyard.crawling.http.addresses import as_address
from crawlyard.crawling.options import FLAGS
from crawlyard.crawling.policy.urls import host_of, origin_of
from crawlyard.models.crawl_requests import CrawlRequest
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.settings import settings

MAX_SEEDS = 1000
_LOOKED_UP = 10  # for an early word; what protects is the guard when each address is dialled
_REACH_OUT = ("allow_private", "proxy", "resolve", "webhook", "on_pages", "on_pages_broker")
_ASK_THE_OPERATOR = "the server must run with CRAWLYARD_ALLOW_PRIVATE=1"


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


def _seeds(texts: list[str]) -> list[str]:
    if len(texts) > MAX_SEEDS:
        raise UsageError(f"Give at most {MAX_SEEDS:,} URLs: for more, use `crawlyard crawl --seeds`.", "urls")
    try:
        return typed_seeds(texts)
    except UsageError as error:
        raise UsageError(str(error), "urls") from None


def _screen_addresses(urls: list[str], resolve: Sequence[str], demo: str | None) -> bool:
    """Refuses private seeds unless the operator allows them, and returns whether there are any."""
    hosts = list(dict.fromkeys(map(host_of, urls)))
    screened = [*filter(as_address, hosts), *hosts[:_LOOKED_UP]]
    private = next((host for host in screened if leads_to_private_address(host, resolve)), None)
    is_demo = demo is not None and all(origin_of(url) == origin_of(demo) for url in urls)
    if private and not settings().allow_private and not is_demo:
        raise UsageError(f"{private} is a private address: to crawl it from here, {_ASK_THE_OPERATOR}.", "urls")
    return private is not None


def start_crawl(texts: list[str], name: str | None, given: dict[str, Any], demo: str | None) -> int:
    """Screens a remote caller's seeds and options, and starts the crawl. `demo` is a private site that is allowed."""
    screen_options(given)
    urls, options = _seeds(texts), options_for(texts, given)
    if _screen_addresses(urls, options.resolve, demo):
        options = options.model_copy(update={"allow_private": True})
    try:
        require_ready(options)
    except CrawlyardError as error:
        raise UsageError(str(error), "render" if options.render else None) from None
    return start.start_crawl(CrawlRequest(options, urls, name=name))


def add_urls(crawl_id: int, texts: list[str]) -> int:
    """Screens a remote caller's seeds, adds them to a crawl, and returns how many more URLs are queued."""
    options = current_status(crawl_id).options
    if options["allow_private"] and not settings().allow_private:
        raise UsageError(f"This crawl may reach private addresses: to add to it from here, {_ASK_THE_OPERATOR}.")
    urls = _seeds(texts)
    _screen_addresses(urls, options["resolve"], None)
    return control.add_urls(crawl_id, urls)
