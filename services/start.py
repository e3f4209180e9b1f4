"""Starts crawls."""

from dataclasses import asdict

from sqlmodel import Session, func, select

from crawlyard.frontier.content.reuse import choose_crawls_to_reuse
from crawlyard.frontier.queues import require_redis
from crawlyard.models.database import insert
from crawlyard.models.session import connection_of, session_scope
from crawlyard.models.tables import Crawl
from crawlyard.reports.db_errors import translate_db_errors
from crawlyard.runtime.settings import settings

from .control import add_seeds, changing_crawl
from .crawl_requests.builder import with_proxy_variables
from .crawl_requests.request import CrawlRequest
from .crawl_requests.storage import save_credentials, save_options
from .identity import save_identity


@translate_db_errors()
def start_crawl(request: CrawlRequest, *, streams: bool = False) -> int:
    """Creates a crawl, queues its start URLs and returns its id. Set `streams` to use `stream_new_pages` on it."""
    with session_scope(by_index=True) as session:
        return create_crawl(session, with_proxy_variables(request).changed({"streams": streams}))


def create_crawl(session: Session, request: CrawlRequest, schedule_id: int | None = None) -> int:
    """Creates a crawl and queues its start URLs, within the caller's transaction."""
    # A renewed cookie or key belongs to the same user only in a repeat of the crawl that had the old one.
    last_run = select(func.max(Crawl.id)).where(Crawl.schedule_id == schedule_id)
    repeated_id = session.exec(last_run).one() if schedule_id else request.previous_id
    crawl = Crawl(name=request.crawl_name, options={}, schedule_id=schedule_id)
    session.add(crawl)
    session.flush()
    credentials = request.credentials()
    save_credentials(session, crawl.id, credentials)
    save_options(session, crawl.id, credentials.options.with_parser_hash())
    db = connection_of(session)
    save_identity(db, crawl.id, recrawl_of=repeated_id)
    choose_crawls_to_reuse(db, crawl.id, request.previous_id, credentials.options)
    rows = [asdict(row) | {"crawl_id": crawl.id, "position": number} for number, row in enumerate(request.list_rows, 1)]
    insert(db, "listed_urls", rows)
    with changing_crawl(db, crawl.id) as change:
        add_seeds(change, *request.seeds())
    return crawl.id


def require_queues() -> None:
    """Raises ServerAwayError if the user's own Redis is unavailable."""
    if not settings().embeds_workers:
        require_redis()
