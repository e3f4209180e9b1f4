"""Checks whether two crawls visit the same copy of a site as the same user. Only such crawls may share a corpus."""

import re

from crawlyard.crawling.options.model import CrawlOptions

_SECRET_FIELD = re.compile(r"[^=]*(?:pass|pw|secret|token|otp|pin\b|kennwort)[^=]*=", re.I)


def site_variant(options: CrawlOptions) -> str:
    """Describes which copy of a site a crawl reads: a built folder, another server, or another language."""
    parts = ["built folder"] if options.folder else []
    parts += sorted(f"resolve {pair}" for pair in options.resolve)
    for host, each in _by_host(options):
        parts += [
            host + "".join(line.lower().split()) for line in each.header if line.lower().startswith("accept-language:")
        ]
    return "; ".join(parts)


def is_same_user(old: CrawlOptions, new: CrawlOptions, *, is_recrawl: bool) -> bool:
    """Checks whether two crawls with credentials log in as the same user.

    A cookie or an API key does not identify its user. A different one counts as the same user only in a recrawl.
    """
    old_tokens, new_tokens = _tokens(old), _tokens(new)
    is_renewed = is_recrawl and bool(old_tokens and new_tokens)
    return _user_names(old) == _user_names(new) and (old_tokens == new_tokens or is_renewed)


def _by_host(options: CrawlOptions) -> list[tuple[str, CrawlOptions]]:
    """Lists the crawl's own options, and those of each [hosts] table, with a prefix that tells them apart."""
    return [("", options), *((f"{host} ", each) for host, each in sorted(options.of_each_host.items()))]


def _user_names(options: CrawlOptions) -> set[str]:
    pairs = [*(each.auth for _, each in _by_host(options)), *options.url_passwords.values()]
    names = {pair.partition(":")[0] for pair in pairs if pair}
    return names | {field for field in options.login_field if not _SECRET_FIELD.match(field)}


def _tokens(options: CrawlOptions) -> set[str]:
    tokens = set(filter(None, [options.cookie_file]))
    for _, each in _by_host(options):
        tokens |= set(each.header).difference(each.harmless_headers).union(each.cookie)
    return tokens
