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
