"""The form's field for each crawl option. Its kind, default and hint come from the options model."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, get_origin

from crawlyard.crawling.options import CREDENTIALS, CrawlOptions

Kind = Literal["text", "password", "lines", "tick", "ticks", "choice", "file"]

# How the names of a field's companions end.
UPLOAD = "_upload"  # a file, in place of the text
WAS = "_was"  # what the field held when it was shown, so that saving undoes nobody else's change
REMOVE = "_remove"  # a tick that drops a stored secret

GROUPS = {
    "Where to go": {
        "scope": "Scope",
        "include": "Only URLs that match",
        "exclude": "Skip URLs that match",
        "strip_param": "Parameters to drop",
        "sitemaps": "Read sitemaps",
        "follow_nofollow": "Follow nofollow links",
        "keep_params": "Keep tracking parameters",
        "ignore_robots": "Ignore robots.txt",
        "allow_traps": "Allow endless patterns",
    },
    "Limits": {
        "max_pages": "Most pages",
        "depth": "Most links deep",
        "max_pages_per_domain": "Most pages of a domain",
        "max_time": "Longest time",
        "max_bytes": "Largest page",
    },
    "Pace": {
        "delay": "Seconds between requests",
        "connections": "Requests at once",
        "timeout": "Seconds for an answer",
        "max_retries": "Retries",
        "backoff": "Seconds before a retry",
    },
    "Links to check": {
        "check_external": "Check links to other sites",
        "check_assets": "Check images, scripts and styles",
        "no_links": "Keep no links",
    },
    "Content": {
        "render": "Run JavaScript",
        "max_age": "Reuse pages younger than",
        "download": "Files to read",
        "extract": "Fields to extract",
        "rules": "Rules for items",
        "main_text": "Keep main content as Markdown",
        "keep_bodies": "Keep responses",
        "hash_routes": "Follow #/ routes",
    },
    "Login": {
        "login": "Login page",
        "login_field": "Login fields",
        "logged_in": "Sign of being logged in",
        "auth": "Basic authentication",
        "cookie": "Cookies",
        "header": "Headers",
        "cookie_file": "Cookie file",
        "allow_unsafe": "Request links that look like actions",
    },
    "Connection": {
        "user_agent": "User agents",
        "proxy": "Proxy",
        "resolve": "Addresses of hosts",
        "ca_bundle": "Certificates to trust",
        "insecure": "Do not verify certificates",
        "allow_private": "Allow private addresses",
    },
    "Notifications": {
        "webhook": "Webhook",
        "on_pages": "Celery task for new pages",
        "on_pages_queue": "Queue of that task",
        "on_pages_broker": "Broker of that task",
        "webhook_audit": "Post the audit too",
        "webhook_if_worse": "Post only if worse",
    },
}
LABELS = {name: label for group in GROUPS.values() for name, label in group.items()}
# These fields say how to read a list of URLs. They are not options of the crawl.
LIST_FIELDS = {"url_column": "URL column", "target_column": "Target column", "base_url": "Base URL"}

_CHOICES = {
    "scope": {"host": "This host", "path": "Below this folder", "domain": "Subdomains too", "any": "Anywhere"},
    "render": {"": "Never", "auto": "On empty pages", "always": "Always"},
    "download": {"pdf": "PDF", "docx": "Word", "markdown": "Markdown", "text": "Text"},
}
_KINDS: dict[str, Kind] = {
    "scope": "choice",
    "render": "choice",
    "download": "ticks",
    "auth": "password",
    "rules": "file",
    "cookie_file": "file",
    "ca_bundle": "file",
}
# In place of descriptions that only fit a flag.
_HINTS = {
    "include": "Regular expressions, such as /blog/",
    "exclude": r"Regular expressions, such as \.pdf$",
    "max_pages": "Further URLs are skipped.",
    "max_pages_per_domain": "",
    "depth": "Clicks from the first page.",
    "strip_param": "Names of URL parameters. * is a wildcard.",
    "follow_nofollow": "",
    "allow_traps": "Such as calendars, which are cut off otherwise.",
    "allow_unsafe": "Such as “add to cart”, “delete” or “log out”. They may change the site.",
    "main_text": "",
    "on_pages_broker": "By default, the Redis of the crawler.",
    "max_age": "Such as 12h or 7d.",
    "backoff": "It doubles with each retry.",
    "download": "",
    "keep_bodies": "Needed for a WARC file.",
    "extract": "Such as price=.price, or links[]=a::attr(href) for all matches.",
    "rules": "TOML, with a table [items.NAME] for each kind of item.",
    "login": "The address of the page with the form. Use a read-only account.",
    "login_field": "NAME=VALUE for the user and the password, by the names in the site's form.",
    "logged_in": "Optional. A CSS selector that matches only after a login, such as a.logout",
    "auth": "USER:PASSWORD",
    "cookie": "NAME=VALUE",
    "header": "Name: value",
    "proxy": "The URL of an HTTP proxy. By default, the server's http_proxy and https_proxy.",
    "resolve": "HOST:IP",
}


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Kind
    hint: str
    default: Any
    choices: dict[str, str]

    @property
    def is_hidden_once_saved(self) -> bool:
        """Whether a crawl's status leaves the value out. An empty field then means "as it was"."""
        return self.name in CREDENTIALS or self.name == "ca_bundle"

    def text_of(self, value: Any) -> str:
        """Writes an option's value as the field holds it."""
        if isinstance(value, bool):
            return "on" if value else ""
        if isinstance(value, list | tuple):
            return "\n".join(value)
        if isinstance(value, float):
            return str(value).removesuffix(".0")
        return "" if value is None else str(value)


def _field(name: str) -> Field:
    option = CrawlOptions.model_fields[name]
    usual: Kind = "tick" if option.annotation is bool else "lines" if get_origin(option.annotation) is tuple else "text"
    hint = _HINTS.get(name, option.description or "")
    return Field(name, LABELS[name], _KINDS.get(name, usual), hint, option.default, _CHOICES.get(name, {}))


FIELDS = {name: _field(name) for name in LABELS}


def groups_of(names: Collection[str]) -> dict[str, list[Field]]:
    """Sorts the fields of these options into their groups."""
    groups = {title: [FIELDS[name] for name in group if name in names] for title, group in GROUPS.items()}
    return {title: fields for title, fields in groups.items() if fields}


def filled_in(options: dict[str, Any]) -> dict[str, str]:
    """Returns what the fields hold for a crawl that has these options, and a hidden copy of each."""
    texts = {
        name: field.text_of(options.get(name, field.default))
        for name, field in FIELDS.items()
        if not field.is_hidden_once_saved
    }
    return texts | {name + WAS: text for name, text in texts.items()}
