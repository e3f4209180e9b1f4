"""Builds a crawl request from the user's input, for the command, the Python API and the dashboard."""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from crawlyard.crawling.browser.chromium import require_chromium
from crawlyard.crawling.http.addresses import is_private
from crawlyard.crawling.http.folder import page_urls
from crawlyard.crawling.http.proxies import Proxies, proxies_in_environment
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.pool import Parsers
from crawlyard.crawling.policy.built_site import is_built_host
from crawlyard.crawling.policy.typed_urls import parse_base_url
from crawlyard.crawling.records import PageError
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.settings import settings
from crawlyard.services.lists.files import OnProblem, read_list_file
from crawlyard.services.lists.options import AUTOMATIC, ListOptions
from crawlyard.services.lists.seed_list import Seeds, typed_seeds

from .request import CrawlRequest
from .storage import request_of
from .trust import LOCAL, Trust

_LIST_MODE = {"list_mode": True, "scope": "any", "keep_params": True, "strip_param": (), "sitemaps": False}


def build_request(seeds: Seeds, given: dict[str, Any], name: str | None, trust: Trust) -> CrawlRequest:
    """Validates the start URLs and options of a new crawl. For a --list, only the listed URLs will be fetched."""
    trust.check_options(given)
    rows = seeds.listed.rows
    if rows and seeds.typed.urls:
        raise UsageError(
            "A list of URLs cannot be combined with start URLs. Remove them, or add them to the list.", "urls"
        )
    options = CrawlOptions.checked(given | {"url_passwords": seeds.passwords} | (_LIST_MODE if rows else {}))
    request = CrawlRequest(options, seeds.typed.urls, [] if rows else seeds.listed.urls, name, rows)
    return _finish(request, trust, has_private_seeds=trust.check_seeds(seeds, options.resolve, options.login))


def repeat_request(crawl_id: int, changes: dict[str, Any], name: str | None, trust: Trust = LOCAL) -> CrawlRequest:
    """Builds a request with the start URLs and options of an earlier crawl, and these changes."""
    request = request_of(crawl_id)
    trust.check_changes(changes, request.options.model_dump())
    return _finish(with_folder_listed(request.changed(changes, name)), trust)


def request_from_arguments(
    texts: Sequence[str],
    given: dict[str, Any],
    *,
    name: str | None = None,
    seeds: str | None = None,
    list_file: str | None = None,
    list_options: ListOptions = AUTOMATIC,
    on_problem: OnProblem,
    on_note: OnProblem | None = None,
) -> CrawlRequest:
    """Builds a request for a local caller, who can name a file of URLs, or the folder of a built site."""
    if list_file and (texts or seeds):
        raise UsageError("--list checks only the URLs in its file. Remove the other start URLs.")
    if list_options.base_url and not (seeds or list_file or list_options.names_columns):
        if len(texts) != 1:
            raise UsageError("--base-url needs a file of paths, or one folder, as in `crawl ./built --base-url URL`.")
        return _folder_request(texts[0], parse_base_url(list_options.base_url), given, name)
    if texts and texts[0].startswith((".", "/", "~")) and os.path.isdir(os.path.expanduser(texts[0])):
        raise UsageError(
            f"{texts[0]} is a folder. To crawl it, give no other URL, and set --base-url to its public URL."
        )
    typed = typed_seeds(texts)
    listed = read_list_file(list_file or seeds, list_options, on_problem, on_note, with_columns=bool(list_file))
    return build_request(Seeds(typed, listed), given, name, LOCAL)


def _folder_request(folder: str, base_url: str, given: dict[str, Any], name: str | None) -> CrawlRequest:
    fixed = {"folder": os.path.realpath(os.path.expanduser(folder)), "base_url": base_url, "scope": "path"}
    options = CrawlOptions.checked({"check_assets": True} | given | fixed)
    return _finish(with_folder_listed(CrawlRequest(options, [base_url], name=name)), LOCAL)


def with_folder_listed(request: CrawlRequest) -> CrawlRequest:
    """If the request crawls a local folder, returns a copy with the folder's current HTML files as its start URLs."""
    folder, base_url = request.options.folder, request.options.base_url
    if not folder or not base_url:
        return request
    if not (urls := page_urls(Path(folder), base_url)):
        raise UsageError(f"{folder} is not a folder with HTML files. Build the site first, and give its output folder.")
    return replace(request, typed=[base_url], listed=urls)


def with_proxy_variables(request: CrawlRequest) -> CrawlRequest:
    """Adds this process's proxy variables to a request, since the workers may not have them."""
    options = request.options.model_copy(update={"env_proxies": proxies_in_environment()})
    try:
        if not is_built_host(options, request.first_seed):
            Proxies(options).for_url(request.first_seed)
    except PageError as error:
        raise UsageError(f"{error}.") from None
    return replace(request, options=options)


def _finish(request: CrawlRequest, trust: Trust, *, has_private_seeds: bool = False) -> CrawlRequest:
    """Checks that the crawl can run. Allows private addresses if a start URL or --resolve points to one."""
    options = request.options
    _require_capable_workers(options, trust)
    if options.parser and trust.is_local:  # A web server never runs the user's code, and may not even have it.
        with closing(Parsers()) as parsers:
            parsers.require_user_parser(options.parse_options)
    if has_private_seeds or any(is_private(pair.partition(":")[2]) for pair in options.resolve):
        return replace(request, options=options.model_copy(update={"allow_private": True}))
    return request


def _require_capable_workers(options: CrawlOptions, trust: Trust) -> None:
    """Refuses options that the embedded workers cannot handle. Nothing is known here about other workers."""
    if not settings().embeds_workers:
        if options.folder:
            raise UsageError("Remote workers cannot read this folder. Unset CRAWLYARD_REDIS_URL to use local workers.")
        return
    if options.on_pages and not options.on_pages_broker:
        raise UsageError("Your Celery app cannot use the embedded Redis. Give its broker with --on-pages-broker.")
    if options.render:
        try:
            require_chromium()
        except CrawlyardError as error:
            raise error if trust.is_local else UsageError(str(error), "render") from None
