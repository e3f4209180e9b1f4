"""Explains why the rules found nothing, or left a field empty, on a fetched page."""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from crawlyard.crawling.items.exact import decode_items
from crawlyard.crawling.items.explanations import MATCH_REMEDY, explain_miss
from crawlyard.crawling.items.field_types import is_filled
from crawlyard.crawling.items.misses import cause_on_page
from crawlyard.crawling.items.rules import Rules
from crawlyard.crawling.parsing.audit.facts import Facts
from crawlyard.crawling.records import Document, Result


def item_notes(result: Result, document: Document, rules: Rules) -> Iterator[str]:
    if document.file_kind:
        yield "The rules were not applied, because they read only HTML pages. Use --parser for other responses."
        return
    items = decode_items(document.items)
    misses = msgspec.json.decode(document.facts or "{}", type=Facts).item_misses
    for kind, rule in rules.items():
        no_items = f"There are no items of kind {kind}"
        if kind not in items:
            if re.search(rule.match, result.job.url):
                yield f"{no_items}, because the rules failed on this page ({result.detail}). Use --parser instead."
            else:
                yield f'{no_items}, because its `match` pattern "{rule.match}" does not match the URL. {MATCH_REMEDY}.'
            continue
        for miss in (each for each in misses if each.kind == kind):
            if miss.field:
                has_values = any(is_filled(item.get(miss.field)) for item in items[kind])
                outcome = f"The field {kind}.{miss.field} {'lacks a value' if has_values else 'is empty'}"
            elif items[kind]:  # The parser yielded some.
                continue
            else:
                outcome = no_items
            true_cause = cause_on_page(miss.cause, is_empty_shell=result.is_empty_shell)
            cause, remedy = explain_miss(replace(miss, cause=true_cause), rule)
            yield f"{outcome}, because {cause}. {remedy}."
