"""Defines a crawl's options: the one validated model behind every way to start or change a crawl."""

import base64
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from crawlyard.runtime import toml_files
from crawlyard.runtime.errors import UsageError

from .http.addresses import domain_of
from .login.cookie_file import for_domains
from .option_types import (
    BrokerUrl,
    Bytes,
    CertificateFile,
    Cookie,
    CookieFile,
    ExtractionRules,
    FormField,
    Header,
    HostAndAddress,
    Line,
    LoginUrl,
    ProxyUrl,
    Regex,
    RulesFile,
    Seconds,
    Selector,
    UserAndPassword,
    WebhookUrl,
)
from .policy.urls import TRACKING_PARAMETERS, host_of, target_of
from .records import ParseOptions

DEFAULT_USER_AGENT = "crawlyard/0.1"
# These decide whom a site takes the crawler for.
IDENTITY = ("header", "cookie", "cookie_file", "auth", "url_passwords", "login", "login_field", "proxy", "env_proxies")
CREDENTIALS = frozenset({*IDENTITY, "webhook", "on_pages_broker"})  # stored apart, and never shown
_LARGEST = 2**31 - 1
_PARTIAL = "partial"  # the validation context for some options on their own
_HARMLESS_HEADER = re.compile(r"(accept[\w-]*|cache-control|pragma|dnt|from|host|referer|user-agent):", re.I)


def _cause(message: str) -> str:
    cause = message.removeprefix("Value error, ").replace("Input should be", "it must be")
    return cause.partition(", unable to parse")[0]


def basic_authorization(user_and_password: str) -> str:
    """Builds the value of an Authorization header from USER:PASSWORD."""
    return "Basic " + base64.b64encode(user_and_password.encode()).decode()


def _flag(default: Any, value_name: str, description: str, **bounds: Any) -> Any:
    return Field(default, title=value_name, description=description, **bounds)


class CrawlOptions(BaseModel):
    """Validates a crawl's options. Each field with a description is a flag: `max_pages` is `--max-pages`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    scope: Literal["path", "host", "domain", "any"] = _flag(
        "host", "path|host|domain|any", "Stay below a seed's folder, on its host, in its domain, or go anywhere."
    )
    include: tuple[Regex, ...] = _flag((), "REGEX", "Crawl only URLs that match.")
    exclude: tuple[Regex, ...] = _flag((), "REGEX", "Skip URLs that match.")
    depth: int | None = _flag(None, "N", "Follow at most N links from a seed.", ge=0, le=_LARGEST)
    max_pages: int | None = _flag(None, "N", "Request at most N URLs.", ge=1, le=_LARGEST)
    max_pages_per_domain: int | None = _flag(None, "N", "Request at most N URLs of a domain.", ge=1, le=_LARGEST)
    max_time: Seconds | None = _flag(None, "DURATION", "Stop after running this long: 90, 15m, 2h.", gt=0, le=1e8)
    delay: Seconds = _flag(0.25, "SECONDS", "Least time between two requests to a domain.", ge=0, le=86400)
    connections: int = _flag(4, "N", "Most requests in flight to a domain.", ge=1, le=256)
    timeout: Seconds = _flag(30, "SECONDS", "Time allowed for a whole response.", gt=0, le=3600)
    max_retries: int = _flag(3, "N", "Retries after a temporary fault.", ge=0, le=100)
    backoff: Seconds = _flag(5, "SECONDS", "Wait before the first retry; it doubles each time.", ge=0, le=3600)
    max_bytes: Bytes = _flag(10 * 1024**2, "SIZE", "Largest body, unpacked: 500000, 20MiB.", ge=1, le=200 * 1024**2)
    user_agent: tuple[Line, ...] = _flag((), "TEXT", f"Sent in place of {DEFAULT_USER_AGENT}; several rotate.")
    sitemaps: bool = _flag(False, "", "Also crawl what the sites' sitemaps list.")
    follow_nofollow: bool = _flag(False, "", "Follow links marked rel=nofollow.")
    ignore_robots: bool = _flag(False, "", "Ignore robots.txt and robots directives. For your own site only.")
    strip_param: tuple[Line, ...] = _flag((), "NAME", "Also drop this URL parameter; * is a wildcard.")
    keep_params: bool = _flag(False, "", "Keep the well-known tracking and session parameters.")
    allow_traps: bool = _flag(False, "", "Lift the guard against endless URL patterns.")
    allow_unsafe: bool = _flag(False, "", "Also request URLs that look like actions, such as deleting.")
    allow_private: bool = _flag(False, "", "Allow loopback, private and link-local addresses.")
    check_external: bool = _flag(False, "", "Ask once for each link that leaves the scope, without its body.")
    check_assets: bool = _flag(False, "", "Ask once for each image, script, style and canonical, without its body.")
    max_age: Seconds | None = _flag(
        None, "DURATION", "Reuse pages that an earlier crawl fetched this recently.", gt=0, le=1e9
    )
    no_links: bool = _flag(False, "", "Keep no link graph: no links, rank or link findings.")
    render: Literal["always", "auto"] | None = _flag(
        None, "always|auto", "Run JavaScript: on every page, or on empty shells."
    )
    hash_routes: bool = _flag(False, "", "With --render, take links to #/... and #!... for pages.")
    extract: ExtractionRules = _flag(
        (), "NAME=SELECTOR", "Extract a field by CSS. NAME[]= takes all matches; add ::attr(href) for an attribute."
    )
    rules: RulesFile = _flag(None, "FILE", "Extract typed items by this TOML file.")
    main_text: bool = _flag(False, "", "Keep each page's main content as Markdown.")
    download: tuple[Literal["pdf", "docx", "markdown", "text"], ...] = _flag(
        (), "pdf|docx|markdown|text", "Read the text of these files too."
    )
    keep_bodies: bool = _flag(False, "", "Keep the responses, for `reparse` and WARC.")
    on_pages: Line | None = _flag(None, "TASK", "Send the ids of newly stored pages to this Celery task.")
    on_pages_queue: Line = _flag("celery", "QUEUE", "The queue of that task.")
    on_pages_broker: BrokerUrl | None = _flag(None, "URL", "Its broker. [CRAWLYARD_REDIS_URL]")
    webhook: WebhookUrl | None = _flag(None, "URL", "Post the summary here at the end.")
    webhook_audit: bool = _flag(False, "", "Add the audit's counts, and what is new since the last run, to that post.")
    webhook_if_worse: bool = _flag(False, "", "Post only if the audit has new errors or warnings, or pages were lost.")
    resolve: tuple[HostAndAddress, ...] = _flag((), "HOST:IP", "Connect to this address for this host.")
    header: tuple[Header, ...] = _flag((), "'NAME: VALUE'", "Send this header to the seeds' origins.")
    cookie: tuple[Cookie, ...] = _flag((), "NAME=VALUE", "Send this cookie to the seeds' origins.")
    cookie_file: CookieFile | None = _flag(
        None, "FILE", "Start with the seeds' domains' cookies from a browser's cookies.txt."
    )
    login: LoginUrl | None = _flag(None, "URL", "Log in by the form on this page.")
    login_field: tuple[FormField, ...] = _flag((), "NAME=VALUE", "Fill in this field of the login form.")
    logged_in: Selector | None = _flag(
        None,
        "SELECTOR",
        "A CSS selector that only logged-in pages match. Without it, the crawl watches for login forms.",
    )
    auth: UserAndPassword | None = _flag(None, "USER:PASSWORD", "Basic authentication for the seeds' origins.")
    proxy: ProxyUrl | None = _flag(None, "URL", "Send requests through this HTTP proxy. [http_proxy, https_proxy]")
    ca_bundle: CertificateFile | None = _flag(None, "FILE", "Also trust the certificates in this PEM file.")
    insecure: bool = _flag(False, "", "Do not verify TLS certificates.")

    list_mode: bool = False
    folder: str | None = None  # a built site, which answers in place of `base_url`
    base_url: str | None = None
    streams: bool = False  # a command is writing pages out as they arrive
    url_passwords: dict[str, str] = {}  # the USER:PASSWORD from each seed's URL, by origin
    env_proxies: dict[str, str] = {}  # the proxy variables of the command that started the crawl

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
            cause = _cause(problem["msg"])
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
                found[name] = _cause(error.errors()[0]["msg"]) + "."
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

    @property
    def built_domain(self) -> str | None:
        """The domain that a built folder stands in for. It gets no request."""
        return domain_of(host_of(self.base_url)) if self.base_url else None

    def is_built_host(self, url: str) -> bool:
        """Tell whether the built folder answers for this URL's host, with or without `www.`."""
        return (
            bool(self.base_url)
            and len({each.split("/")[2].removeprefix("www.") for each in (url, self.base_url or "")}) == 1
        )

    def is_kept_offline(self, url: str) -> bool:
        """Tell whether a crawl of a built folder has no file for a URL, and must not request it either."""
        if not self.base_url:
            return False
        if self.is_built_host(url):
            return not (target_of(url).partition("?")[0] + "/").startswith(target_of(self.base_url))
        return not self.check_external or domain_of(host_of(url)) == self.built_domain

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

    def credential_headers(self) -> dict[str, str]:
        """Build the headers for --header, --auth and --cookie. Text is sent as its UTF-8 bytes."""
        headers = {name.title(): value.strip() for name, _, value in (line.partition(":") for line in self.header)}
        if self.auth:
            headers["Authorization"] = basic_authorization(self.auth)
        if cookies := [*filter(None, [headers.get("Cookie")]), *self.cookie]:
            headers["Cookie"] = "; ".join(cookies)
        return {name: value.encode().decode("latin-1") for name, value in headers.items()}


FLAGS = tuple(name for name, field in CrawlOptions.model_fields.items() if field.description)
