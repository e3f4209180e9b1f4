"""Runs extraction rules on the bodies that a crawl kept, in the same killable parser that the workers use."""

import contextlib
from typing import Any

import msgspec

from crawlyard.crawling.parsing.extraction import parse_rule
from crawlyard.crawling.records import Batch, ParseOptions
from crawlyard.models.content import archive
from crawlyard.models.crawl_requests import request_of
from crawlyard.tasks.queues import unpack

from .parsers import Parsers


def reparse_crawl(crawl_id: int, changes: dict[str, Any]) -> tuple[int, int]:
    """Returns how many pages were read, and how many could not be."""
    request = request_of(crawl_id)
    archive.require_kept_bodies(crawl_id)
    new = request.changed(changes).options
    rules = {parse_rule(rule).name: rule for rule in (*request.options.extract, *new.extract)}
    options = new.model_copy(update={"extract": tuple(rules.values())})
    archive.begin_reparse(crawl_id)
    done = failed = 0
    with contextlib.closing(Parsers()) as parsers:
        for pages in archive.kept_pages(crawl_id):
            parcel = Batch(ParseOptions(extract=options.extract, main_text=options.main_text), pages)
            results = unpack(parsers.parse(msgspec.msgpack.encode(parcel))).results
            documents = {result.job.url_id: result.document for result in results if result.document}
            archive.save_extractions(documents)
            done, failed = done + len(documents), failed + len(results) - len(documents)
    archive.end_reparse(crawl_id, options)
    return done, failed
