"""Decides what a caller may ask of a crawl. A remote caller cannot name the server's files or reach its network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from crawlyard.crawling.http.addresses import as_address, is_local_name, is_private, is_private_host
from crawlyard.crawling.http.proxies import Proxies
from crawlyard.crawling.options.fields import FLAGS, OPTIONS, options_where
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.urls import host_of, origin_of
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.settings import settings
from crawlyard.services.lists.seed_list import Seeds

MAX_REMOTE_SEEDS = 1000
_MAX_LISTED_HOSTS = 1000
# This only gives remote callers an early error. What protects the network is the check of every connection.
_MAX_REMOTE_LOOKUPS = 10
_ASK_THE_OPERATOR = "the server must run with CRAWLYARD_ALLOW_PRIVATE=1"
# Each of these options takes a file name or the file's content. Its function tells whether a value is the content.
_IS_FILE_CONTENT: dict[str, Callable[[str], bool]] = {
    "cookie_file": lambda text: not text or "\t" in text,
    "rules": lambda text: "\n" in text,
    "ca_bundle": lambda text: not text or text.startswith("-----BEGIN"),
}


@dataclass(frozen=True)
class Trust:
    """The permissions of a caller. `demo` is the URL of a sample site that the caller may always crawl."""

    is_local: bool
    demo: str | None = None

    @property
    def allows_private(self) -> bool:
        """Whether the caller may reach loopback, private and link-local addresses."""
        return self.is_local or settings().allow_private

    def allowed_options(self, names: Sequence[str] = FLAGS) -> list[str]:
        allowed = [name for name in names if self.is_local or not OPTIONS[name].is_local_only]
        return [name for name in allowed if self.allows_private or not OPTIONS[name].reaches_private]

    def check_options(self, given: dict[str, Any]) -> None:
        """Refuses the options that the caller may not set. Call it before validation, which reads any named files."""
        if self.is_local:
            return
        for name, value in given.items():
            if name not in FLAGS:
                raise UsageError(f"Unknown option {name[:50]!r}. The options are listed at /api/docs.")
            is_set = value not in (None, "", [], OPTIONS[name].default)
            if is_set and OPTIONS[name].is_local_only:
                message = f"{name} cannot be set over HTTP, because a parser runs code on the workers."
                raise UsageError(f"{message} Start the crawl with the command or the Python API.", name)
            if is_set and not self.allowed_options([name]):
                raise UsageError(f"To use {name}, which can reach private addresses, {_ASK_THE_OPERATOR}.", name)
            if name in _IS_FILE_CONTENT and value is not None and not _IS_FILE_CONTENT[name](str(value)):
                raise UsageError(f"{name} cannot name a file on the server. Send the whole content of the file.", name)

    def check_changes(self, changes: dict[str, Any], current: dict[str, Any]) -> None:
        """Refuses the changes that the caller may not make to the `current` options of a crawl."""
        self.check_options(changes)
        if not self.is_local and changes.get("login") and not changes.get("login_field"):
            message = "The stored password is never sent to a different login page. Give the login fields again."
            raise UsageError(message, "login_field")
        for name in options_where(lambda option: option.reaches_new_hosts):
            if changes.get(name) and self._is_exceeded_by(current):
                raise UsageError(
                    f"To set {name} on a crawl that can reach private addresses, {_ASK_THE_OPERATOR}.", name
                )

    def check_added_urls(self, seeds: Seeds, current: dict[str, Any]) -> None:
        """Refuses the start URLs that the caller may not add to a crawl with the `current` options."""
        if self._is_exceeded_by(current):
            raise UsageError(f"To add URLs to a crawl that can reach private addresses, {_ASK_THE_OPERATOR}.")
        if not self.is_local:
            replace(self, demo=None).check_seeds(seeds, CrawlOptions.from_stored(current))

    def check_seeds(self, seeds: Seeds, options: CrawlOptions) -> bool:
        """Refuses the start URLs that the caller may not use, and returns whether they need private addresses."""
        if not self.is_local and len(seeds.typed.urls) > MAX_REMOTE_SEEDS:
            raise UsageError(f"Give at most {MAX_REMOTE_SEEDS:,} URLs, or upload a list in the dashboard.", "urls")
        host = self._private_host(seeds, options)
        if host and not self.allows_private:
            origins = set(map(origin_of, (*seeds.typed.urls, *seeds.listed.urls)))
            if not self.demo or origins != {origin_of(self.demo)}:
                field = "urls" if seeds.typed.urls else "list"
                raise UsageError(f"{host} is a private address. To crawl it from here, {_ASK_THE_OPERATOR}.", field)
            if options.login:  # The login page could be on any other private host.
                raise UsageError(f"To log in at a private address, {_ASK_THE_OPERATOR}.", "login")
        return host is not None

    def _private_host(self, seeds: Seeds, options: CrawlOptions) -> str | None:
        """Returns a start URL's host that has a private address, or None.

        One typed URL is enough. A file of URLs is less trusted, so it counts only if all its hosts are private.
        """
        pinned, proxies = dict(pair.split(":", 1) for pair in options.resolve), Proxies(options)
        urls = {host_of(url): url for url in seeds.typed.urls or seeds.listed.urls}

        def is_host_private(host: str) -> bool:
            if host in pinned:
                return is_private(pinned[host])
            if not as_address(host) and proxies.hides_lookups(urls[host]):
                return is_local_name(host)
            return is_private_host(host)

        hosts = list(urls)
        if not seeds.typed.urls:
            return hosts[0] if 0 < len(hosts) <= _MAX_LISTED_HOSTS and all(map(is_host_private, hosts)) else None
        if not self.is_local:
            hosts = [*filter(as_address, hosts), *hosts[:_MAX_REMOTE_LOOKUPS]]
        return next(filter(is_host_private, hosts), None)

    def _is_exceeded_by(self, options: dict[str, Any]) -> bool:
        """Returns whether a crawl with these options can reach addresses that the caller may not."""
        return not self.allows_private and bool(options["allow_private"] or options["resolve"])


LOCAL = Trust(is_local=True)  # the command and the Python API
REMOTE = Trust(is_local=False)  # the dashboard and the REST API
