"""Runs extraction rules or the user's parser on the bodies that a crawl kept, in a killable process as workers do."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from crawlyard.crawling.items.losses import ItemComparison, count_items, lost_fields, lost_items
from crawlyard.crawling.parsing.extraction import parse_rule
from crawlyard.crawling.parsing.pool import Parsers
from crawlyard.crawling.parsing.user_parser import ParserFailure
from crawlyard.crawling.policy.urls import without_secrets
from crawlyard.crawling.records import Batch, ContentOptions, ParseOptions, Result
from crawlyard.frontier import batches, outbox
from crawlyard.frontier.boilerplate import save_boilerplate
from crawlyard.frontier.content import archive
from crawlyard.frontier.health import item_counts
from crawlyard.frontier.reparsed import record_reparse
from crawlyard.models.database import transaction
from crawlyard.models.session import connection_of, session_scope
from crawlyard.models.tables.crawls import Crawl
from crawlyard.reports.db_errors import translate_db_errors
from crawlyard.reports.queries import read_value
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.runtime.wording import plural

from .corpus import sync as corpus
from .crawl_requests.storage import request_of, save_options, update_crawl

REPARSE_OPTIONS = ("extract", "rules", "parser", "main_text", *ContentOptions.__struct_fields__)


class Reparsed(Struct):
    """The number of stored pages that were parsed again, and the number that could not be.

    `first_failure` has the URL and the cause of the first failure, and any traceback of the user's parser.
    """

    done: int
    failed: int
    first_failure: str | None = None


def reparse(crawl_id: int, changes: dict[str, Any], *, force: bool = False) -> Reparsed:
    """Applies new values of `REPARSE_OPTIONS` to the response bodies that a crawl kept.

    Unless `force` is set, a parser is refused if it would lose much of what the crawl has.
    """
    if not changes:
        raise UsageError(
            "Give something to extract, such as --extract price=.price, --rules FILE, --parser FILE:FUNCTION or --main-text."
        )
    with translate_db_errors(crawl_id):
        return _reparse(crawl_id, changes, force)


def _reparse(crawl_id: int, changes: dict[str, Any], force: bool) -> Reparsed:
    request = request_of(crawl_id)
    archive.require_kept_bodies(crawl_id)
    new = request.changed(changes).options
    rules = {parse_rule(rule).name: rule for rule in (*request.options.extract, *new.extract)}
    options = new.model_copy(update={"extract": tuple(rules.values())}).with_parser_hash()
    if read_value("SELECT state FROM crawls WHERE id = %s", [crawl_id]) == "running":
        raise CrawlyardError(f"Crawl {crawl_id} is running. Pause it, or wait for it to finish.")
    if "parser" not in changes and options.parser_hash != request.options.parser_hash:
        raise UsageError(
            f"The code of the crawl's parser has changed or moved, and reparsing would replace its items too. "
            f"To do that, add --parser {options.parser}.",
            "parser",
        )
    parse_options = replace(options.parse_options, render=None, drops_responses=True)
    done, failed_ids, shell_ids, first_failure = 0, set[int](), set[int](), None
    with contextlib.closing(Parsers()) as parsers:
        parsers.require_user_parser(parse_options)
        if "parser" in changes and not force:
            _require_working_parser(parsers, crawl_id, parse_options)
        for results, parser_failures in _parsed_again(parsers, crawl_id, parse_options):
            documents = {
                each.job.url_id: each.document for each in results if each.document and not each.has_parser_error
            }
            archive.save_extractions(documents)
            failed = [result for result in results if result.job.url_id not in documents]
            done += len(documents)
            shell_ids.update(each.job.url_id for each in results if each.is_empty_shell)
            failed_ids.update(result.job.url_id for result in failed)
            if failed and not first_failure:
                first_failure = _describe_failure(failed[0], parser_failures)
    with session_scope() as session:
        save_options(session, crawl_id, options)  # so that a recrawl extracts the same fields
    if options.parser:  # This comes before the merge, which depends on the crawl's health.
        record_reparse(crawl_id, failed_ids, shell_ids)
    with session_scope() as session:
        update_crawl(session, crawl_id, revision=Crawl.revision + 1)
        if options.main_text:
            save_boilerplate(connection_of(session), crawl_id)
        outbox.add_follow_ups(connection_of(session), crawl_id)
    corpus.update_corpus_of(crawl_id)
    return Reparsed(done, len(failed_ids), first_failure)


def _parsed_again(
    parsers: Parsers, crawl_id: int, options: ParseOptions
) -> Iterator[tuple[list[Result], list[ParserFailure]]]:
    for pages in archive.kept_pages(crawl_id):
        reply = parsers.parse(batches.encode(Batch(options, pages)))
        yield batches.decode(reply.parsed).results, reply.summary.parser_failures


def _require_working_parser(parsers: Parsers, crawl_id: int, options: ParseOptions) -> None:
    """Runs the parser on every page without saving, and applies the rules by which a crawl's parser fails it.

    This cannot wait until afterwards, because the corpus shares the rows that a reparse replaces.
    """
    pages, failures, first_failure = 0, 0, ""

    def yielded_items() -> Iterator[tuple[str, dict[str, Any]]]:
        nonlocal pages, failures, first_failure
        for results, _ in _parsed_again(parsers, crawl_id, options):
            for result in results:
                pages += 1
                if result.has_parser_error:
                    failures += 1
                    first_failure = first_failure or f"On {without_secrets(result.job.url)}, {result.detail}."
                elif document := result.document:
                    items = json.loads(document.items or "{}")
                    for kind, _fields in json.loads(document.item_fields or "[]"):
                        yield from ((kind, item) for item in items[kind])

    after = count_items(yielded_items())
    with transaction() as db:
        comparison = ItemComparison(crawl_id, item_counts(db, crawl_id), after)
    problems = [*lost_items(comparison, has_errors=failures > 0), *lost_fields(comparison)]
    if 2 * failures > pages:
        problems.insert(0, f"The parser failed on {failures:,} of {plural(pages, 'page')}.")
    if problems:
        sentences = (problems[0], first_failure, "Fix the parser or, if that is intended, use --force.")
        raise CrawlyardError(" ".join(["Nothing was changed.", *filter(None, sentences)]))


def _describe_failure(result: Result, parser_failures: list[ParserFailure]) -> str:
    traceback = parser_failures[0].traceback if result.has_parser_error else None
    cause = result.detail or "it is not of a type that these options read"
    return f"{without_secrets(result.job.url)}: {cause}.\n{traceback or ''}".strip()
