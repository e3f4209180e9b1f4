"""Explains each reason why a URL was skipped, failed or could not be read, and what to do about it."""

from crawlyard.runtime.advice import Advice

EMPTY_SHELL = "empty_shell"  # the only reason that a fetched page can have

REASONS = {
    "robots": "robots.txt forbids it; if the site is yours, --ignore-robots crawls it anyway",
    "robots_unreachable": "robots.txt could not be read, which forbids the whole site; check the address, or retry later",
    "depth": "it lies deeper than --depth",
    "max_pages": "the crawl reached --max-pages",
    "max_pages_per_domain": "its domain reached --max-pages-per-domain",
    "max_time": "the crawl reached --max-time",
    "excluded": "--include or --exclude leaves it out",
    "pattern_timeout": "--include or --exclude took too long, so whether it matches is unknown",
    "robots_timeout": "robots.txt has too many rules to check in time, so whether it is allowed is unknown; see --ignore-robots",
    "nofollow": "only nofollow links lead to it; --follow-nofollow follows those marked rel=nofollow",
    "trap": "it belongs to a pattern that seems endless; --allow-traps lifts the guard",
    "unsafe": "it looks like an action that would change something on the site; --allow-unsafe requests it anyway",
    "outside_folder": "it is not part of the built folder; --check-external asks other domains, but never the site's own",
    "url_too_long": "the URL is too long to request",
    "domain_down": "its domain kept failing and was given up",
    "cancelled": "the crawl was cancelled first",
    "private_address": "it leads to a private address; --allow-private allows that",
    "timeout": "the answer took longer than --timeout",
    "dns": "the host name was not found; check its spelling",
    "connection": "the connection failed; check that the site is up",
    "truncated": "the body broke off",
    "tls": "the TLS connection failed; see --ca-bundle and --insecure",
    "http_error": "the server kept answering with a temporary error",
    "login_failed": "there was no way to log in, so it stays queued and the crawl is paused",
    "logged_out": "the site asked for a login on every attempt; if this URL logs out or the account may not see it, --exclude it",
    "cookie_redirect": "it set a cookie and redirected to itself, and was not asked again",
    "too_large": "the body is larger than --max-bytes",
    "parsed_too_large": "its resolved links, text and extracted fields are together too large to store",
    "access_blocked": "bot protection answered in place of the page; if the site is yours, allow the crawler there",
    "proxy": "the proxy failed or refused, so nothing is known of the site; check --proxy, or http_proxy and https_proxy",
    "too_deep": "its elements are nested too deep to parse",
    "too_many_links": "it has too many links to store",
    "bad_encoding": "the body is not compressed as its Content-Encoding says",
    "damaged_file": "the file could not be opened as the kind that it claims to be",
    "locked_file": "the file is encrypted, so its text cannot be read",
    "file_too_long": "the file has more pages, or unpacks to more, than is read of one",
    EMPTY_SHELL: "it is an empty shell that only JavaScript would fill; to read it, crawl with --render auto",
    "parse_error": "the parser failed on it",
    "parse_timeout": "parsing it took longer than CRAWLYARD_PARSE_SECONDS",
    "render_error": "the browser failed on it",
    "render_timeout": "the browser did not finish it within --timeout",
    "undeliverable": "it was lost between fetch and store time after time, perhaps by killing a worker; see the workers' log",
    "store_error": "the database refused it; the log has the cause",
}


# What to do about the reasons that no option deals with.
REASON_ADVICE = {
    "pattern_timeout": Advice("change_pattern"),
    "domain_down": Advice("retry"),
    "http_error": Advice("retry"),
    "login_failed": Advice("see_status"),
}
