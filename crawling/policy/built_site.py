"""Decides which URLs are read from the folder of a built site, and which must not be requested at all."""

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.options.model import CrawlOptions

from .urls import host_of, target_of


def built_domain(options: CrawlOptions) -> str | None:
    """Returns the domain that is served from the built folder. It receives no requests."""
    return domain_of(host_of(options.base_url)) if options.base_url else None


def is_built_host(options: CrawlOptions, url: str) -> bool:
    """Checks whether the built folder serves this URL's host, with or without `www.`."""
    if not options.base_url:
        return False
    return url.split("/")[2].removeprefix("www.") == options.base_url.split("/")[2].removeprefix("www.")


def is_kept_offline(options: CrawlOptions, url: str) -> bool:
    """Checks whether a URL is outside the built folder and must not be requested over the network either."""
    if not options.base_url:
        return False
    if is_built_host(options, url):
        return not (target_of(url).partition("?")[0] + "/").startswith(target_of(options.base_url))
    return not options.check_external or domain_of(host_of(url)) == built_domain(options)
