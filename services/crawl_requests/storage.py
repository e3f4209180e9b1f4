"""Saves the options and credentials of a crawl, and loads its request again."""

from typing import Any

from sqlmodel import Session, col, select, update

from crawlyard.crawling.login.credentials import OriginCredentials
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.frontier.config import load_config
from crawlyard.frontier.stored_options import public_options, secret_options, stored_options
from crawlyard.models.database import transaction
from crawlyard.models.session import session_scope
from crawlyard.models.tables.crawls import Crawl, Credentials
from crawlyard.models.tables.pages import ListedUrl, Url
from crawlyard.models.urls import Seed
from crawlyard.reports.segments import Segments
from crawlyard.runtime.errors import NotFoundError
from crawlyard.services.lists.seed_list import ListRow

from .request import CrawlRequest


def request_of(crawl_id: int) -> CrawlRequest:
    """Returns a request that repeats a crawl, with the same name, start URLs and options."""
    is_given = (Url.seed > Seed.NO, col(Url.found_on).is_(None))
    given_seeds = select(Url.url, Url.seed).where(Url.crawl_id == crawl_id, *is_given)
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


def options_of(crawl_id: int) -> CrawlOptions:
    """Returns a crawl's options, with its secrets if they can be decrypted."""
    with transaction() as db:
        if not (config := load_config(db, crawl_id)):
            raise NotFoundError(f"Crawl {crawl_id} has been deleted.")
        return config.options


def update_crawl(session: Session, crawl_id: int, **columns: Any) -> None:
    session.exec(update(Crawl).where(col(Crawl.id) == crawl_id).values(**columns))


def save_options(session: Session, crawl_id: int, options: CrawlOptions) -> None:
    """Writes the options of a crawl that are not secret, and makes the workers load them again."""
    Segments(options.audit.get("segments", {})).check_in_postgres()
    update_crawl(session, crawl_id, options=public_options(options), version=Crawl.version + 1)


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
    update_crawl(session, crawl_id, version=Crawl.version + 1)
