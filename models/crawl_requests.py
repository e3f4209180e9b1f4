"""All that it takes to start a crawl."""

from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any, Self

from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.policy.seeds import ListRow
from crawlyard.crawling.policy.urls import host_of
from crawlyard.models.urls import Seed
from crawlyard.runtime.errors import NotFoundError, UsageError

from .config import load_config
from .database import transaction, value

MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class CrawlRequest:
    """Seeds must be normalised."""

    options: CrawlOptions
    typed: list[str] = field(default_factory=list)
    listed: list[str] = field(default_factory=list)
    name: str | None = None
    list_rows: list[ListRow] = field(default_factory=list)
    previous_id: int | None = None  # the crawl that this one repeats

    def __post_init__(self) -> None:
        if not (self.typed or self.listed or self.list_rows):
            raise UsageError("There is nothing to crawl: give a URL, or a list of them with --seeds.", "urls")
        name = self.crawl_name
        if not name or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
            raise UsageError(f"--name is not valid: give one line of at most {MAX_NAME_LENGTH} characters.", "name")
        if name.isdecimal():
            raise UsageError(f"--name {name} would be taken for a crawl's id: put a letter in it.", "name")
        if self.options.main_text and not find_spec("trafilatura"):
            raise UsageError(
                "--main-text needs an extra: install crawlyard with [text], on the workers too.", "main_text"
            )

    @property
    def crawl_name(self) -> str:
        if self.name is not None:
            return self.name.strip()
        return host_of(next(iter(self.typed or self.listed or [self.list_rows[0].url])))[:MAX_NAME_LENGTH]

    def changed(self, options: dict[str, Any], name: str | None = None) -> Self:
        return replace(self, options=CrawlOptions.checked(self.options.model_dump() | options), name=name or self.name)


def request_of(crawl_id: int) -> CrawlRequest:
    """For the next crawl of its series."""
    with transaction() as db:
        if not (config := load_config(db, crawl_id)):
            raise NotFoundError(f"Crawl {crawl_id} has been deleted.")
        query = "SELECT url, seed FROM urls WHERE crawl_id = %s AND seed > 0 AND found_on IS NULL ORDER BY id"
        seeds = db.execute(query, [crawl_id]).fetchall()
        query = "SELECT url, expected, columns FROM listed_urls WHERE crawl_id = %s ORDER BY position"
        return CrawlRequest(
            config.options.model_copy(update={"streams": False}),
            [url for url, seed in seeds if seed == Seed.TYPED],
            [url for url, seed in seeds if seed == Seed.LISTED],
            value(db, "SELECT name FROM crawls WHERE id = %s", [crawl_id]),
            [ListRow(*row) for row in db.execute(query, [crawl_id])],
            crawl_id,
        )
