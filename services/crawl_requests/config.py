"""Reads a config file into the name, start URLs and options of a crawl."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from crawlyard.crawling.items.rules import items_as_text
from crawlyard.crawling.options.fields import FLAGS, OPTIONS, options_where
from crawlyard.crawling.options.hosts import HOST_CREDENTIALS, HOST_LIMITS, host_key
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.parser_reference import absolute_reference
from crawlyard.crawling.policy.typed_urls import parse_base_url, parse_seed
from crawlyard.reports.audit.config import audit_sections
from crawlyard.runtime.config_file import AUDIT_SECTIONS, ConfigFile, check_keys, errors_at, has_variable, texts_in
from crawlyard.runtime.errors import UsageError

from .placeholders import secret_in, url_key
from .request import check_name
from .trust import LOCAL, Trust

# The flags of `crawl` that are not options of the crawl, with the types of their values.
URL_FLAGS: dict[str, Any] = {
    "seeds": str,
    "list": str,
    "base_url": str,
    "url_column": str | int,
    "target_column": str | int,
}
COMMAND_FLAGS: dict[str, Any] = {
    "output": str,
    "stream": str,
    "output_dir": str,
    "detach": bool,
    "json": bool,
    "workers": int,
}
_PATH_FLAGS = ("seeds", "list", "output", "stream", "output_dir")
_HOW_TO_WRITE = {
    str: "text in quotes",
    str | int: "a heading in quotes, or a number",
    bool: "true or false, without quotes",
    int: "a whole number",
}
_ONE_VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True)
class Config:
    """The validated content of a config file."""

    file_name: str = ""
    name: str | None = None
    urls: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    url_flags: dict[str, Any] = field(default_factory=dict)
    command_flags: dict[str, Any] = field(default_factory=dict)  # Only the `crawl` and `recrawl` commands use these.
    inputs: dict[str, str] = field(default_factory=dict)  # the files that it names, by place

    @property
    def names_urls(self) -> bool:
        return bool(self.urls or self.url_flags.keys() & {"seeds", "list"})

    def at(self, place: str) -> AbstractContextManager[None]:
        """Makes the errors from the block name this file and place."""
        return errors_at(self.file_name, place)

    def with_flags(self, given: dict[str, Any]) -> CrawlOptions:
        """Validates the file's options together with those that override them."""
        try:
            return CrawlOptions.checked(self.options | given)
        except UsageError as error:
            if not self.options or error.field in given:
                raise
            with self.at("crawl"):
                raise


NO_CONFIG = Config()


def read_config_file(path: str | os.PathLike[str] | None) -> Config | None:
    """Reads a local config file. Returns None if there is no path."""
    return None if path is None else _Reader(ConfigFile.read(path), LOCAL).read()


def read_uploaded_config(text: str | None, trust: Trust) -> Config | None:
    """Reads a config that was sent over HTTP. It cannot use variables or name files."""
    return None if text is None else _Reader(ConfigFile.parse(text, "the config"), trust).read()


class _Reader:
    def __init__(self, file: ConfigFile, trust: Trust) -> None:
        self._file, self._trust = file, trust
        self._inputs: dict[str, str] = {}
        self._variable_names: dict[str, str] = {}

    def read(self) -> Config:
        file, options, flags = self._file, dict[str, Any](), dict[str, Any]()
        self._check_backslashes()
        for name, place, value in self._entries("crawl", file.table("crawl"), [*FLAGS, *URL_FLAGS, *COMMAND_FLAGS]):
            with file.at(place):
                if name in OPTIONS:
                    options[name] = self._option(name, value)
                else:
                    flags[name] = self._flag(name, value)
        if "items" in file.content:
            with file.at("crawl.rules"):
                if options.get("rules"):
                    raise ValueError("the file also has [items]. Keep the rules in one place")
            options["rules"] = items_as_text(file)
        if "hosts" in file.content:
            options |= self._hosts()
        if file.content.keys() & AUDIT_SECTIONS:
            options["audit"] = audit_sections(file)
        url_flags, command_flags = (
            {name: flags[name] for name in flags if name in kind} for kind in (URL_FLAGS, COMMAND_FLAGS)
        )
        urls = self._urls(is_folder="base_url" in flags and not flags.keys() & {"seeds", "list"})
        if self._variable_names:
            options["variable_names"] = self._variable_names
        return Config(file.name, self._name(), urls, options, url_flags, command_flags, self._inputs)

    def _check_backslashes(self) -> None:
        """Refuses \\b in double quotes. TOML reads it as a backspace, so the pattern would silently match nothing."""
        for place, text in texts_in(self._file.content):
            if "\b" in text:
                with self._file.at(place):
                    raise ValueError("\\b in double quotes is a backspace. Put regular expressions in 'single quotes'")

    def _entries(self, section: str, table: Any, known: Collection[str]) -> Iterator[tuple[str, str, Any]]:
        """Yields each key of a table as an option's name, with its place and value. `max-pages` is `max_pages`."""
        names = {key: key.replace("-", "_") for key in table}
        with self._file.at(section):
            if misplaced := {"name", "url", "urls"}.intersection(names):
                raise ValueError(
                    f"`{misplaced.pop()}` does not belong here. Put `name` and `urls` above the first [table]"
                )
            hint = (
                "Run `crawlyard crawl --help` to list the options."
                if section == "crawl" and self._trust.is_local
                else ""
            )
            check_keys(dict.fromkeys(names.values()), known, hint)
            if repeated := next((key for key, name in names.items() if key != name and name in table), None):
                raise ValueError(f"{repeated} and {names[repeated]} are the same option. Remove one of them")
        return ((name, f"{section}.{key}", table[key]) for key, name in names.items())

    def _name(self) -> str | None:
        with self._file.at("name"):
            if (name := self._file.expanded(self._file.content.get("name"))) is None:
                return None
            if not isinstance(name, str):
                raise ValueError("it must be text in quotes")
            check_name(name.strip())
            return name

    def _urls(self, *, is_folder: bool) -> list[str]:
        with self._file.at("urls"):
            written = _as_list(self._file.content.get("urls", []))
            urls: list[str] = self._file.expanded(written)
            if is_folder:
                return [self._file.path(url) for url in urls]
            for text, url in zip(written, map(parse_seed, urls), strict=True):
                if has_variable(text):
                    self._variable_names[url_key(url)] = found[1] if (found := _ONE_VARIABLE.fullmatch(text)) else ""
            return urls

    def _flag(self, name: str, given: Any) -> Any:
        if not self._trust.is_local:
            raise ValueError("it applies only to the `crawl` command, not to an uploaded file. Remove it")
        value, kind = self._file.expanded(given), (URL_FLAGS | COMMAND_FLAGS)[name]
        if not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
            raise ValueError(f"it must be {_HOW_TO_WRITE[kind]}")
        if name == "base_url":
            parse_base_url(value)
        if name == "workers" and not 1 <= value <= 32:
            raise ValueError("it must be from 1 to 32")
        if name in _PATH_FLAGS and value != "-":
            value = self._file.path(value)
        if name in ("seeds", "list"):
            self._inputs[f"crawl.{name}"] = value
        return value

    def _option(self, name: str, given: Any, host: str = "") -> Any:
        option, value = OPTIONS[name], self._file.expanded(given)
        if value == "none" and option.default in (None, ()):
            return option.default
        if option.default == ():
            value = _as_list(value, example=option.metavar.strip("'") if name in HOST_CREDENTIALS else "")
        elif isinstance(value, list | dict):
            raise ValueError("it must be a single value, not a list or a table")
        elif isinstance(value, bool) and not isinstance(option.default, bool):
            choices = f". Use {' or '.join(option.choices)}" if option.choices else ""
            raise ValueError(f"this option is not a switch, so it cannot be true or false{choices}")
        if name in options_where(lambda each: each.metavar == "FILE") and isinstance(value, str) and "\n" not in value:
            value = self._inputs[f"crawl.{name}"] = self._file.path(value)
        self._trust.check_options({name: value})
        if name == "parser" and isinstance(value, str):
            value = absolute_reference(value, self._file.path(""))
        self._note_variables(name, given, host)
        return CrawlOptions.validated(name, value)

    def _note_variables(self, name: str, given: Any, host: str) -> None:
        """Remembers which variable each secret came from, so that a printed config can use the same one."""
        for value in given if isinstance(given, list) else [given]:
            if (secret := secret_in(name, value, host)) and (found := _ONE_VARIABLE.fullmatch(secret.rest)):
                self._variable_names[secret.variable] = found[1]

    def _hosts(self) -> dict[str, Any]:
        hosts: dict[str, dict[str, Any]] = {}
        for key, table in self._file.table("hosts").items():
            with self._file.at(section := f'hosts."{key}"'):
                if not isinstance(table, dict) or any(
                    isinstance(each, dict) for name, each in table.items() if name not in OPTIONS
                ):
                    raise ValueError(
                        'each host needs its own table, with its name in quotes: [hosts."api.example.com"]'
                    )
                if (host := host_key(self._file.expanded(key))) in hosts:
                    raise ValueError(f"there is another table for {host}. Merge the two")
            hosts[host] = {}
            for name, place, value in self._entries(section, table, (*HOST_CREDENTIALS, *HOST_LIMITS)):
                with self._file.at(place):
                    value = self._option(name, value, host)
                hosts[host][name] = list(value) if isinstance(value, tuple) else value  # as it is when stored
        return {"host_limits": _only(HOST_LIMITS, hosts), "host_credentials": _only(HOST_CREDENTIALS, hosts)}


def _only(names: Collection[str], hosts: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    tables = {host: {name: table[name] for name in names if name in table} for host, table in hosts.items()}
    return {host: table for host, table in tables.items() if table}


def _as_list(value: Any, example: str = "") -> list[str]:
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in values):
        examples = f'"{example}"' if example else '"a", "b"'
        raise ValueError(f"it must be text in quotes, or a list of texts, such as [{examples}]")
    return values
