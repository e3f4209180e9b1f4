"""What the trap guard makes of a long chain of pages."""

from types import SimpleNamespace

import pytest

from crawlyard.crawling.policy.traps import Lineage, LinkSource


def chain_length(content, most):
    lineage = Lineage()
    for number in range(most):
        link = f"http://h/post/{number + 1}"
        lineage = LinkSource(f"http://h/post/{number}", lineage, [link], content).lineage_of(link)
        if lineage.trap_pattern:
            return number
    return most


@pytest.mark.parametrize(
    ("is_repeat", "has_new_words", "length"), [(True, False, 851), (False, False, 10_000), (False, True, 12_000)]
)
def test_a_chain_continues_while_its_pages_have_new_content(is_repeat, has_new_words, length):
    assert chain_length(SimpleNamespace(is_repeat=is_repeat, has_new_words=has_new_words), 12_000) == length


@pytest.mark.parametrize(("has_new_items", "details", "length"), [(False, 0, 1000), (True, 0, 3000), (False, 1, 3000)])
def test_a_parser_may_paginate_while_it_finds_new_items_or_other_urls(has_new_items, details, length):
    content, lineage, pages = SimpleNamespace(is_repeat=True, has_new_items=has_new_items), Lineage(), 0
    while pages < 3000 and not lineage.trap_pattern:
        links = [f"http://h/api?size=5&page={pages + 1}", *[f"http://h/item/{pages}"] * details]
        source = LinkSource(f"http://h/api?size=5&page={pages}", lineage, links, content, set(links))
        lineage = source.lineage_of(links[0])
        pages += not lineage.trap_pattern
    assert pages == length
