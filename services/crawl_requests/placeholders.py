"""Finds the secret part of an option's value, and names the variable that stands for it in a printed config."""

import hashlib
import re
from typing import NamedTuple

from crawlyard.crawling.options.fields import CREDENTIALS
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.urls import without_secrets

# The start of a value that is not secret. Group 1 is the name of the header, cookie or field.
_PUBLIC_START = {
    "header": re.compile(r"([^:]*):\s*(?:(?:Bearer|Basic|Token) +)?", re.I),
    "cookie": re.compile(r"([^=;]*)=(?=[^;]*$)"),  # Several cookies in one value are one secret.
    "login_field": re.compile(r"([^=]*)="),
}


class Secret(NamedTuple):
    """A value, split into its public start and its secret rest. `variable` is the default name for the rest."""

    start: str
    rest: str
    variable: str


def secret_in(option: str, value: object, host: str = "") -> Secret | None:
    """Splits one value of an option, of the crawl or of a host. Returns None if no part of it is secret."""
    if option not in CREDENTIALS or not isinstance(value, str):
        return None
    is_harmless = option == "header" and CrawlOptions.from_stored({"header": [value]}).harmless_headers
    if is_harmless and without_secrets(value) == value:
        return None
    found = _PUBLIC_START[option].match(value) if option in _PUBLIC_START else None
    start, name = (found[0], found[1]) if found else ("", "")
    return Secret(
        start, value[len(start) :], "_".join(re.findall("[A-Z0-9]+", f"crawl {host} {option} {name}".upper()))
    )


def url_key(url: str) -> str:
    """Returns the key under which `variable_names` records that a variable was part of this start URL."""
    return hashlib.sha256(url.encode()).hexdigest()[:16]
