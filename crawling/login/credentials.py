"""Decides which credentials each origin receives."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.options import CrawlOptions, basic_authorization
from crawlyard.crawling.policy.unsafe import has_anti_forgery_token
from crawlyard.crawling.policy.urls import host_of, origin_of

_TOKEN_PARAMETER = re.compile(
    r"(?!.*(?:page|next|continuation))[\w-]*(?:token|secret|auth|otp|jwt|ticket)|(?:api_?)?key", re.I
)
# Ten letters and digits in a row with at least two separate numbers among them, or a UUID.
_RANDOM_TEXT = re.compile(
    r"(?=[a-z0-9]{10})[a-z0-9]{0,200}?\d[a-z]+\d|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I
)


def is_sign_in_link(url: str, options: CrawlOptions, *, is_typed: bool) -> bool:
    """Tells whether a seed carries a token that may start a session.

    It goes by the URL alone, because the action rules must be in force before the first response arrives. A parameter
    named like a token counts, and so does random-looking text. Each counts only where nothing else explains it: a list
    of URLs often has a random id somewhere, and with other credentials a listed token is more likely that of an action.
    """
    has_other_credentials = options.has_credential_flags or bool(options.url_passwords)
    if options.list_mode or (not is_typed and (has_other_credentials or "?" not in url)):
        return False
    parts = urlsplit(url)
    parameters = parse_qsl(parts.query)
    has_token = any(_TOKEN_PARAMETER.fullmatch(name) for name, _ in parameters)
    if is_typed and not (has_token or has_other_credentials):
        has_token = any(map(_RANDOM_TEXT.search, [parts.path, *(value for _, value in parameters)]))
    return has_token and not has_anti_forgery_token(url)


def is_same_site_redirect(source: str, target: str) -> bool:
    """Tells whether a redirect changes the origin only by adding or removing `www.`, or by going from http to https."""
    old, new = urlsplit(source), urlsplit(target)
    if host_of(source).removeprefix("www.") != host_of(target).removeprefix("www."):
        return False
    return (old.scheme, new.scheme) == ("http", "https") or (old.scheme, old.port) == (new.scheme, new.port)


@dataclass(frozen=True)
class OriginCredentials:
    """A crawl's credentials, and the origins that they belong to."""

    options: CrawlOptions
    origins: frozenset[str] = frozenset()  # these receive --auth, --cookie and --header, and are logged in to
    redirects: Mapping[str, str] = field(default_factory=dict)  # each key receives the credentials of its value
    sign_in_links: tuple[str, ...] = ()  # at most one for each domain

    def with_seeds(self, typed: Sequence[str], listed: Sequence[str], *, is_start: bool) -> Self:
        """Returns the credentials of a crawl that gains these seeds. Only its first seeds receive those from flags."""
        options = self.options
        links = [url for url in typed if is_sign_in_link(url, options, is_typed=True)]
        links += [url for url in listed if is_sign_in_link(url, options, is_typed=False)]
        origins = set(map(origin_of, (*typed, *listed)))
        if options.has_credential_flags:
            origins = origins if is_start else set()
        elif not (options.header or options.logged_in):
            origins &= {*options.url_passwords, *map(origin_of, links)}
        by_domain = {_domain_of_url(link): link for link in (*self.sign_in_links, *reversed(links))}
        return replace(self, origins=self.origins | origins, sign_in_links=tuple(by_domain.values()))

    def after_redirect(self, source: str, target: str) -> Self:
        """Returns the credentials after a seed's redirect. They follow it only to `www.`, from `www.`, or to https."""
        old, new = origin_of(source), origin_of(target)
        owner = self.redirects.get(old, old)
        has_any = owner in self.origins or owner in self.options.url_passwords
        if not has_any or new in (old, owner) or new in self.redirects or not is_same_site_redirect(source, target):
            return self
        return replace(self, redirects={**self.redirects, new: owner})

    def headers_for(self, origin: str) -> dict[str, str]:
        """Returns the headers that identify the user to this origin. A password in its URL outranks --auth."""
        owner, passwords = self.redirects.get(origin, origin), self.options.url_passwords
        headers = self._flag_headers if origin in self.origins or owner in self.origins else {}
        password = passwords.get(origin) or passwords.get(owner)
        return headers | {"Authorization": basic_authorization(password)} if password else headers

    def are_sent_to(self, url: str) -> bool:
        """Tells whether a request for this URL may carry a credential. Cookies follow their own rules in a domain."""
        options, domain = self.options, _domain_of_url(url)
        has_cookies = self.sign_in_link(domain) or ((options.login or options.cookie_file) and domain in self.domains)
        if has_cookies or "Authorization" in (headers := self.headers_for(origin_of(url))):
            return True
        return bool(headers) and (options.has_secret_header or bool(options.cookie))

    def are_dropped_by(self, source: str, target: str) -> bool:
        """Tells whether a redirect leads from a URL that has the user's credentials to one that has none."""
        if self.sign_in_link(_domain_of_url(source)):  # it hands its session over to wherever it redirects
            return False
        return self.are_sent_to(source) and not self.are_sent_to(target)

    def sign_in_link(self, domain: str) -> str | None:
        return self._links_by_domain.get(domain)

    @property
    def exist(self) -> bool:
        """Whether any site may take the crawl for a user."""
        return self.options.has_credential_flags or bool(self.options.url_passwords or self.sign_in_links)

    @property
    def can_expire(self) -> bool:
        """Whether there is a session that may end. Basic authentication has none."""
        options = self.options
        return options.has_secret_header or any(
            (options.cookie, options.cookie_file, options.login, self.sign_in_links)
        )

    @cached_property
    def domains(self) -> frozenset[str]:
        """The domains of the origins that have credentials."""
        return frozenset(_domain_of_url(f"{origin}/") for origin in (*self.origins, *self.options.url_passwords))

    @cached_property
    def _flag_headers(self) -> dict[str, str]:
        return self.options.credential_headers()

    @cached_property
    def _links_by_domain(self) -> dict[str, str]:
        return {_domain_of_url(link): link for link in self.sign_in_links}


def _domain_of_url(url: str) -> str:
    return domain_of(host_of(url))
