"""Checks that a config file fits the start URLs that it is used with."""

import os
from collections.abc import Collection, Iterable, Iterator

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.options.hosts import options_for
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.scope import Scope
from crawlyard.crawling.policy.typed_urls import parse_base_url, parse_seed
from crawlyard.crawling.policy.urls import host_of, origin_of
from crawlyard.runtime.errors import UsageError
from crawlyard.services.lists.files import read_list_file
from crawlyard.services.lists.options import ListOptions

from .config import Config
from .request import CrawlRequest

SENT_TO_START_URLS = ("auth", "cookie", "header")


def sends_credentials(config: Config, overridden: Collection[str]) -> bool:
    """Checks whether [crawl] has credentials for the file's own start URLs, other than the `overridden` ones."""
    kept = {name: config.options[name] for name in SENT_TO_START_URLS if name in config.options.keys() - overridden}
    return config.names_urls and CrawlOptions.from_stored(kept).has_credential_flags


def own_origins(config: Config) -> list[str]:
    """Lists the origins of the file's own start URLs. This may read the file of URLs that it names."""
    flags = config.url_flags
    urls = [parse_seed(url) for url in config.urls if not os.path.isabs(url)]
    if "base_url" in flags:
        urls.append(parse_base_url(flags["base_url"]))
    elif (path := flags.get("list") or flags.get("seeds")) not in (None, "-"):
        with config.at("crawl.list" if "list" in flags else "crawl.seeds"):
            columns = ListOptions(flags.get("url_column"), flags.get("target_column"))
            urls += read_list_file(path, columns, lambda _: None, with_columns="list" in flags).urls
    return list(dict.fromkeys(map(origin_of, urls)))


def check_credentials_fit(config: Config, urls: Iterable[str], overridden: Collection[str]) -> None:
    """Refuses start URLs on other sites than the file's own, if they would receive the file's credentials."""
    if not (sends_credentials(config, overridden) and (own := [host_of(each) for each in own_origins(config)])):
        return
    domains = set(map(domain_of, own))
    if other := next((host for host in map(host_of, urls) if domain_of(host) not in domains), None):
        raise UsageError(
            f"{config.file_name} has credentials for {own[0]}, and they would be sent to {other}. "
            f'Move them to [hosts."{own[0]}"], or add {other} to its start URLs.'
        )


def unused_host_warnings(request: CrawlRequest) -> Iterator[str]:
    """Warns of each [hosts] table that is probably misnamed, since the crawl would otherwise just run without it."""
    options = request.options
    if not (tables := options.host_credentials | options.host_limits):
        return
    origins = {f"{origin_of(url)}/" for urls in request.seeds() for url in urls}
    without_table = {host_of(url) for url in origins if not options_for(url, tables)}
    scope = Scope(options.scope, origins)
    leaves_scope = any(getattr(options, name) for name in ("check_external", "check_assets", "render", "login"))
    for name in tables:
        host = host_of(f"http://{name}/")
        other_spelling = host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"
        is_used = any(options_for(url, {name: tables[name]}) for url in origins)
        if other_spelling in without_table and not is_used:
            yield f'[hosts."{name}"] does not apply to {other_spelling}. If it should, name the table after that host.'
        elif not (leaves_scope or scope.has_host_of(f"http://{name}/")):
            yield (
                f'[hosts."{name}"] will not be used, because that host is outside the scope. '
                "Check its spelling. To crawl it, add it to the start URLs or widen `scope`."
            )
