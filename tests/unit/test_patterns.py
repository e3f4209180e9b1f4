"""URL patterns, and the time limit on matching them."""

import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from crawlyard.crawling.policy.patterns import TimeBudget, UrlPattern
from crawlyard.crawling.policy.urls import strip_parameters

PIECES = [
    *"ab/.|^$*+?(){}[]-,1# ",
    *[
        r"\b",
        r"\B",
        r"\d",
        r"\W",
        r"\s",
        r"\A",
        r"\Z",
        r"\1",
        r"\[",
        r"\x61",
        r"\141",
        r"\N{SOLIDUS}",
        r"(?:",
        r"(?=",
        r"(?!",
        r"(?<=",
        r"(?<!",
        r"(?>",
        r"(?i:",
        r"(?#[)",
        r"(?P<n>",
        r"(?P=n)",
    ],
    *[
        "(a)",
        "(a|b)",
        "{,2}",
        "{2}",
        "{1,}",
        "{,}",
        "{01}",
        "{e}",
        "{e<=1}",
        "[[:alpha:]]",
        "[^a]",
        "[a-b]",
        "[]a]",
        "[a&&b]",
        "[a--b]",
        "(?(1)a|b)",
        "(?=a)",
    ],
]

TEXTS = ["a", "b", "aa", "ab/", "A1", "a{e}", "a{,2}", "a{}", ":]", "a]", "[", "/a-b/", "a#", "&", "http://h/aab?1"]


def search(pattern, url):
    return UrlPattern(pattern).search(url, TimeBudget(1, 0))


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@given(st.sampled_from(["", "(?i)", "(?x)", "(?a)"]), st.lists(st.sampled_from(PIECES), max_size=5))
def test_a_pattern_matches_what_re_matches(flags, pieces):
    try:
        expected = re.compile(flags + "".join(pieces))
    except re.error:
        assume(False)
    for text in TEXTS:
        assert search(expected.pattern, text) == bool(expected.search(text)), text


def test_a_pattern_that_backtracks_gets_an_answer_or_says_that_it_has_none():
    url = "http://h/blog/how-we-made-our-crawler-ten-times-faster-in-one-week.html"
    assert search("/blog/([a-z0-9]+-?)+/$", url) is False
    assert search(r"(?=/)/(a|aa)+\1$", "http://h/" + "a" * 80 + "!") is None


@pytest.mark.parametrize(
    ("name", "query", "is_dropped"),
    [
        ("*a*a*a*a*a*a*a*b", "a" * 5000, False),
        ("*a*a*b", "xAaab=1", True),
        ("a*b*b", "ab", False),
        ("a*b*", "a=b", False),
        ("a**", "a", True),
    ],
    ids=range(5),
)
def test_wildcards_in_a_parameter_name(name, query, is_dropped):
    assert (strip_parameters(f"http://h/?{query}", (name,)) == "http://h/") == is_dropped
