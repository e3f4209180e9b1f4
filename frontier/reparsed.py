"""Updates a crawl's counters and health after the user's parser has run again on its kept responses."""

from collections.abc import Collection

from crawlyard.crawling.http.traits import Trait
from crawlyard.crawling.reasons import EMPTY_SHELL, INCOMPLETE, PARSER_ERROR
from crawlyard.models.database import transaction, value

from .health import save_health
from .transaction import crawl_transaction

_WITH_PARSER_ERROR = f"SELECT id FROM urls WHERE crawl_id = %s AND state = 'fetched' AND reason = '{PARSER_ERROR}'"
_HEALTH = "SELECT health FROM crawls WHERE id = %s"


def record_reparse(crawl_id: int, failed_ids: Collection[int], shell_ids: Collection[int]) -> None:
    """Clears the parser errors of all pages but the failed ones, and assesses the crawl again if it has ended."""
    with transaction(by_index=True) as db:
        old_health = value(db, _HEALTH, [crawl_id])
        with crawl_transaction(db, crawl_id) as change:
            if change is None:
                return
            for row in change.select(_WITH_PARSER_ERROR):
                if row.id not in failed_ids:  # The parser's error may have hidden another reason.
                    reason = INCOMPLETE if (row.traits or 0) & Trait.INCOMPLETE_PAGE else None
                    change.crawl.move(row, "fetched", EMPTY_SHELL if row.id in shell_ids else reason)
        if old_health:
            save_health(db, crawl_id)
        # The corpus already has the pages of a good crawl, and so their new items. The crawl must therefore stay good.
        if old_health in ("ok", "partial") and value(db, _HEALTH, [crawl_id]) == "failed":
            db.execute("UPDATE crawls SET is_accepted = true WHERE id = %s", [crawl_id])
            save_health(db, crawl_id)
