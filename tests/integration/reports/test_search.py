"""The search index finds what Postgres's own full-text search finds, however it is divided into segments."""

import random

import pytest

from crawlyard.reports.analysis import search_index
from crawlyard.reports.analysis.search import index_and_search, search
from crawlyard.reports.paging import Paging
from tests.support.crawls import execute, sql
from tests.support.site import page

WORDS = [
    *("run", "Running", "runs,", "the", "of", "a", "gift", "cards.", "(card)", "e-mail", "mail", "state-of-the-art"),
    *("art", "it's", "0", "3.14", "—", "ÉCOLE", "école", "ann@example.com", "example.com/a?b='c'|d", "snake_case"),
]

_POSTGRES_FINDS = """SELECT url FROM pages WHERE crawl_id = %s AND url ~ '/\\d+$'
                     AND to_tsvector('english', text) @@ websearch_to_tsquery('english', %s)"""


@pytest.fixture
def site_of(serve, crawl):
    return lambda routes: crawl(serve({"/": page(*routes)} | routes))


def paths(result, words):
    return [result.path(hit.url) for hit in index_and_search(result.id, words, 100)]


@pytest.mark.parametrize("vocabulary", [0, search_index.MAX_VOCABULARY])
def test_random_queries_match_the_same_pages_as_in_postgres(site_of, monkeypatch, vocabulary):
    monkeypatch.setattr(search_index, "SEGMENT_CHARACTERS", 20_000)
    monkeypatch.setattr(search_index, "MAX_VOCABULARY", vocabulary)
    chance = random.Random(1)
    texts = [" ".join(chance.choices(WORDS, k=chance.randrange(30))) for _ in range(40)]
    result = site_of({f"/{number}": f"<p>{text}</p>" for number, text in enumerate(texts)})

    def term():
        words = " ".join(chance.choices(WORDS, k=chance.randint(1, 3)))
        return chance.choice(["{}", '"{}"', '"{}"', "-{}", '-"{}"', "--{}", "or {}", 'or "{}"']).format(words)

    for _ in range(150):
        words = " ".join(term() for _ in range(chance.randint(1, 3)))
        expected = {result.path(row["url"]) for row in sql(_POSTGRES_FINDS, result.id, words)}
        assert set(paths(result, words)) - {"/"} == expected, words
    assert len(sql("SELECT FROM search_segments WHERE crawl_id = %s", result.id)) > 3


def test_fields_repeats_nearness_and_length_decide_the_order(site_of):
    filler = "word " * 20
    routes = {
        "/long": page(text=f"gift {filler * 20} card"),
        "/apart": page(text=f"gift {filler} card"),
        "/near": page(text=f"{filler} card as a gift"),
        "/repeated": page(text=f"{filler} gift card, gift card"),
        "/description": page(text=filler, head='<meta name="description" content="A gift card">'),
        "/title": page(title="Gift cards", text=filler),
    }
    assert paths(site_of(routes), "gift card") == list(routes)[::-1]


def test_a_phrase_is_found_late_in_a_long_page_but_not_across_fields(site_of):
    result = site_of({"/long": page(text="gift wrap " * 10_000 + "gift card"), "/split": "<title>Gift</title>Card"})
    assert paths(result, '"gift card"') == ["/long"]


def test_empty_pages_and_quoted_markup_are_indexed(site_of):
    result = site_of({"/empty": '<html lang="fr"><p>', "/code": page(text="Add a &lt;script&gt; to the footer.")})
    assert paths(result, "footer") == paths(result, "<script>") == ["/code"]


def test_only_new_pages_are_indexed_and_results_are_paged_across_segments(site_of):
    result = site_of({f"/{number}": page(text="ferry " * (number + 1)) for number in range(6)})
    held = "SELECT id FROM urls WHERE crawl_id = %s AND url ~ '/[024]$'"
    execute(f"UPDATE documents SET url_id = -url_id WHERE url_id IN ({held})", result.id)
    assert sorted(paths(result, "ferry")) == ["/1", "/3", "/5"]
    execute(f"UPDATE documents SET url_id = -url_id WHERE -url_id IN ({held})", result.id)
    execute("UPDATE crawls SET revision = revision + 1 WHERE id = %s", result.id)
    hits = index_and_search(result.id, "ferry", 100)
    assert sorted(result.path(hit.url) for hit in hits) == [f"/{number}" for number in range(6)]
    for offset in (0, 4, 8):
        found = search(result.id, "ferry", Paging(4, offset=offset, with_total=True))
        assert (found.items, found.total) == (hits[offset : offset + 4], 6)
