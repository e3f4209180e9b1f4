"""Checks whether two crawls visit the same copy of a site as the same user. Only such crawls may share a corpus."""

import re

from crawlyard.crawling.options.model import CrawlOptions

_SECRET_FIELD = re.compile(r"[^=]*(?:pass|pw|secret|token|otp|pin\b|kennwort)[^=]*=", re.I)


def site_variant(options: CrawlOptions) -> str:
    """Describes which copy of a site a crawl reads: a built folder, another server, or another language."""
    parts = ["built folder"] if options.folder else []
    parts += sorted(f"resolve {pair}" for pair in options.resolve)
    parts += ["".join(line.lower().split()) for line in options.header if line.lower().startswith("accept-language:")]
    return "; ".join(parts)


def is_same_user(old: CrawlOptions, new: CrawlOptions, *, is_recrawl: bool) -> bool:
    """Checks whether two crawls with credentials log in as the same user.

    A cookie or an API key does not identify its user. A different one counts as the same user only in a recrawl.
    """
    old_tokens, new_tokens = _tokens(old), _tokens(new)
    is_renewed = is_recrawl and bool(old_tokens and new_tokens)
    return _user_names(old) == _user_names(new) and (old_tokens == new_tokens or is_renewed)


def _user_names(options: CrawlOptions) -> set[str]:
    names = {pair.partition(":")[0] for pair in (options.auth, *options.url_passwords.values()) if pair}
    return names | {field for field in options.login_field if not _SECRET_FIELD.match(field)}


def _tokens(options: CrawlOptions) -> set[str]:
    keys = set(options.header).difference(options.harmless_headers)
    return keys.union(options.cookie, filter(None, [options.cookie_file]))
