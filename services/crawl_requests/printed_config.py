"""Writes a crawl's config as a file. Each secret is replaced by a variable, so the file cannot run without it."""

import tomllib
from itertools import chain, count
from typing import Any

import tomlkit

from crawlyard.crawling.items.rules import items_as_toml
from crawlyard.crawling.options.fields import OPTIONS
from crawlyard.crawling.policy.urls import origin_of
from crawlyard.reports.db_errors import translate_db_errors
from crawlyard.reports.masking import Masker
from crawlyard.runtime.config_file import escaped
from crawlyard.runtime.wording import plural

from .placeholders import secret_in, url_key
from .request import FOLDER_DEFAULTS, LIST_MODE, CrawlRequest
from .storage import request_of
from .trust import LOCAL, Trust

_MAX_URLS_ON_A_LINE = 2


@translate_db_errors()
def printed_config(crawl_id: int, trust: Trust = LOCAL) -> str:
    """Returns a config file that starts the same crawl. It leaves out the options that have their default value."""
    request = request_of(crawl_id)
    if not trust.allows_private:  # The caller could not upload the file again. Private start URLs imply the option.
        request = request.changed({"allow_private": False})
    return _Writer(request, Masker(crawl_id)).text()


class _Writer:
    def __init__(self, request: CrawlRequest, masker: Masker) -> None:
        self._request, self._options, self._masker = request, request.options, masker
        self._variables: dict[str, str] = {}  # a description of what each variable must hold
        self._secrets: dict[str, str] = {}  # by variable, so that two different secrets never share one
        self._notes: list[str] = []

    def text(self) -> str:
        options = self._options
        urls, crawl = self._start_urls()
        defaults = {name: option.default for name, option in OPTIONS.items()}
        defaults |= FOLDER_DEFAULTS if options.folder else LIST_MODE if options.list_mode else {}
        changed = {name: value for name in OPTIONS if (value := getattr(options, name)) != defaults[name]}
        changed.pop("rules", None)
        hosts = {
            host: self._table(options.host_credentials.get(host, {}) | options.host_limits.get(host, {}), host)
            for host in options.host_credentials | options.host_limits
        }
        content = {
            "name": escaped(self._request.crawl_name),
            "urls": tomlkit.item(urls).multiline(len(urls) > _MAX_URLS_ON_A_LINE),
            "crawl": crawl | self._table(changed),
            "hosts": hosts,
        }
        parts = [
            self._comments(),
            tomlkit.dumps({key: value for key, value in content.items() if value}),
            items_as_toml(tomllib.loads(options.rules.removeprefix("\ufeff"))["items"]) if options.rules else "",
            tomlkit.dumps(options.audit),
        ]
        return "\n".join(filter(None, parts))

    def _start_urls(self) -> tuple[list[str], dict[str, Any]]:
        """Returns `urls`, and the keys of [crawl] that say where the other start URLs come from."""
        request, options = self._request, self._options
        if options.folder and options.base_url:
            return [escaped(options.folder)], {"base_url": escaped(options.base_url)}
        if request.list_rows or request.listed:
            self._notes.append("If the file of URLs needed base_url, url_column or target_column, add them to [crawl].")
        if request.list_rows:
            return [], {
                "list": self._variable("CRAWL_LIST", f"the path of the list of {plural(len(request.list_rows), 'URL')}")
            }
        typed = request.typed
        # These URLs were added later, and got no credentials. As first start URLs, they would get them.
        if options.has_credential_flags and (
            added := [url for url in typed if origin_of(url) in request.other_origins]
        ):
            typed = [url for url in typed if url not in added]
            self._notes += [
                f"Left out, because it must not receive the credentials: {self._masker.mask(url)}" for url in added
            ]
        urls = [self._url(url, number) for number, url in enumerate(typed, 1)]
        about = f"the path of the file of {plural(len(request.listed), 'start URL')}"
        return urls, {"seeds": self._variable("CRAWL_SEEDS", about)} if request.listed else {}

    def _url(self, url: str, number: int) -> str:
        variable = self._options.variable_names.get(url_key(url))
        masked = self._masker.mask(url) if variable is None else f"{origin_of(url)}/***"
        if origin_of(url) in self._options.url_passwords:
            masked = masked.replace("://", "://***@", 1)
        if masked == url:
            return escaped(url)
        return self._variable(variable or f"CRAWL_URL_{number}", f"the start URL {masked}", url)

    def _table(self, options: dict[str, Any], host: str = "") -> dict[str, Any]:
        return {name: self._value(name, value, host) for name, value in options.items()}

    def _value(self, name: str, value: Any, host: str) -> Any:
        if isinstance(value, list | tuple):
            return [self._value(name, each, host) for each in value]
        if secret := secret_in(name, value, host):
            about = "the path of the cookie file" if name == "cookie_file" else f"{name} {secret.start}".strip(":= ")
            variable = self._options.variable_names.get(secret.variable, secret.variable)
            return escaped(secret.start) + self._variable(
                variable, f"{about}, for {host}" if host else about, secret.rest
            )
        if isinstance(value, float) and value.is_integer():
            return int(value)
        if isinstance(value, str):
            return tomlkit.string(escaped(value), multiline="\n" in value)
        return "none" if value is None else value

    def _variable(self, wanted_name: str, about: str, secret: str = "") -> str:
        names = chain([wanted_name], (f"{wanted_name}_{number}" for number in count(2)))
        name = next(each for each in names if self._secrets.get(each, secret) == secret)
        self._variables[name], self._secrets[name] = about, secret
        return f"${{{name}}}"

    def _comments(self) -> str:
        lines = ["To use this file, set these environment variables:"] if self._variables else []
        lines += [f"  {name}: {about}" for name, about in self._variables.items()]
        return "".join(f"# {line}\n" for line in [*lines, *self._notes])
