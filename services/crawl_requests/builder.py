"""Builds a crawl request from the user's input, for the command, the Python API and the dashboard."""

import os
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from crawlyard.crawling.browser.chromium import require_chromium
from crawlyard.crawling.http.addresses import is_private
from crawlyard.crawling.http.folder import page_urls
from crawlyard.crawling.http.proxies import Proxies, proxies_in_environment
from crawlyard.crawling.options.fields import OPTIONS
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.pool import Parsers
from crawlyard.crawling.policy.built_site import is_built_host
from crawlyard.crawling.policy.typed_urls import parse_base_url
from crawlyard.crawling.records import PageError
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.settings import settings
from crawlyard.services.lists.files import OnProblem, read_list_file
from crawlyard.services.lists.options import AUTOMATIC, ListOptions
from crawlyard.services.lists.seed_list import SeedList, Seeds, typed_seeds

from .config import NO_CONFIG, Config
from .config_fit import check_credentials_fit, unused_host_warnings
from .request import FOLDER_DEFAULTS, LIST_MODE, CrawlRequest
from .storage import request_of
from .trust import LOCAL, Trust

_SECTIONS = {"rules": "[items]", "host_limits": "[hosts]", "host_credentials": "[hosts]", "audit": "the audit settings"}


def build_request(
    seeds: Seeds, given: dict[str, Any], name: str | None, trust: Trust, config: Config | None = None
) -> CrawlRequest:
    """Validates the start URLs and options of a new crawl. For a --list, only the listed URLs will be fetched."""
    trust.check_options(given)
    config, rows = config or NO_CONFIG, seeds.listed.rows
    if rows and seeds.typed.urls:
        raise UsageError(
            "A list of URLs cannot be combined with start URLs. Remove them, or add them to the list.", "urls"
        )
    check_credentials_fit(config, [*seeds.typed.urls, *seeds.listed.urls], given)
    fixed = {"url_passwords": seeds.passwords} | (LIST_MODE if rows else {})
    options = config.with_flags(given | fixed)
    request = CrawlRequest(
        options, seeds.typed.urls, [] if rows else seeds.listed.urls, _either(name, config.name), rows
    )
    return _finish(request, trust, has_private_seeds=trust.check_seeds(seeds, options))


def repeat_request(
    crawl_id: int,
    changes: dict[str, Any],
    name: str | None,
    trust: Trust = LOCAL,
    config: Config | None = None,
    on_problem: OnProblem = str,
) -> CrawlRequest:
    """Builds a request with the start URLs and options of an earlier crawl, and these changes."""
    return changed_request(request_of(crawl_id), changes, name, trust, config, on_problem)


def changed_request(
    old: CrawlRequest,
    changes: dict[str, Any],
    name: str | None,
    trust: Trust,
    config: Config | None,
    on_problem: OnProblem,
) -> CrawlRequest:
    """Returns a request with these changes.

    A config replaces all its options, and also its start URLs and name if the config has any.
    """
    if config is None:
        trust.check_changes(changes, old.options.model_dump())
        return _finish(with_folder_listed(old.changed(changes, name)), trust)
    name = name or config.name or old.name
    if not config.names_urls:
        new = _with_same_urls(replace(old, name=name), changes, trust, config)
    elif trust.is_local:
        new = request_from_arguments((), changes, name=name, config=config, on_problem=on_problem)
    else:
        new = build_request(Seeds(typed_seeds(config.urls)), changes, name, trust, config)
    if dropped := _dropped_options(old.options, new.options, changes):
        owner = f"crawl {old.previous_id}" if old.previous_id else "the schedule"
        on_problem(f"{config.file_name} replaces the config of {owner}, so these no longer apply: {dropped}.")
    return replace(new, previous_id=old.previous_id)


def _with_same_urls(old: CrawlRequest, changes: dict[str, Any], trust: Trust, config: Config) -> CrawlRequest:
    """Gives a request new options. It keeps only those that say how its start URLs are used."""
    trust.check_options(changes)
    kept, folder, base_url = {"url_passwords": old.options.url_passwords}, old.options.folder, old.options.base_url
    if folder and base_url:
        return _folder_request(folder, base_url, config.options | changes, old.name)
    fixed = LIST_MODE if old.options.list_mode else {}
    new = replace(old, options=CrawlOptions.checked(kept)).changed(config.options | changes | fixed)
    seeds = Seeds(SeedList(old.typed), SeedList(old.listed))
    return _finish(new, trust, has_private_seeds=trust.check_seeds(seeds, new.options))


def _dropped_options(old: CrawlOptions, new: CrawlOptions, changes: dict[str, Any]) -> str:
    """Names the options that were set before, and now have their default value without the user saying so."""
    defaults, names = CrawlOptions(), {name: "--" + name.replace("_", "-") for name in OPTIONS} | _SECTIONS
    dropped = (
        label
        for name, label in names.items()
        if name not in changes and getattr(old, name) != getattr(new, name) == getattr(defaults, name)
    )
    return ", ".join(dict.fromkeys(dropped))


def request_from_arguments(
    texts: Sequence[str],
    given: dict[str, Any],
    *,
    name: str | None = None,
    seeds: str | None = None,
    list_file: str | None = None,
    list_options: ListOptions = AUTOMATIC,
    config: Config | None = None,
    on_problem: OnProblem,
    on_note: OnProblem | None = None,
) -> CrawlRequest:
    """Builds a request for a local caller, who can name a file of URLs, or the folder of a built site.

    The arguments override the config. If they include any start URLs, the config's start URLs are not used.
    """
    config = config or NO_CONFIG
    has_own_urls = bool(texts or seeds or list_file)
    if not has_own_urls:
        texts, seeds, list_file = config.urls, config.url_flags.get("seeds"), config.url_flags.get("list")
    if not (has_own_urls and config.names_urls):
        list_options = ListOptions(
            **{key: _either(value, config.url_flags.get(key)) for key, value in asdict(list_options).items()}
        )
    if list_file and (texts or seeds):
        raise UsageError("--list checks only the URLs in its file. Remove the other start URLs.")
    if list_options.base_url and not (seeds or list_file or list_options.names_columns):
        if len(texts) != 1:
            raise UsageError("--base-url needs a file of paths, or one folder, as in `crawl ./built --base-url URL`.")
        base_url = parse_base_url(list_options.base_url)
        check_credentials_fit(config, [base_url] if has_own_urls else [], given)
        return _folder_request(texts[0], base_url, config.options | given, _either(name, config.name))
    if texts and texts[0].startswith((".", "/", "~")) and os.path.isdir(os.path.expanduser(texts[0])):
        raise UsageError(
            f"{texts[0]} is a folder. To crawl it, give no other URL, and set --base-url to its public URL."
        )
    typed = typed_seeds(texts)
    with config.at("crawl") if config.url_flags and not has_own_urls else nullcontext():
        listed = read_list_file(list_file or seeds, list_options, on_problem, on_note, with_columns=bool(list_file))
    if not has_own_urls:  # The file's credentials are meant for these URLs, so its list need not be read again.
        config = replace(config, urls=[], url_flags={})
    request = build_request(Seeds(typed, listed), given, name, LOCAL, config)
    for warning in unused_host_warnings(request):
        on_problem(warning)
    return request


def _either(given: Any, from_config: Any) -> Any:
    return from_config if given is None else given


def _folder_request(folder: str, base_url: str, given: dict[str, Any], name: str | None) -> CrawlRequest:
    fixed = {"folder": os.path.realpath(os.path.expanduser(folder)), "base_url": base_url, "scope": "path"}
    options = CrawlOptions.checked(FOLDER_DEFAULTS | given | fixed)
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
