"""Loads and caches a crawl's options, scope and credentials."""

from dataclasses import dataclass, field
from functools import cached_property

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.login.credentials import OriginCredentials
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.patterns import UrlPattern
from crawlyard.crawling.policy.scope import Scope
from crawlyard.crawling.policy.unsafe import ActionRules
from crawlyard.crawling.policy.urls import host_of, origin_of
from crawlyard.crawling.records import ErrorCode, Job, Result
from crawlyard.models.database import Connection, value
from crawlyard.runtime.encryption import SecretKeyError, wrong_key_advice

from .crawls import RUN_SECONDS, UNREADABLE_SECRETS
from .stored_options import stored_options

_MAX_CACHED = 64

_LOAD = """SELECT c.options, cr.options, c.version, c.retry_round, c.roots, c.reuses, c.name,
                  cr.origins, cr.other_origins, cr.redirects, cr.sign_in_links
           FROM crawls c JOIN credentials cr ON cr.crawl_id = c.id WHERE c.id = %s"""
_MAY_FETCH = f"""SELECT id, version, retry_round FROM crawls WHERE state = 'running'
                 AND coalesce({RUN_SECONDS} < (options ->> 'max_time')::float8, true)"""


@dataclass
class CrawlConfig:
    crawl_id: int
    options: CrawlOptions
    credentials: OriginCredentials
    version: int = 0  # incremented whenever the options, `roots` or the credentials change
    retry_round: int = 0  # incremented whenever the user retries the crawl or gives a new login
    roots: list[str] = field(default_factory=list)  # the folders of the start URLs, which define the initial scope
    reuses: list[int] = field(default_factory=list)  # earlier crawls that serve as the cache
    name: str = ""
    secrets_problem: str | None = None  # why the secret options could not be decrypted
    redirect_roots_read: int = 0  # how many of the crawl's `redirect_roots` rows have been added to `scope`

    def decryption_failed_result(self, job: Job) -> Result:
        """Returns the result for a job whose crawl has secrets that cannot be decrypted.

        Storing this result requeues the job and pauses the crawl.
        """
        return Result(job, error=ErrorCode.LOGIN_FAILED, detail=self.secrets_problem, retry_round=self.retry_round)

    def login_start(self, domain: str) -> str | None:
        """Returns the URL at which to check the login for this domain, or None if the crawl does not log in there."""
        options, domains = self.options, self.credentials.domains
        if domain not in domains:  # An added URL may have its own credentials, but the login flags do not apply to it.
            is_watched = not (options.login or options.logged_in) and domain in self.credentials.domains_with_their_own
            return self._first_folders[domain] if is_watched else None
        login_domain = domain_of(host_of(options.login)) if options.login else None
        if login_domain in domains and login_domain != domain:  # A form on any other domain is a single sign-on.
            return None
        return self._first_folders[domain] if self.credentials.exist or options.logged_in else None

    @cached_property
    def _first_folders(self) -> dict[str, str]:
        """The folder of the first start URL in each domain."""
        credentials = self.credentials
        origins = (*credentials.origins, *self.options.url_passwords, *map(origin_of, credentials.sign_in_links))
        folders = [*self.roots, *(f"{origin}/" for origin in origins)]
        return {domain_of(host_of(url)): url for url in reversed(folders)}

    @cached_property
    def has_credentials(self) -> bool:
        return self.credentials.exist or bool(self.secrets_problem and self.credentials.origins)

    @cached_property
    def action_rules(self) -> ActionRules:
        if self.options.allow_unsafe:
            return ActionRules.NONE
        return ActionRules.ALL if self.has_credentials else ActionRules.CERTAIN

    @cached_property
    def scope(self) -> Scope:
        """The scope as this process last saw it. Use `LockedCrawl.scope` for an up-to-date one."""
        return Scope(self.options.scope, self.roots)

    @cached_property
    def include(self) -> list[UrlPattern]:
        return [UrlPattern(pattern) for pattern in self.options.include]

    @cached_property
    def exclude(self) -> list[UrlPattern]:
        return [UrlPattern(pattern) for pattern in self.options.exclude]


# `lru_cache` does not fit here: any newer version is a hit, and a miss must load through the caller's transaction.
_cache: dict[int, CrawlConfig] = {}


def load_config(db: Connection, crawl_id: int) -> CrawlConfig | None:
    """Reads a crawl's config, credentials included. Returns None if the crawl has been deleted."""
    if not (row := db.execute(_LOAD, [crawl_id]).fetchone()):
        return None
    public, secret, version, retry_round, roots, reuses, name, origins, others, redirects, sign_in_links = row
    try:
        options, problem = stored_options(public, secret), None
    except SecretKeyError:  # The crawl can still be paused, cancelled and stored, and other crawls are unaffected.
        options, problem = CrawlOptions.from_stored(public), f"{UNREADABLE_SECRETS}: {wrong_key_advice()}"
    credentials = OriginCredentials(options, frozenset(origins), frozenset(others), redirects, tuple(sign_in_links))
    return CrawlConfig(crawl_id, options, credentials, version, retry_round, roots, reuses, name, problem)


def cached_config(db: Connection, crawl_id: int, version: int, retry_round: int = 0) -> CrawlConfig | None:
    """Returns a config that is at least as new as `version` and `retry_round`, which must be committed values."""
    config = _cache.get(crawl_id)
    if config is None or config.version < version or config.retry_round < retry_round:
        if len(_cache) >= _MAX_CACHED:
            _cache.clear()
        if config := load_config(db, crawl_id):
            _cache[crawl_id] = config
    return config


def current_config(db: Connection, crawl_id: int) -> CrawlConfig | None:
    """Returns a crawl's config as it was last committed, or None if the crawl has been deleted."""
    version = value(db, "SELECT version FROM crawls WHERE id = %s", [crawl_id])
    return None if version is None else cached_config(db, crawl_id, version)


def running_configs(db: Connection) -> dict[int, CrawlConfig]:
    """Returns the configs of the crawls that may send requests, by crawl id."""
    configs = (cached_config(db, *row) for row in db.execute(_MAY_FETCH).fetchall())
    return {config.crawl_id: config for config in configs if config}
