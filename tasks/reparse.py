"""Runs extraction rules on the bodies that a crawl kept, in the same killable parser that the workers use."""

import contextlib
from typing import Any

import msgspec

from ..models import archive
from ..models.recipes import recipe_of
from ..web.extraction import parse_rule
from ..web.records import Parcel, Rules
from .parsers import Parsers
from .queues import unpack


def reparse_crawl(crawl_id: int, changes: dict[str, Any]) -> tuple[int, int]:
    """Returns how many pages were read, and how many could not be."""
    recipe = recipe_of(crawl_id)
    archive.require_kept_bodies(crawl_id)
    new = recipe.changed(changes).options
    rules = {parse_rule(rule).name: rule for rule in (*recipe.options.extract, *new.extract)}
    options = new.model_copy(update={"extract": tuple(rules.values())})
    archive.begin_reparse(crawl_id)
    done = failed = 0
    with contextlib.closing(Parsers()) as parsers:
        for pages in archive.kept_pages(crawl_id):
            parcel = Parcel(Rules(extract=options.extract, main_text=options.main_text), pages)
            results = unpack(parsers.parse(msgspec.msgpack.encode(parcel))).results
            documents = {result.job.url_id: result.document for result in results if result.document}
            archive.save_extractions(documents)
            done, failed = done + len(documents), failed + len(results) - len(documents)
    archive.end_reparse(crawl_id, options)
    return done, failed
