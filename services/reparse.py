"""Runs extraction rules on the bodies that a crawl kept, in the same killable parser that the workers use."""

import contextlib
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from crawlyard.crawling.parsing.extraction import parse_rule
from crawlyard.crawling.parsing.pool import Parsers
from crawlyard.crawling.records import Batch
from crawlyard.frontier import batches, outbox
from crawlyard.frontier.content import archive
from crawlyard.models.session import connection_of, session_scope
from crawlyard.models.tables.crawls import Crawl
from crawlyard.reports.db_errors import translate_db_errors
from crawlyard.reports.queries import read_value
from crawlyard.runtime.errors import CrawlyardError, UsageError

from .corpus import sync as corpus
from .crawl_requests.storage import request_of, save_options, update_crawl


class Reparsed(Struct):
    """The number of stored pages that were parsed again, and the number that could not be."""

    done: int
    failed: int


def reparse(crawl_id: int, changes: dict[str, Any]) -> Reparsed:
    """Applies new values of `extract`, `rules` or `main_text` to the response bodies that a crawl kept."""
    if not changes:
        raise UsageError("Give something to extract, such as --extract price=.price, --rules FILE or --main-text.")
    with translate_db_errors(crawl_id):
        return _reparse(crawl_id, changes)


def _reparse(crawl_id: int, changes: dict[str, Any]) -> Reparsed:
    request = request_of(crawl_id)
    archive.require_kept_bodies(crawl_id)
    new = request.changed(changes).options
    rules = {parse_rule(rule).name: rule for rule in (*request.options.extract, *new.extract)}
    options = new.model_copy(update={"extract": tuple(rules.values())})
    if read_value("SELECT state FROM crawls WHERE id = %s", [crawl_id]) == "running":
        raise CrawlyardError(f"Crawl {crawl_id} is running. Pause it, or wait for it to finish.")
    done = failed = 0
    with contextlib.closing(Parsers()) as parsers:
        for pages in archive.kept_pages(crawl_id):
            batch = Batch(replace(options.parse_options, render=None), pages)
            results = batches.decode(parsers.parse(batches.encode(batch)).parsed).results
            documents = {result.job.url_id: result.document for result in results if result.document}
            archive.save_extractions(documents)
            done, failed = done + len(documents), failed + len(results) - len(documents)
    with session_scope() as session:
        save_options(session, crawl_id, options)  # so that a recrawl extracts the same fields
        update_crawl(session, crawl_id, revision=Crawl.revision + 1)
        outbox.add_follow_ups(connection_of(session), crawl_id)
    corpus.update_corpus_of(crawl_id)
    return Reparsed(done, failed)
