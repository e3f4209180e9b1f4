"""All that it takes to start a crawl."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from sqlmodel import Session, col, select, update

from crawlyard.crawling.login.credentials import OriginCredentials
from crawlyard.crawling.options import CrawlOptions
from crawlyard.crawling.policy.seeds import ListRow
from crawlyard.crawling.policy.urls import host_of, strip_parameters
from crawlyard.runtime.errors import NotFoundError, UsageError

from .secrets import public_options, secret_options, stored_options
from .session import session_scope
from .tables.crawls import Crawl, Credentials
from .tables.pages import ListedUrl, Url
from .urls import Seed

MAX_NAME_LENGTH = 200
# What needs the extra [text]: the option, its flag and the library.
_LIBRARIES = {
    "main_text": ("main_text", "--main-text", "html_to_markdown"),
    "pdf": ("download", "--download pdf", "pypdfium2"),
    "docx": ("download", "--download docx", "docx"),
}


def check_name(name: str) -> None:
    """Raises UsageError unless a crawl can have this name."""
    if not name or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        raise UsageError(f"--name is not valid: give one line of at most {MAX_NAME_LENGTH} characters.", "name")
    if name.isdecimal():
        raise UsageError(f"--name is not valid: {name} would be taken for a crawl's id, so put a letter in it.", "name")


@dataclass(frozen=True)
class CrawlRequest:
    """Options, seeds and a name. The seeds must be normalised."""

    options: CrawlOptions
    typed: list[str] = field(default_factory=list)
    listed: list[str] = field(default_factory=list)
    name: str | None = None
    list_rows: list[ListRow] = field(default_factory=list)
    previous_id: int | None = None  # the crawl that this one repeats
    other_origins: list[str] = field(default_factory=list)  # of that crawl; see `OriginCredentials`

    def __post_init__(self) -> None:
        if not (self.typed or self.listed or self.list_rows):
            raise UsageError("There is nothing to crawl: give a URL, or a list of them with --seeds.", "urls")
        check_name(self.crawl_name)
        wishes = {"main_text"} if self.options.main_text else set()
        for wish in wishes.union(self.options.download).intersection(_LIBRARIES):
            option, flag, library = _LIBRARIES[wish]
            if not find_spec(library):
                raise UsageError(f"{flag} needs an extra: install crawlyard with [text], on the workers too.", option)

    @property
    def crawl_name(self) -> str:
        if self.name is not None:
            return self.name.strip()
        return host_of(self.first_seed)[:MAX_NAME_LENGTH]

    @property
    def first_seed(self) -> str:
        return next(iter(self.typed or self.listed or [self.list_rows[0].url]))

    def seeds(self) -> tuple[list[str], list[str]]:
        """Returns the typed seeds as they are, and the listed ones without the parameters that the crawl drops."""
        listed = [*self.listed, *(row.url for row in self.list_rows)]
        return self.typed, stripped_seeds(listed, self.options)

    def credentials(self) -> OriginCredentials:
        """Returns the credentials that the crawl starts with. Only their domains' part of a cookie file is kept."""
        credentials = self._credentials_before_seeds().with_first_seeds(*self.seeds())
        return replace(credentials, options=self.options.with_cookies_of(credentials.domains))

    def _credentials_before_seeds(self) -> OriginCredentials:
        return OriginCredentials(self.options, other_origins=frozenset(self.other_origins))

    def with_folder_listed(self) -> Self:
        """Returns a copy whose seeds are the pages that its built folder holds now, if it has one."""
        folder, base_url = self.options.folder, self.options.base_url
        if not folder or not base_url:
            return self
        from crawlyard.crawling.http.folder import page_urls  # it imports requests

        if not (urls := page_urls(Path(folder), base_url)):
            raise UsageError(
                f"{folder} is no folder with HTML files: build the site first, and name its output folder."
            )
        return replace(self, typed=[base_url], listed=urls)

    def changed(self, options: dict[str, Any], name: str | None = None) -> Self:
        """Returns a copy with some options changed, and perhaps another name."""
        return replace(self, options=self._credentials_before_seeds().changed_options(options), name=name or self.name)


def stripped_seeds(urls: Iterable[str], options: CrawlOptions) -> list[str]:
    return [strip_parameters(url, options.stripped_parameters) for url in urls]


def request_of(crawl_id: int) -> CrawlRequest:
    """Returns the request for the next crawl of a series: the same name, seeds and options."""
    given_seeds = select(Url.url, Url.seed).where(
        Url.crawl_id == crawl_id, Url.seed > Seed.NO, col(Url.found_on).is_(None)
    )
    listed = select(ListedUrl).where(ListedUrl.crawl_id == crawl_id).order_by(col(ListedUrl.position))
    with session_scope() as session:
        crawl, credentials = session.get(Crawl, crawl_id), session.get(Credentials, crawl_id)
        if not crawl or not credentials:
            raise NotFoundError(f"Crawl {crawl_id} has been deleted.")
        seeds = session.exec(given_seeds.order_by(col(Url.id))).all()
        return CrawlRequest(
            stored_options(crawl.options | {"streams": False}, credentials.options),
            typed=[url for url, seed in seeds if seed == Seed.TYPED],
            listed=[url for url, seed in seeds if seed == Seed.LISTED],
            name=crawl.name,
            list_rows=[ListRow(row.url, row.expected, row.columns) for row in session.exec(listed)],
            previous_id=crawl_id,
            other_origins=credentials.other_origins,
        )


def save_options(session: Session, crawl_id: int, options: CrawlOptions) -> None:
    """Writes the options of a crawl that are not secret, and makes the workers load them again."""
    changes = {"options": public_options(options), "version": Crawl.version + 1}
    session.exec(update(Crawl).where(col(Crawl.id) == crawl_id).values(**changes))


def save_credentials(session: Session, crawl_id: int, credentials: OriginCredentials) -> None:
    """Writes a crawl's secret options and the origins that they belong to, and makes the workers load them again."""
    row = Credentials(
        crawl_id=crawl_id,
        options=secret_options(credentials.options),
        origins=sorted(credentials.origins),
        other_origins=sorted(credentials.other_origins),
        redirects=dict(credentials.redirects),
        sign_in_links=list(credentials.sign_in_links),
    )
    session.merge(row)
    session.exec(update(Crawl).where(col(Crawl.id) == crawl_id).values(version=Crawl.version + 1))
