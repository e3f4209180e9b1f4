"""Decides which credentials each origin receives."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from crawlyard.crawling.http.addresses import as_address, domain_of, domain_of_url
from crawlyard.crawling.options.hosts import host_and_port, options_for
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.scope import Scope
from crawlyard.crawling.policy.unsafe import has_anti_forgery_token
from crawlyard.crawling.policy.urls import host_of, origin_of
from crawlyard.runtime.errors import UsageError

from .headers import basic_authorization, credential_headers, overridden

# Matches NAME=VALUE. `key` and `code` are also ordinary names, so their values must not be short or plain words.
_TOKEN_PARAMETER = re.compile(
    r"(?![^=]*(?:page|next|continuation))[\w-]*(?:token|secret|auth|otp|jwt|ticket|api_?key)=|(?:key|code)=(?=.*\d).{6}",
    re.I,
)
# Ten letters and digits in a row with at least two separate numbers among them, or a UUID.
_RANDOM_TEXT = re.compile(
    r"(?=[a-z0-9]{10})[a-z0-9]{0,200}?\d[a-z]+\d|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I
)


def is_sign_in_link(url: str, options: CrawlOptions, *, is_typed: bool) -> bool:
    """Checks whether a start URL contains a token that may log the crawl in, as a magic link does.

    Only the URL is used, because the crawl must know which URLs are unsafe before the first response arrives. A
    parameter named like a token counts. Random-looking text counts only in a URL that the user typed, because lists
    often contain random ids. If the crawl has other credentials, only a token parameter in a typed URL counts.
    """
    has_other_credentials = options.has_credential_flags or options.has_host_credentials or bool(options.url_passwords)
    if options.list_mode or (not is_typed and (has_other_credentials or "?" not in url)):
        return False
    parts = urlsplit(url)
    parameters = parse_qsl(parts.query)
    has_token = any(_TOKEN_PARAMETER.match(f"{name}={value}") for name, value in parameters)
    if is_typed and not (has_token or has_other_credentials):
        has_token = any(map(_RANDOM_TEXT.search, [parts.path, *(value for _, value in parameters)]))
    return has_token and not has_anti_forgery_token(url)


def is_same_site_redirect(source: str, target: str) -> bool:
    """Checks whether a redirect changes the origin only by adding or removing `www.`, or by going from http to https."""
    old, new = urlsplit(source), urlsplit(target)
    if host_of(source).removeprefix("www.") != host_of(target).removeprefix("www."):
        return False
    return (old.scheme, new.scheme) == ("http", "https") or (old.scheme, old.port) == (new.scheme, new.port)


@dataclass(frozen=True)
class OriginCredentials:
    """A crawl's credentials, and the origins that they belong to."""

    options: CrawlOptions
    origins: frozenset[str] = frozenset()  # these receive --auth, --cookie and --header, and the form login
    # The origins of the other start URLs. They never receive a credential from a flag, even one that is set later.
    other_origins: frozenset[str] = frozenset()
    redirects: Mapping[str, str] = field(default_factory=dict)  # each key receives the credentials of its value
    sign_in_links: tuple[str, ...] = ()  # at most one for each domain

    def with_first_seeds(self, typed: Sequence[str], listed: Sequence[str]) -> Self:
        """Returns the credentials of a crawl that starts with these seeds."""
        options, started = self.options, self._with_sign_in_links(typed, listed)
        needs_origins = options.has_credential_flags or options.header or options.logged_in or options.host_credentials
        if not (started.exist or needs_origins):
            return started
        seeds = frozenset(map(origin_of, (*typed, *listed)))
        origins = seeds - self.other_origins
        with_url_credentials = origins & {*options.url_passwords, *map(origin_of, started.sign_in_links)}
        if with_url_credentials and not options.has_credential_flags:
            origins = with_url_credentials
        elif not needs_origins:
            return started  # only added seeds have credentials
        return replace(started, origins=origins, other_origins=seeds - origins)

    def with_added_seeds(self, typed: Sequence[str], listed: Sequence[str], scope: Scope) -> Self:
        """Returns the credentials after these seeds are added. `scope` is the crawl's scope before the addition."""
        seeds = [*typed, *listed]
        if not self.origins:  # an anonymous crawl does not list its origins
            seeds = [url for url in seeds if not scope.has_host_of(url)]
        added = set(map(origin_of, seeds)) - self.origins
        return replace(self._with_sign_in_links(typed, listed), other_origins=self.other_origins | added)

    def _with_sign_in_links(self, typed: Sequence[str], listed: Sequence[str]) -> Self:
        links = [url for url in typed if is_sign_in_link(url, self.options, is_typed=True)]
        links += [url for url in listed if is_sign_in_link(url, self.options, is_typed=False)]
        by_domain = {domain_of_url(link): link for link in (*self.sign_in_links, *reversed(links))}
        return replace(self, sign_in_links=tuple(by_domain.values()))

    def changed_options(self, changes: dict[str, Any]) -> CrawlOptions:
        """Returns the options with these changes.

        Giving only some of the stored login fields, such as the password, keeps the others. Adding --auth replaces any
        password in the original start URLs.
        """
        options, passwords = self.options.changed(changes), self.options.url_passwords
        old_fields, new_fields = self.options.login_fields, options.login_fields
        if "login" not in changes and new_fields and new_fields.keys() < old_fields.keys():
            fields = tuple(f"{name}={value}" for name, value in (old_fields | new_fields).items())
            options = options.model_copy(update={"login_field": fields})
        replaced = passwords.keys() - self.other_origins
        if self.options.auth or not (options.auth and replaced):
            return options
        if len({passwords[origin] for origin in replaced}) > 1:
            raise UsageError(
                "This crawl has several passwords, so it is not clear which one --auth replaces. Add the start URL to the "
                "crawl again with its new password instead, as in https://USER:PASSWORD@HOST/.",
                "auth",
            )
        new_passwords = passwords | dict.fromkeys(replaced, options.auth)
        return options.model_copy(update={"auth": None, "url_passwords": new_passwords})

    def after_redirect(self, source: str, target: str) -> Self:
        """Extends the credentials to a start URL's redirect target, if it only changes `www.` or upgrades to https."""
        old, new = origin_of(source), origin_of(target)
        owner = self.redirects.get(old, old)
        has_any = owner in self.origins or owner in self.options.url_passwords
        if not has_any or new in (old, owner) or new in self.redirects or not is_same_site_redirect(source, target):
            return self
        return replace(self, redirects={**self.redirects, new: owner})

    def headers_for(self, origin: str) -> dict[str, str]:
        """Returns the headers that identify the user to this origin. A password in its URL overrides --auth."""
        if self._receives_flags(origin):
            headers = self._flag_headers
        else:
            headers = self._harmless_headers if origin in self.other_origins else {}
        if password := self.url_password_for(origin):
            headers = headers | {"Authorization": basic_authorization(password)}
        return overridden(headers, credential_headers(own)) if (own := self.of_host(origin)) else headers

    def of_host(self, origin: str) -> CrawlOptions | None:
        """Returns the headers and credentials from [hosts] that this origin receives, if any."""
        if not (tables := self.options.host_credentials):
            return None
        if not (values := options_for(origin, tables) or options_for(self.redirects.get(origin, origin), tables)):
            return None
        own = CrawlOptions.from_stored(values)
        is_safe = origin.startswith("https") or self._expects_plain_http(origin)
        return own if is_safe else CrawlOptions.from_stored({"header": own.harmless_headers})

    def _expects_plain_http(self, origin: str) -> bool:
        """Checks whether the user knows that a host is not encrypted. Otherwise, an http:// link would expose its key."""
        host = host_of(origin)
        is_local = "." not in host or as_address(host) is not None
        return (
            is_local or host_and_port(origin) in self.options.host_credentials or domain_of(host) in self._http_domains
        )

    def url_password_for(self, origin: str) -> str | None:
        passwords = self.options.url_passwords
        return passwords.get(origin) or passwords.get(self.redirects.get(origin, origin))

    def _receives_flags(self, origin: str) -> bool:
        return origin in self.origins or self.redirects.get(origin) in self.origins

    def was_named_by_user(self, url: str) -> bool:
        """Checks whether the user named a URL's origin, in --login or in one of the first start URLs."""
        named = [f"{origin}/" for origin in self.origins] + list(filter(None, [self.options.login]))
        return any(is_same_site_redirect(each, url) for each in named)

    def are_sent_to(self, url: str) -> bool:
        """Checks whether a request for this URL may carry a credential. Any host in a domain may receive cookies."""
        options, origin, domain = self.options, origin_of(url), domain_of_url(url)
        has_cookies = self.sign_in_link(domain) or ((options.login or options.cookie_file) and domain in self.domains)
        has_headers = self._receives_flags(origin) and (options.has_secret_header or options.cookie or options.auth)
        own = self.of_host(origin)
        return bool(has_cookies or has_headers or self.url_password_for(origin) or (own and own.has_credential_flags))

    def are_dropped_by(self, source: str, target: str, *, loses_cookies: bool = False) -> bool:
        """Checks whether a redirect leads from a URL that has the user's credentials to one that has none."""
        if self.sign_in_link(domain_of_url(source)):  # a sign-in link passes its session to the redirect's target
            return False
        is_logged_out = loses_cookies and bool(self.options.login or self.options.cookie_file)
        return self.are_sent_to(source) and (is_logged_out or not self.are_sent_to(target))

    def sign_in_link(self, domain: str) -> str | None:
        return self._links_by_domain.get(domain)

    @cached_property
    def exist(self) -> bool:
        options = self.options
        return (
            options.has_credential_flags
            or options.has_host_credentials
            or bool(options.url_passwords or self.sign_in_links)
        )

    @property
    def can_expire(self) -> bool:
        """Whether there is a session that may end. Basic authentication has none."""
        options = self.options
        has_token = any(each.has_secret_header or each.cookie for each in (options, *options.of_each_host.values()))
        return has_token or any((options.cookie_file, options.login, self.sign_in_links))

    @cached_property
    def domains(self) -> frozenset[str]:
        """The domains of `origins`. The cookie file and the form login are used only for these."""
        return frozenset(domain_of_url(f"{origin}/") for origin in self.origins)

    @cached_property
    def domains_with_their_own(self) -> frozenset[str]:
        """The domains whose start URLs carry their own credentials: a password or a sign-in token."""
        return frozenset(self._links_by_domain).union(
            domain_of_url(f"{origin}/") for origin in self.options.url_passwords
        )

    @cached_property
    def _http_domains(self) -> set[str]:
        return {domain_of_url(origin) for origin in self.origins | self.other_origins if origin.startswith("http:")}

    @cached_property
    def _flag_headers(self) -> dict[str, str]:
        return credential_headers(self.options)

    @cached_property
    def _harmless_headers(self) -> dict[str, str]:
        return credential_headers(CrawlOptions.from_stored({"header": self.options.harmless_headers}))

    @cached_property
    def _links_by_domain(self) -> dict[str, str]:
        return {domain_of_url(link): link for link in self.sign_in_links}
