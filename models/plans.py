"""What a crawl was asked to do, as the workers hold it between batches."""

import re
from dataclasses import dataclass
from functools import cached_property

from ..web.options import CrawlOptions
from ..web.scope import Scope
from .database import Connection

_MAX_PLANS = 64


@dataclass
class Plan:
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


_plans: dict[int, Plan] = {}


def load_plan(db: Connection, crawl_id: int) -> Plan | None:
    row = db.execute(
        """SELECT c.version, c.options || s.options, c.roots, s.origins, c.reuses
           FROM crawls c JOIN credentials s ON s.crawl_id = c.id WHERE c.id = %s""",
        [crawl_id],
    ).fetchone()
    if row is None:
        return None
    version, options, roots, origins, reuses = row
    return Plan(crawl_id, version, CrawlOptions(**options), roots, frozenset(origins), reuses)


def cached_plan(db: Connection, crawl_id: int, version: int) -> Plan | None:
    """`version` must be a committed one."""
    plan = _plans.get(crawl_id)
    if plan is None or plan.version < version:
        if len(_plans) >= _MAX_PLANS:
            _plans.clear()
        if plan := load_plan(db, crawl_id):
            _plans[crawl_id] = plan
    return plan
