"""Works out how a config file changes a crawl that has already started, for `set --config`."""

from collections.abc import Collection, Iterator
from typing import Any

from crawlyard.crawling.options.fields import SETTABLE
from crawlyard.crawling.options.hosts import HostTables
from crawlyard.crawling.policy.typed_urls import parse_seed
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import UsageError

from .config import Config
from .config_fit import check_credentials_fit
from .request import CrawlRequest

_HOST_TABLES = ("host_limits", "host_credentials")
_HOW_TO_EMPTY = {
    "thresholds": "an empty [thresholds]",
    "severities": "an empty [severities]",
    "segments": "an empty [segments]",
    "report": "an empty [report]",
    "accept": "`accept = []` as the first line",
}


def changes_from(config: Config, crawl: CrawlRequest, overridden: Collection[str]) -> dict[str, Any]:
    """Returns the options that the file changes. The crawl keeps each key and audit section that it leaves out."""
    check_credentials_fit(config, [url for urls in crawl.seeds() for url in urls], overridden)
    current, wanted = crawl.options, dict(config.options)
    for name in _HOST_TABLES:
        wanted[name] = _merged_hosts(getattr(current, name), wanted.get(name, {}))
    wanted["variable_names"] = current.variable_names | wanted.get("variable_names", {})
    sections = current.audit | wanted.get("audit", {})
    wanted["audit"] = {name: section for name, section in sections.items() if section}
    changes = {name: value for name, value in wanted.items() if value != getattr(current, name)}
    if "login_field" in changes and "login" in wanted:  # With the login page, the fields replace all the stored ones.
        changes["login"] = wanted["login"]
    if fixed := sorted(changes.keys() - {*SETTABLE, *_HOST_TABLES, "variable_names", "audit"}):
        place = "items" if fixed[0] == "rules" and "crawl.rules" not in config.inputs else f"crawl.{fixed[0]}"
        with config.at(place):
            raise UsageError("this cannot be changed during a crawl", advice=Advice("recrawl_config"))
    return changes


def _merged_hosts(old: HostTables, new: HostTables) -> dict[str, dict[str, Any]]:
    return {host: {**old.get(host, {}), **new.get(host, {})} for host in {**old, **new}}


def _header_names(headers: Collection[str]) -> set[str]:
    return {header.partition(":")[0].strip().title() for header in headers}


def notes_on(config: Config, crawl: CrawlRequest) -> Iterator[str | Advice]:
    """Explains where the crawl still differs from the file, although the user may expect it not to."""
    if config.name and config.name.strip() != crawl.crawl_name:
        yield f"The crawl keeps its name, {crawl.crawl_name}, although {config.file_name} has another."
    if "base_url" not in config.url_flags and set(map(parse_seed, config.urls)).difference(*crawl.seeds()):
        yield Advice("add_urls", {"file": config.file_name})
    for host, table in config.options.get("host_credentials", {}).items():
        old_headers = crawl.options.host_credentials.get(host, {}).get("header", ())
        if "header" in table and (dropped := _header_names(old_headers) - _header_names(table["header"])):
            yield f"The crawl no longer sends {', '.join(sorted(dropped))} to {host}, because `header` replaces the whole list."
    for name in crawl.options.audit:
        if name not in config.options.get("audit", {}):
            yield (
                f"The crawl keeps its `{name}` settings, which {config.file_name} leaves out. "
                f"To remove them, write {_HOW_TO_EMPTY[name]}."
            )
