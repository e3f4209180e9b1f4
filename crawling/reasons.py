"""Explains each reason why a URL was skipped, failed or could not be read, and what to do about it."""

from crawlyard.runtime.advice import Advice

# These are the only reasons that a fetched page can have.
EMPTY_SHELL = "empty_shell"
INCOMPLETE = "incomplete"
PARSER_ERROR = "parser_error"

NO_SELECTED_CONTENT = "no element matched --content-selector, so the main content was found automatically"

# Each text is a cause, and then any remedy. Callers embed it in a sentence, so it starts in lowercase and has no final period.
REASONS = {
    "robots": "robots.txt disallows the URL. If the site is yours, use --staging or --ignore-robots to crawl it anyway",
    "robots_unreachable": "robots.txt could not be read, so the whole site counts as disallowed. Check the URL, or retry later",
    "depth": "the URL is not within --depth clicks of a start URL",
    "max_pages": "the crawl reached --max-pages",
    "max_pages_per_domain": "the domain reached --max-pages-per-domain",
    "max_time": "the crawl reached --max-time",
    "excluded": "the URL matches --exclude, or does not match --include",
    "pattern_timeout": "an --include or --exclude pattern took too long to match against the URL",
    "robots_timeout": "robots.txt has too many rules to check the URL in time. If the site is yours, use --ignore-robots",
    "nofollow": (
        "only nofollow links point to the URL. Use --follow-nofollow to follow links marked rel=nofollow, "
        "or --ignore-robots to follow the links of a page that is marked nofollow as a whole"
    ),
    "trap": "the URL looks like part of a crawler trap, such as an endless calendar. Use --allow-traps to crawl it anyway",
    "unsafe": "the URL looks like an action that would change the site. Use --allow-unsafe to request it anyway",
    "outside_folder": "the URL is outside the local folder being crawled. Use --check-external to check links to other domains",
    "external": "the URL is not on the domain of a start URL, and the crawl has --no-external",
    "url_too_long": "the URL is too long to request",
    "domain_down": "requests to the domain kept failing, so the crawl gave up on it",
    "cancelled": "the crawl was cancelled",
    "private_address": "the host has a private IP address. Use --allow-private to allow it",
    "timeout": "the response took longer than --timeout. Raise it, or check the site",
    "dns": "the host name was not found. Check its spelling",
    "connection": "the connection failed. Check that the site is up",
    "truncated": "the response ended before the body was complete",
    "tls": "the TLS connection failed. If the certificate is not trusted, use --ca-bundle or --insecure",
    "http_error": "the server returned an error status on every attempt",
    "login_failed": "the crawl could not log in, so it is paused and the URL is still queued",
    "logged_out": "the site asked for a login on every attempt. Use --exclude if it is a logout URL or the account lacks access",
    "cookie_redirect": "the site set a cookie and redirected back to the URL, but the crawl ended before requesting it again",
    "respelled": "the site redirected to the same URL with other escapes, but the crawl ended before requesting that",
    "too_large": "the response is too large. To accept a larger body, raise --max-bytes",
    "parsed_too_large": "the page's link URLs, text and extracted fields are too large to store",
    "access_blocked": "the site's bot protection blocked the request. If the site is yours, add the crawler to its allowlist",
    "proxy": "the proxy failed or refused the request, so the site was not reached. Check --proxy, http_proxy and https_proxy",
    "too_deep": "the page's elements are nested too deeply to parse",
    "too_many_links": "the page has too many links to store",
    "bad_encoding": "the response body could not be decompressed as its Content-Encoding header specifies",
    "damaged_file": "the file is corrupt, or is not of the type that it claims to be",
    "locked_file": "the file is encrypted, so its text cannot be read",
    "file_too_long": "the file has too many pages, or is too large when decompressed",
    EMPTY_SHELL: "the page is empty without JavaScript. Crawl with --render auto to run JavaScript",
    INCOMPLETE: "the page may be incomplete, because --click or --wait-for stopped early",
    PARSER_ERROR: "the parser failed on the page. The worker log has the traceback",
    "parser_unavailable": "a worker could not load the parser, so the crawl is paused and the URL is still queued",
    "parse_error": "the response could not be parsed",
    "parse_timeout": "parsing took longer than CRAWLYARD_PARSE_SECONDS. Raise it on the workers to allow more time",
    "render_error": "the browser could not render the page",
    "render_timeout": "rendering took longer than --timeout. Raise it to allow more time",
    "undeliverable": "the result was repeatedly lost before it was stored. The URL may be crashing workers, so check their logs",
    "store_error": "the database rejected the page. Check the worker log for the cause",
}
# For these reasons, a page's detail is a more exact version of the cause.
_EXPLAINED_BY_DETAIL = {
    "access_blocked", "bad_encoding", "damaged_file", "file_too_long", "locked_file", "private_address", "proxy",
    "tls", "too_deep", "too_large", "too_many_links", PARSER_ERROR,
}  # fmt: skip
# The advice codes for the reasons that no option can fix.
_ADVICE = {
    "pattern_timeout": "change_pattern",
    "domain_down": "retry",
    "http_error": "retry",
    "login_failed": "see_status",
    "parser_unavailable": "see_status",
}


def explain(reason: str, detail: str | None = None) -> str:
    """Returns a reason's text, with a page's detail as part of the cause."""
    cause, _, remedy = REASONS.get(reason, reason).partition(". ")
    if detail and reason in _EXPLAINED_BY_DETAIL:
        cause, _, own_remedy = detail.partition(". ")
        remedy = own_remedy or remedy
    elif detail:
        cause += f" ({detail})"
    return f"{cause}. {remedy}" if remedy else cause


def advice_for(reason: str | None, crawl_id: int) -> Advice | None:
    return Advice(_ADVICE[reason], {"crawl": crawl_id}) if reason in _ADVICE else None
