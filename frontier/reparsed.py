"""Updates a crawl's counters and health after the user's parser has run again on its kept responses."""

from collections.abc import Collection

from crawlyard.crawling.reasons import PARSER_ERROR
from crawlyard.models.database import transaction

from .health import save_health
from .transaction import crawl_transaction

_WITH_PARSER_ERROR = f"SELECT id FROM urls WHERE crawl_id = %s AND state = 'fetched' AND reason = '{PARSER_ERROR}'"


def record_reparse(crawl_id: int, failed_ids: Collection[int]) -> None:
    """Clears the parser errors of all pages but these, and assesses the crawl's health again if it has ended."""
    with transaction(by_index=True) as db, crawl_transaction(db, crawl_id) as change:
        if change is None:
            return
        for row in change.select(_WITH_PARSER_ERROR):
            if row.id not in failed_ids:
                change.crawl.move(row, "fetched")
        # If the counters have changed, ending the transaction assesses the crawl.
        if change.crawl.has_ended and not change.crawl.counters.have_changed:
            save_health(db, crawl_id)
