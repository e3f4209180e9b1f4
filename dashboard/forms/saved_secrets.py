"""Lets a form change one part of a saved secret, such as the password, although it cannot show the other parts."""

import re
from typing import Any

from crawlyard.crawling.options.model import CrawlOptions

from .fields import FIELDS

_SEPARATORS = {"login_field": "=", "cookie": "=", "header": ":"}  # between the name and the value of an entry
_NEXT_COOKIE = re.compile(r";(?=[^;=]+=)")  # Any other semicolon is part of a value.


def _entries(option: str, lines: list[str] | tuple[str, ...]) -> list[tuple[str, str]]:
    """Returns each entry of an option with its name. One line can hold several cookies."""
    entries = [part.strip() for line in lines for part in _NEXT_COOKIE.split(line)] if option == "cookie" else lines
    names = (entry.partition(_SEPARATORS[option])[0].strip() for entry in entries)
    return [
        (name.title() if option == "header" else name, entry)
        for name, entry in zip(names, entries, strict=True)
        if entry
    ]


def saved_secrets(options: CrawlOptions) -> dict[str, list[str]]:
    """Returns the hidden options that have a value, each with the names of its entries, which are not secret."""
    saved = {name: getattr(options, name) for name, field in FIELDS.items() if field.is_hidden_once_saved}
    return {
        name: list(dict(_entries(name, value))) if name in _SEPARATORS else [] for name, value in saved.items() if value
    }


def with_saved_parts(option: str, entered: Any, saved: CrawlOptions) -> Any:
    """Adds to what was entered the saved entries that it does not name, or the saved user name if it has none."""
    if option == "auth" and saved.auth and entered.startswith(":"):
        return saved.auth.partition(":")[0] + entered
    if option not in _SEPARATORS:
        return entered
    replaced = dict(_entries(option, entered))
    return [*(entry for name, entry in _entries(option, getattr(saved, option)) if name not in replaced), *entered]
