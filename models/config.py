"""What a crawl was asked to do, as the workers hold it between batches."""

import re
from dataclasses import dataclass
from functools import cached_property

from crawlyard.crawling.options import CREDENTIALS, CrawlOptions
from crawlyard.crawling.policy.scope import Scope

from .database import Connection, as_json

_MAX_CONFIGS = 64


@dataclass
class CrawlConfig:
    crawl_id: int
    version: int  # rises with every change to the options or the scope
    options: CrawlOptions
    roots: list[str]
    seed_origins: frozenset[str]
    reuses: list[int]

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.options.scope, self.roots)

    @cached_property
    def include(self) -> list[re.Pattern[str]]:
        return [re.compile(pattern) for pattern in self.options.include]

    @cached_property
    def exclude(self) -> list[re.Pattern[str]]:
        return [re.compile(pattern) for pattern in self.options.exclude]


_configs: dict[int, CrawlConfig] = {}


def load_config(db: Connection, crawl_id: int) -> CrawlConfig | None:
    row = db.execute(
        """SELECT c.version, c.options || s.options, c.roots, s.origins, c.reuses
           FROM crawls c JOIN credentials s ON s.crawl_id = c.id WHERE c.id = %s""",
        [crawl_id],
    ).fetchone()
    if row is None:
        return None
    version, options, roots, origins, reuses = row
    return CrawlConfig(crawl_id, version, CrawlOptions(**options), roots, frozenset(origins), reuses)


def cached_config(db: Connection, crawl_id: int, version: int) -> CrawlConfig | None:
    """`version` must be a committed one."""
    config = _configs.get(crawl_id)
    if config is None or config.version < version:
        if len(_configs) >= _MAX_CONFIGS:
            _configs.clear()
        if config := load_config(db, crawl_id):
            _configs[crawl_id] = config
    return config


def save_options(db: Connection, crawl_id: int, options: CrawlOptions) -> None:
    public, secret = options.model_dump(exclude=set(CREDENTIALS)), options.model_dump(include=set(CREDENTIALS))
    db.execute("UPDATE crawls SET options = %s, version = version + 1 WHERE id = %s", [as_json(public), crawl_id])
    db.execute("UPDATE credentials SET options = %s WHERE crawl_id = %s", [as_json(secret), crawl_id])
