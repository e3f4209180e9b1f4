"""What a crawl was asked to do, as the workers hold it between batches."""

from dataclasses import dataclass, field
from functools import cached_property

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.policy.patterns import UrlPattern
from crawlyard.crawling.policy.scope import Scope
from crawlyard.crawling.policy.urls import host_of
from crawlyard.runtime.encryption import SecretKeyError, decrypt
from crawlyard.runtime.settings import settings

from .crawls import RUN_SECONDS
from .database import Connection, value

_MAX_CACHED = 64

_LOAD = """SELECT c.options, s.options, c.version, c.retry_round, c.roots, s.origins, c.reuses, c.name
           FROM crawls c JOIN credentials s ON s.crawl_id = c.id WHERE c.id = %s"""
_MAY_FETCH = f"""SELECT id, version, retry_round FROM crawls WHERE state = 'running'
                 AND coalesce({RUN_SECONDS} < (options ->> 'max_time')::float8, true)"""


@dataclass
class CrawlConfig:
    crawl_id: int
    options: CrawlOptions
    version: int = 0  # rises with every change to the options, the seeds' folders or the seeds' origins
    retry_round: int = 0  # rises each time the user asks for a retry, or gives a new login
    roots: list[str] = field(default_factory=list)  # the seeds' folders, which the scope starts from
    seed_origins: frozenset[str] = frozenset()  # where credentials may be sent
    reuses: list[int] = field(default_factory=list)  # earlier crawls that serve as the cache
    name: str = ""
    secrets_problem: str | None = None  # why the options lack their credentials
    redirect_roots_read: int = 0  # how many of the crawl's rows of `redirect_roots` have been added to `scope`

    @cached_property
    def seed_domains(self) -> frozenset[str]:
        return frozenset(domain_of(host_of(origin + "/")) for origin in self.seed_origins)

    def login_start(self, domain: str) -> str | None:
        """Returns a seed's folder in this domain, if the crawl is to be logged in there."""
        login_domain = domain_of(host_of(self.options.login)) if self.options.login else None
        if not self.options.logged_in or domain not in self.seed_domains:
            return None
        if login_domain in self.seed_domains and login_domain != domain:  # else the form is a sign-on for all seeds
            return None
        return self._first_folders[domain]

    @cached_property
    def _first_folders(self) -> dict[str, str]:
        """The first seed's folder in each domain."""
        folders = [*self.roots, *(f"{origin}/" for origin in self.seed_origins)]
        return {domain_of(host_of(url)): url for url in reversed(folders)}

    @cached_property
    def has_credentials(self) -> bool:
        return self.options.has_credentials or self.secrets_problem is not None

    @cached_property
    def avoids_actions(self) -> bool:
        return self.has_credentials and not self.options.allow_unsafe

    @cached_property
    def scope(self) -> Scope:
        """The scope as this process last saw it. Ask `LockedCrawl.scope`, which brings it up to date."""
        return Scope(self.options.scope, self.roots)

    @cached_property
    def include(self) -> list[UrlPattern]:
        return [UrlPattern(pattern) for pattern in self.options.include]

    @cached_property
    def exclude(self) -> list[UrlPattern]:
        return [UrlPattern(pattern) for pattern in self.options.exclude]


_cache: dict[int, CrawlConfig] = {}


def load_config(db: Connection, crawl_id: int) -> CrawlConfig | None:
    """Reads a crawl's config, credentials included. Returns None if the crawl has been deleted."""
    if not (row := db.execute(_LOAD, [crawl_id]).fetchone()):
        return None
    public, secret, version, retry_round, roots, origins, reuses, name = row
    try:
        options, problem = CrawlOptions(**public | decrypt(secret)), None
    except SecretKeyError:  # the crawl can still be paused, cancelled and stored, and other crawls go on
        options = CrawlOptions(**public)
        problem = "its secrets need the CRAWLYARD_SECRET_KEY that it began with; give every worker and command that key"
        if settings().embeds_workers:
            problem += ", after `crawlyard down`"
    return CrawlConfig(crawl_id, options, version, retry_round, roots, frozenset(origins), reuses, name, problem)


def cached_config(db: Connection, crawl_id: int, version: int, retry_round: int = 0) -> CrawlConfig | None:
    """Returns a config that is at least as new as the given numbers, which must be committed ones."""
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
