"""Decides which URLs are read from the folder of a built site, and which must not be requested at all."""

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.options.model import CrawlOptions

from .urls import host_of, target_of


def built_domain(options: CrawlOptions) -> str | None:
    """The domain that a built folder stands in for. It gets no request."""
    return domain_of(host_of(options.base_url)) if options.base_url else None


def is_built_host(options: CrawlOptions, url: str) -> bool:
    """Tell whether the built folder answers for this URL's host, with or without `www.`."""
    return (
        bool(options.base_url)
        and len({each.split("/")[2].removeprefix("www.") for each in (url, options.base_url or "")}) == 1
    )


def is_kept_offline(options: CrawlOptions, url: str) -> bool:
    """Tell whether a crawl of a built folder has no file for a URL, and must not request it either."""
    if not options.base_url:
        return False
    if is_built_host(options, url):
        return not (target_of(url).partition("?")[0] + "/").startswith(target_of(options.base_url))
    return not options.check_external or domain_of(host_of(url)) == built_domain(options)
