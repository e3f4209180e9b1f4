"""Defines a crawl's options: the one validated model behind every way to start or change a crawl."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import (
    ConfigDict,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from crawlyard.crawling.login.cookie_file import for_domains
from crawlyard.crawling.policy.urls import TRACKING_PARAMETERS
from crawlyard.crawling.records import ParseOptions
from crawlyard.runtime import toml_files
from crawlyard.runtime.errors import UsageError

from .fields import CREDENTIALS, OPTIONS, OptionFields

_PARTIAL = "partial"  # the validation context for some options on their own
_HARMLESS_HEADER = re.compile(r"(accept[\w-]*|cache-control|pragma|dnt|from|host|referer|user-agent):", re.I)


def _cause(name: str, problem: ErrorDetails) -> str:
    """Says what is wrong with an option's value, as a clause."""
    if problem["type"] in ("int_parsing", "int_from_float", "float_parsing"):
        if example := OPTIONS[name].example:
            return f"it must be written like {example}"
        is_whole = problem["type"].startswith("int")
        return (
            "it must be a whole number with no separators, such as 1000"
            if is_whole
            else "it must be a number, such as 0.5"
        )
    return (
        problem["msg"]
        .removeprefix("Value error, ")
        .replace("Input should be", "it must be")
        .partition(", unable to")[0]
    )


class CrawlOptions(OptionFields):
    """The validated options of a crawl. Each field is a flag of `crawlyard crawl`: `max_pages` is `--max-pages`."""

    @model_validator(mode="after")
    def _validate_as_a_whole(self, info: ValidationInfo) -> Self:
        if info.context != _PARTIAL:
            self._require_companions()
        return self

    def _require_companions(self) -> None:
        if self.hash_routes and not self.render:
            raise UsageError("--hash-routes needs a browser: add --render auto.", "render")
        if (self.webhook_audit or self.webhook_if_worse) and not self.webhook:
            raise UsageError(
                "--webhook-audit and --webhook-if-worse need --webhook: give the URL to post to.", "webhook"
            )
        if self.login_field and not self.login:
            raise UsageError("--login-field needs --login: give the URL of the page that has the form.", "login")
        if self.login and not self.login_field:
            raise UsageError("--login needs --login-field NAME=VALUE, for the user and the password.", "login_field")

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> Self:
        """Rebuilds options from their JSON, without validation: they were valid when stored, and must always load."""
        fields: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in values.items()
        }
        return cls.model_construct(**fields)

    def changed(self, changes: dict[str, Any]) -> Self:
        """Returns a copy with these changes. Only the changes, and how they fit with the rest, are validated."""
        valid = self.checked(changes, context=_PARTIAL)
        options = self.model_copy(update={name: getattr(valid, name) for name in changes})
        options._require_companions()
        return options

    @classmethod
    def checked(cls, values: dict[str, Any], context: str | None = None) -> Self:
        """Validate the values, raising a UsageError that names the flag. It quotes no value that may be a secret."""
        try:
            return cls.model_validate(values, context=context)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            cause = _cause(name, problem)
            given = "" if name in CREDENTIALS or problem["type"] == "value_error" else f" {problem['input']!r}"
            raise UsageError(
                f"--{name.replace('_', '-')[:50]}{given[:100]} is not valid: {cause}.", field=name
            ) from None

    @classmethod
    def problems(cls, values: dict[str, Any]) -> dict[str, str]:
        """Say what is wrong with each value that is not valid on its own, without naming its flag."""
        found = {}
        for name, value in values.items():
            field = cls.model_fields[name]
            try:
                TypeAdapter(field.rebuild_annotation(), config=ConfigDict(allow_inf_nan=False)).validate_python(value)
            except ValidationError as error:
                found[name] = _cause(name, error.errors()[0]) + "."
            except UsageError as error:
                found[name] = str(error)
        return found

    @property
    def stripped_parameters(self) -> tuple[str, ...]:
        return self.strip_param if self.keep_params else (*TRACKING_PARAMETERS, *self.strip_param)

    @property
    def parse_options(self) -> ParseOptions:
        return ParseOptions(
            self.stripped_parameters,
            self.extract,
            self.main_text,
            self.render,
            self.hash_routes,
            self.rules,
            self.download,
        )

    @property
    def extraction(self) -> set[str]:
        """Names what the crawl takes from a page beyond the usual fields, in the words of the flags."""
        rules = toml_files.parse((self.rules or "").removeprefix("\ufeff"), "the rules")
        names = {f"--download {kind}" for kind in self.download}
        names |= {f"--extract {rule.partition('=')[0].strip()}" for rule in self.extract}
        names |= {f"--rules with [items.{kind}]" for kind in rules.get("items", ())}
        return names | {flag for flag, is_on in (("--main-text", self.main_text), ("--render", self.render)) if is_on}

    @property
    def login_fields(self) -> dict[str, str]:
        return {name: value for name, _, value in (pair.partition("=") for pair in self.login_field)}

    @property
    def harmless_headers(self) -> list[str]:
        """The --header lines that are known not to be credentials."""
        return list(filter(_HARMLESS_HEADER.match, self.header))

    @property
    def has_secret_header(self) -> bool:
        """Whether a --header might be a key."""
        return len(self.harmless_headers) < len(self.header)

    @property
    def has_credential_flags(self) -> bool:
        """Whether a flag gives credentials. Unlike a password in a URL, those are shared by all the seeds."""
        return self.has_secret_header or bool(self.cookie or self.cookie_file or self.auth or self.login)

    @property
    def secret_names(self) -> list[str]:
        """The names of the options that hold a secret, and so cannot be stored without a key."""
        has_proxy_password = any("@" in proxy for proxy in self.env_proxies.values())
        is_secret = {"header": self.has_secret_header, "env_proxies": has_proxy_password}
        return sorted(name for name in CREDENTIALS if is_secret.get(name, getattr(self, name)))

    def with_cookies_of(self, seed_domains: Iterable[str]) -> Self:
        """Return the options with only these domains' part of the cookie file, which holds a whole browser's logins."""
        if not self.cookie_file:
            return self
        domains = set(seed_domains)
        if not (lines := for_domains(self.cookie_file, domains)):
            names = ", ".join(sorted(domains)[:3])
            raise UsageError(
                f"--cookie-file has no live cookie for {names}: log in, and export it again.", "cookie_file"
            )
        return self.model_copy(update={"cookie_file": lines})
