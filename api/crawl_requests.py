"""From what the user typed to the request of a crawl."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crawlyard.api.readiness import check_ready
from crawlyard.crawling.http.addresses import is_private, is_private_host
from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.policy.urls import host_of
from crawlyard.models.crawl_requests import CrawlRequest
from crawlyard.runtime.errors import UsageError

from .seeds import password_in, seed_list, typed_seeds

MAX_HOSTS_LOOKED_UP = 1000
_LIST_MODE = {"list_mode": True, "scope": "any", "keep_params": True, "strip_param": (), "sitemaps": False}


def split_seeds(text: str) -> list[str]:
    """`--url` also takes a comma-separated list. A comma within one URL is left alone."""
    seeds = []
    for piece in re.split(r"\s*,\s+|\s*,(?=https?://)", text.strip().strip(",")):
        while found := re.fullmatch(r"((?:https?://)?[^/?,@]+/?),([^@]*)", piece):  # a comma right after a host
            seeds.append(found[1])
            piece = found[2]
        seeds.append(piece)
    return list(filter(None, seeds))


def new_request(
    texts: Sequence[str], given: dict[str, Any], *, name: str | None, seeds: str | None, list_file: str | None = None
) -> CrawlRequest:
    if list_file and (texts or seeds):
        raise UsageError("--list checks exactly the listed URLs: leave out the other seeds.")
    if password := password_in(texts):
        given = {"auth": password} | given
    options = CrawlOptions.checked(given | _LIST_MODE if list_file else given)
    typed, listed = typed_seeds(texts), seed_list(seeds).urls
    rows = seed_list(list_file, with_columns=True).rows
    request = CrawlRequest(options, typed, listed, name, rows)
    if _wishes_for_private_addresses(typed, [*listed, *(row.url for row in rows)]):
        request = replace(request, options=options.model_copy(update={"allow_private": True}))
    return ready_to_run(request)


def _wishes_for_private_addresses(typed: list[str], listed: list[str]) -> bool:
    """One private row in a list of public sites is no such wish: lists come from anywhere."""
    if any(is_private_host(host) for host in {host_of(url) for url in typed}):
        return True
    hosts = {host_of(url) for url in listed}
    return not typed and len(hosts) <= MAX_HOSTS_LOOKED_UP and all(map(is_private_host, hosts))


def ready_to_run(request: CrawlRequest) -> CrawlRequest:
    check_ready(options := request.options)
    if any(is_private(pair.partition(":")[2]) for pair in options.resolve):
        return replace(request, options=options.model_copy(update={"allow_private": True}))
    return request
