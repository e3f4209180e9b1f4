"""Defines the validated model of a crawl's options, which every way of starting or changing a crawl uses."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from pydantic import ConfigDict, TypeAdapter, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails

from crawlyard.crawling.login.cookie_file import for_domains
from crawlyard.crawling.parsing.extraction import parse_rule, parse_search
from crawlyard.crawling.parsing.parser_reference import current_hash
from crawlyard.crawling.policy.urls import TRACKING_PARAMETERS
from crawlyard.crawling.records import ContentOptions, ParseOptions
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.config_file import ConfigFile
from crawlyard.runtime.errors import UsageError

from .fields import CREDENTIALS, OPTIONS, OptionFields
from .hosts import options_for

_PARTIAL = "partial"  # the validation context that skips the checks involving several options
_HARMLESS_HEADER = re.compile(r"(accept[\w-]*|cache-control|pragma|dnt|from|host|referer|user-agent):", re.I)


def _cause(name: str, problem: ErrorDetails) -> str:
    """Returns a clause that says what is wrong with an option's value."""
    if problem["type"] in ("int_parsing", "int_from_float", "float_parsing"):
        if example := OPTIONS[name].example:
            return f"it must be a value such as {example}"
        if problem["type"].startswith("int"):
            return "it must be a whole number with no separators, such as 1000"
        return "it must be a number, such as 0.5"
    return plain_cause(problem["msg"])


def plain_cause(message: str) -> str:
    """Rewords one of pydantic's error messages as a clause, such as "it must be a valid integer"."""
    return message.removeprefix("Value error, ").partition(", unable to")[0].replace("Input should be", "it must be")


class CrawlOptions(OptionFields):
    """The validated options of a crawl. Each field is a flag of `crawlyard crawl`: `max_pages` is `--max-pages`."""

    @model_validator(mode="after")
    def _validate_as_a_whole(self, info: ValidationInfo) -> Self:
        if info.context != _PARTIAL:
            self._require_companions()
        return self

    def _require_companions(self) -> None:
        for error in self._conflicts():
            raise error

    def _conflicts(self) -> Iterator[UsageError]:
        """Yields an error for each option that lacks another one that it needs, or that clashes with one."""
        for name in ("hash_routes", "wait_for", "click"):
            if getattr(self, name) and not self.render:
                yield UsageError(f"--{name.replace('_', '-')} needs a browser, so it also needs --render.", "render")
        for name in ContentOptions.__struct_fields__:
            if getattr(self, name) and not self.main_text:
                flag = name.replace("_", "-")
                off = Advice("turn_off", {"flag": f"--no-{flag}" if getattr(self, name) is True else f"--{flag} none"})
                yield UsageError(f"--{flag} needs --main-text. Add that option.", "main_text", advice=off)
        if (self.webhook_audit or self.webhook_if_worse) and not self.webhook:
            yield UsageError("--webhook-audit and --webhook-if-worse need a URL to post to. Add --webhook.", "webhook")
        if self.parser_links_only and not self.parser:
            yield UsageError("--parser-links-only needs a function that yields the links. Add --parser.", "parser")
        if self.login_field and not self.login:
            yield UsageError("--login-field needs the URL of the login page. Add --login.", "login")
        if self.login and not self.login_field:
            message = "--login needs a user name and a password. Add --login-field NAME=VALUE for each of them."
            yield UsageError(message, "login_field")
        extracted = {parse_rule(rule).name for rule in self.extract}
        if shared := extracted & {parse_search(rule).name for rule in self.contains}:
            message = f"--extract and --contains both have a field named {min(shared)}. Rename one of them."
            yield UsageError(message, "contains")

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> Self:
        """Rebuilds options from stored JSON. They are not validated again, because stored options must always load."""
        fields: dict[str, Any] = {
            name: tuple(each) if isinstance(each, list) else each for name, each in values.items()
        }
        return cls.model_construct(**fields)

    def changed(self, changes: dict[str, Any]) -> Self:
        """Returns a copy with these changes. Only the changes, and how they fit with the rest, are validated."""
        options = self._updated(changes)
        options._require_companions()
        return options

    def conflicts_after(self, changes: dict[str, Any]) -> list[UsageError]:
        """Returns every way in which the options would not fit together after these changes, which must be valid."""
        return list(self._updated(changes)._conflicts())

    def _updated(self, changes: dict[str, Any]) -> Self:
        valid = self.checked(changes, context=_PARTIAL)
        return self.model_copy(update={name: getattr(valid, name) for name in changes})

    @classmethod
    def checked(cls, values: dict[str, Any], context: str | None = None) -> Self:
        """Validates the values. Raises a UsageError that names the flag, and never quotes a secret."""
        try:
            return cls.model_validate(values, context=context)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            flag = f"--{name.replace('_', '-')[:50]}"
            given = "" if name in CREDENTIALS or problem["type"] == "value_error" else f" {problem['input']!r}"
            raise UsageError(f"{flag}{given[:100]} is not valid: {_cause(name, problem)}.", field=name) from None

    @classmethod
    def validated(cls, name: str, value: Any) -> Any:
        """Validates one option by itself. Raises ValueError with a clause that says what is wrong, or UsageError."""
        adapter = TypeAdapter(cls.model_fields[name].rebuild_annotation(), config=ConfigDict(allow_inf_nan=False))
        try:
            return adapter.validate_python(value)
        except ValidationError as error:
            raise ValueError(_cause(name, error.errors()[0])) from None

    @classmethod
    def problems(cls, values: dict[str, Any]) -> dict[str, str]:
        """Validates each value separately, and returns the error messages by option name."""
        found = {}
        for name, value in values.items():
            try:
                cls.validated(name, value)
            except ValueError as error:
                found[name] = f"{error}."
            except UsageError as error:
                found[name] = str(error)
        return found

    def limits_for(self, url: str) -> tuple[float, int]:
        """Returns the delay and the connection limit for a URL's host."""
        own = options_for(url, self.host_limits)
        return own.get("delay", self.delay), own.get("connections", self.connections)

    @property
    def of_each_host(self) -> dict[str, "CrawlOptions"]:
        """The headers, credentials and proxy of each [hosts] table."""
        return {host: CrawlOptions.from_stored(values) for host, values in self.host_credentials.items()}

    @property
    def has_host_credentials(self) -> bool:
        return any(each.has_credential_flags for each in self.of_each_host.values())

    @property
    def max_page_bytes(self) -> int:
        return self.max_bytes or 10 * 1024**2

    @property
    def max_file_bytes(self) -> int:
        """The size limit of a file that --download asks for."""
        return self.max_bytes or 64 * 1024**2

    @property
    def stripped_parameters(self) -> tuple[str, ...]:
        return self.strip_param if self.keep_params else (*TRACKING_PARAMETERS, *self.strip_param)

    @property
    def parse_options(self) -> ParseOptions:
        return ParseOptions(
            self.stripped_parameters, self.extract, self.main_text, self.render, self.hash_routes, self.rules, self.download,
            self.parser, self.parser_hash, drops_responses=bool(self.parser) and not self.keep_bodies, click=self.click,
            contains=self.contains, staging=self.staging,
            content=ContentOptions(self.content_selector, self.drop_selector, self.keep_images, self.drop_link_targets),
        )  # fmt: skip

    def with_parser_hash(self) -> Self:
        """Returns the options with the hash of the parser's code as it is now."""
        return self.model_copy(update={"parser_hash": current_hash(self.parser) if self.parser else None})

    @property
    def extraction(self) -> set[str]:
        """The flags that make the crawl extract more than the standard fields."""
        kinds = ConfigFile.parse(self.rules or "", "the rules").table("items")
        names = {f"--download {kind}" for kind in self.download}
        names |= {f"--extract {rule.partition('=')[0].strip()}" for rule in self.extract}
        names |= {f"--contains {rule.partition('=')[0].strip()}" for rule in self.contains}
        names |= {f"--rules with [items.{kind}]" for kind in kinds}
        flags = {"--main-text": self.main_text, "--render": self.render, "--parser": self.parser}
        return names | {flag for flag, is_on in flags.items() if is_on}

    @property
    def login_fields(self) -> dict[str, str]:
        return {name: value for name, _, value in (pair.partition("=") for pair in self.login_field)}

    @property
    def harmless_headers(self) -> list[str]:
        """The --header lines that are known not to be credentials."""
        return list(filter(_HARMLESS_HEADER.match, self.header))

    @property
    def has_secret_header(self) -> bool:
        """Whether any --header might contain a credential."""
        return len(self.harmless_headers) < len(self.header)

    @property
    def has_credential_flags(self) -> bool:
        """Whether any flag provides credentials. Unlike a password in a URL, these apply to all start URLs."""
        return self.has_secret_header or bool(self.cookie or self.cookie_file or self.auth or self.login)

    @property
    def secret_names(self) -> list[str]:
        """The names of the options that hold a secret, and so cannot be stored without a key."""
        has_proxy_password = any("@" in proxy for proxy in self.env_proxies.values())
        has_host_secret = any(each.secret_names for each in self.of_each_host.values())
        is_secret = {
            "header": self.has_secret_header,
            "env_proxies": has_proxy_password,
            "host_credentials": has_host_secret,
        }
        return sorted(name for name in CREDENTIALS if is_secret.get(name, getattr(self, name)))

    def with_cookies_of(self, seed_domains: Iterable[str]) -> Self:
        """Returns the options with only these domains' cookies, because the file may hold all of a browser's logins."""
        if not self.cookie_file:
            return self
        domains = set(seed_domains)
        if not (lines := for_domains(self.cookie_file, domains)):
            names = ", ".join(sorted(domains)[:3])
            message = f"--cookie-file has no unexpired cookies for {names}. Log in, and export the cookies again."
            raise UsageError(message, "cookie_file")
        return self.model_copy(update={"cookie_file": lines})
