"""Turns what the user gave into the request for a crawl."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crawlyard.crawling.browser.chromium import require_chromium
from crawlyard.crawling.http.addresses import is_private, is_private_host
from crawlyard.crawling.http.proxies import Proxies, proxies_in_environment
from crawlyard.crawling.lists.options import AUTOMATIC, ListOptions
from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.policy.seeds import SeedList, parse_base_url
from crawlyard.crawling.policy.urls import host_of
from crawlyard.crawling.records import FaultError
from crawlyard.models.crawl_requests import CrawlRequest, request_of
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.settings import settings

from .seeds import OnProblem, seed_list, typed_seeds

MAX_HOSTS_LOOKED_UP = 1000
LIST_MODE = {"list_mode": True, "scope": "any", "keep_params": True, "strip_param": (), "sitemaps": False}


def new_request(
    texts: Sequence[str],
    given: dict[str, Any],
    *,
    name: str | None,
    seeds: str | None,
    list_file: str | None = None,
    list_options: ListOptions = AUTOMATIC,
    on_problem: OnProblem,
    on_note: OnProblem | None = None,
) -> CrawlRequest:
    """Makes the request for a new crawl. Seeds at private addresses allow those, so remote callers must not use it."""
    if list_file and (texts or seeds):
        raise UsageError("--list checks exactly the listed URLs: leave out the other seeds.")
    if list_options.base_url and not (seeds or list_file or list_options.names_columns):
        if len(texts) != 1:
            raise UsageError("--base-url needs a file of paths, or one folder: `crawl ./built --base-url URL`.")
        return _ready_to_run(_folder_request(texts[0], list_options.base_url, given, name))
    if texts and texts[0].startswith((".", "/", "~")) and os.path.isdir(os.path.expanduser(texts[0])):
        raise UsageError(
            f"{texts[0]} is a folder. Give it alone, with --base-url for the address it will be served at."
        )
    typed = typed_seeds(texts)
    listed = seed_list(list_file or seeds, list_options, on_problem, on_note, with_columns=bool(list_file))
    request = request_for(typed, listed, given, name)
    if wants_private_addresses(typed.urls, listed.urls, request.options.resolve):
        request = allowing_private(request)
    return _ready_to_run(request)


def repeat_request(crawl_id: int, given: dict[str, Any], name: str | None) -> CrawlRequest:
    """Makes the request for the next crawl of a series: an earlier crawl's seeds and options, but for those given."""
    return _ready_to_run(request_of(crawl_id).changed(given, name).with_folder_listed())


def _folder_request(folder: str, base_url: str, given: dict[str, Any], name: str | None) -> CrawlRequest:
    base_url = parse_base_url(base_url)
    path = os.path.realpath(os.path.expanduser(folder))
    options = CrawlOptions.checked(
        {"check_assets": True} | given | {"folder": path, "base_url": base_url, "scope": "path"}
    )
    return CrawlRequest(options, [base_url], name=name).with_folder_listed()


def request_for(typed: SeedList, listed: SeedList, given: dict[str, Any], name: str | None) -> CrawlRequest:
    """Validates the options of a new crawl, and joins them with its seeds. A list with rows is checked, not crawled."""
    given = given | {"url_passwords": listed.passwords | typed.passwords}
    options = CrawlOptions.checked(given | LIST_MODE if listed.rows else given)
    return CrawlRequest(options, typed.urls, [] if listed.rows else listed.urls, name, listed.rows)


def with_proxy_variables(request: CrawlRequest) -> CrawlRequest:
    """Adds this process's proxy variables to a request, since the workers may not have them."""
    options = request.options.model_copy(update={"env_proxies": proxies_in_environment()})
    try:
        if not options.is_built_host(request.first_seed):
            Proxies(options).for_url(request.first_seed)
    except FaultError as error:
        raise UsageError(f"{error}.") from None
    return replace(request, options=options)


def leads_to_private_address(host: str, resolve: Sequence[str]) -> bool:
    """Tells whether a host is private. If `resolve` pins it, that address decides, and DNS is not asked."""
    pinned = dict(pair.split(":", 1) for pair in resolve)
    return is_private(pinned[host]) if host in pinned else is_private_host(host)


def require_ready(options: CrawlOptions) -> None:
    """Refuses options that would stall the embedded workers. Of workers on other machines nothing is known here."""
    if options.folder and not settings().embeds_workers:
        raise UsageError(
            "Workers elsewhere cannot read this folder: unset CRAWLYARD_REDIS_URL, to use the embedded ones."
        )
    if settings().embeds_workers and options.render:
        require_chromium()
    if settings().embeds_workers and options.on_pages and not options.on_pages_broker:
        raise UsageError("The embedded Redis is not your app's broker: give --on-pages-broker too.")


def wants_private_addresses(typed: list[str], listed: list[str], resolve: Sequence[str]) -> bool:
    """Tells whether any typed seed is private, or all listed ones. Lists come from anywhere, so one row is too few."""
    if typed:
        return any(leads_to_private_address(host, resolve) for host in set(map(host_of, typed)))
    hosts = set(map(host_of, listed))
    return len(hosts) <= MAX_HOSTS_LOOKED_UP and all(leads_to_private_address(host, resolve) for host in hosts)


def allowing_private(request: CrawlRequest) -> CrawlRequest:
    return replace(request, options=request.options.model_copy(update={"allow_private": True}))


def _ready_to_run(request: CrawlRequest) -> CrawlRequest:
    require_ready(request.options)
    pins_private = any(is_private(pair.partition(":")[2]) for pair in request.options.resolve)
    return allowing_private(request) if pins_private else request
