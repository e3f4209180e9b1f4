"""What a crawl that is started over HTTP may not do: name the server's files, or reach its private network."""

from typing import Any

from crawlyard.api.readiness import check_ready
from crawlyard.crawling.http.addresses import as_address, is_private, is_private_host
from crawlyard.crawling.options import FLAGS, CrawlOptions
from crawlyard.crawling.policy.seeds import parse_seed
from crawlyard.crawling.policy.urls import host_of, origin_of
from crawlyard.frontier import control
from crawlyard.models.crawl_requests import CrawlRequest
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.settings import settings
from crawlyard.tasks.monitor import current_status

MAX_SEEDS = 1000
_LOOKED_UP = 10  # for an early word; what protects is the check when each address is dialled
_REACH_OUT = ("allow_private", "proxy", "resolve", "webhook", "on_pages", "on_pages_broker")
_ASK_THE_OPERATOR = "the server must run with CRAWLYARD_ALLOW_PRIVATE=1"


def check_options(given: dict[str, Any]) -> None:
    for name, value in given.items():
        if name not in FLAGS:
            raise UsageError(f"There is no option {name[:50]!r}: /api/docs lists them.")
        if name in _REACH_OUT and value and not settings().allow_private:
            raise UsageError(f"{name} can reach private addresses, so {_ASK_THE_OPERATOR}.", name)
        if name == "ca_bundle" and value and not str(value).startswith("-----BEGIN"):
            raise UsageError("ca_bundle cannot name a file here: give the certificates themselves, as PEM text.", name)


def _seeds(texts: list[str], demo: str | None) -> tuple[list[str], bool]:
    """Also whether any is private."""
    if len(texts) > MAX_SEEDS:
        raise UsageError(f"Give at most {MAX_SEEDS:,} URLs: for more, use `crawlyard crawl --seeds`.", "urls")
    try:
        urls = list(dict.fromkeys(map(parse_seed, texts)))
    except UsageError as error:
        raise UsageError(str(error), "urls") from None
    hosts = list(dict.fromkeys(map(host_of, urls)))
    private = [host for host in hosts if (address := as_address(host)) and is_private(str(address))]
    private = private or [host for host in hosts[:_LOOKED_UP] if is_private_host(host)]
    is_demo = demo is not None and all(origin_of(url) == origin_of(demo) for url in urls)
    if private and not settings().allow_private and not is_demo:
        raise UsageError(f"{private[0]} is a private address: to crawl it from here, {_ASK_THE_OPERATOR}.", "urls")
    return urls, bool(private)


def start_crawl(texts: list[str], name: str | None, given: dict[str, Any], demo: str | None) -> int:
    check_options(given)
    urls, has_private_seed = _seeds(texts, demo)
    options = CrawlOptions.checked(given | {"allow_private": True} if has_private_seed else given)
    try:
        check_ready(options)
    except CrawlyardError as error:
        raise UsageError(str(error), "render" if options.render else None) from None
    return control.start_crawl(CrawlRequest(options, urls, name=name))


def add_urls(crawl_id: int, texts: list[str]) -> int:
    if current_status(crawl_id).options["allow_private"] and not settings().allow_private:
        raise UsageError(f"This crawl may reach private addresses: to add to it from here, {_ASK_THE_OPERATOR}.")
    return control.add_urls(crawl_id, _seeds(texts, None)[0])
