"""The user's parser in real parser processes: what it may yield, and that nothing it does affects another page."""

import contextlib
import json

import psutil
import pytest

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing import pool
from crawlyard.crawling.parsing.pool import Parsers
from crawlyard.crawling.records import Batch, ErrorCode, Job, Result
from crawlyard.frontier import batches
from crawlyard.runtime.errors import UsageError
from tests.support.commands import environment
from tests.support.parsers import write_parser
from tests.support.processes import wait_until

PAGE = b"<title>Shop</title><h1>Rope</h1><a href=/next>next</a>"


@pytest.fixture(scope="module")
def parsers():
    with environment({"CRAWLYARD_PARSE_SECONDS": "0.5"}), contextlib.closing(Parsers()) as parsers:
        yield parsers


def options_for(reference, **more):
    return CrawlOptions(parser=reference, **more).with_parser_hash().parse_options


def fetched(path, body=PAGE, content_type="text/html"):
    return Result(Job(1, f"http://shop.test{path}"), sent_at=1, status=200, content_type=content_type, body=body)


def parse(parsers, options, *results, **arguments):
    return batches.decode(parsers.parse(batches.encode(Batch(options, list(results))), **arguments).parsed).results


def items_of(result):
    return json.loads(result.document.items or "{}")


# What the parser does on one page, and the detail that the page then has.
MISBEHAVIOR = {
    "raise ValueError('no price')": "the parser raised ValueError: no price (shop.py, line 5)",
    "raise ValueError('see /a?token=abc \\0')": "the parser raised ValueError: see /a?token=*** \ufffd",
    "raise KeyboardInterrupt": "the parser raised KeyboardInterrupt (shop.py, line 5)",
    "sys.exit(3)": "the parser called sys.exit() (shop.py, line 5)",
    "os._exit(3)": "the parser ended its process with exit status 3",
    "os._exit(0)": "the parser ended its process with exit status 0",
    "os.kill(os.getpid(), 9)": "the parser ended its process with signal 9 (Killed",
    "input()": "the parser raised EOFError",
    "[0 for _ in iter(int, 1) if 0]": "the parser took more than 0.5 s (shop.py, line 5). To allow more time",
    "sum(iter(int, 1))": "the parser took too long, and could not be interrupted",
    "time.sleep(100)": "the parser took more than 2 s (shop.py, line 5)",
    "response.json()": "the parser raised ValueError: the response is not JSON (Expecting value",
    "yield response.follow(None)": "the parser raised TypeError: follow() needs a URL or a link element",
    "yield '/next'": "the parser yielded a value of type str. Yield a dict",
    "yield 'a kind', {}": "the parser yielded the kind 'a kind'",
    "yield {'name': response.html.css_first('h1')}": "the parser yielded an item whose field 'name' has a value of type Lexbor",
    "yield {'name': response.body}": "the parser yielded an item whose field 'name' has a value of type bytes",
    "item = {}; item['self'] = item; yield item": "the parser yielded an item whose field 'self' is nested too deeply",
    "yield {'text': 'x' * 40_000_000}": "the parser yielded more than 32,000,000 characters",
    "yield from [None] * 200_000": "the parser yielded more than 100,000 values",
    "yield {'number': 10 ** 5000}": "the parser yielded an item whose field 'number' has a number that is too large",
}


@pytest.mark.parametrize(("statement", "detail"), MISBEHAVIOR.items())
def test_whatever_the_parser_does_affects_only_that_page(parsers, tmp_path, statement, detail):
    source = f"""
        import os, sys, time
        def product(response):
            print("a line that must not reach the reply")
            if response.url.endswith("/bad"):
                {statement}
            yield {{"url": response.url}}
    """
    options = options_for(write_parser(tmp_path, source))
    before, bad, after = parse(parsers, options, fetched("/before"), fetched("/bad"), fetched("/after"))
    assert bad.detail.startswith(detail)
    assert (bad.error, bad.has_parser_error, bad.document.parser_hash) == (None, True, None)
    assert (bad.document.title, bad.document.links.targets) == ("Shop", ["http://shop.test/next"])
    for each in (before, after):
        assert (each.detail, each.document.parser_hash) == (None, options.parser_hash)
        assert items_of(each) == {"product": [{"url": each.job.url}]}


def test_values_are_converted_to_json(parsers, tmp_path):
    source = """
        from __future__ import annotations
        import collections, dataclasses, datetime, decimal, enum, uuid, pydantic, numpy

        @dataclasses.dataclass
        class Offer:
            price: decimal.Decimal

        class Review(pydantic.BaseModel):
            stars: int

        def product(response):
            response.html.css_first("a").decompose()
            yield {
                "text": "a\\0b\\ud800", "nan": float("nan"), "infinite": decimal.Decimal("inf"), "set": {"b", "a"},
                "day": datetime.date(2026, 3, 4), "time": datetime.datetime(2026, 3, 4, 5, 6), 7: (1, 2),
                "id": uuid.UUID(int=0), "size": enum.Enum("Size", {"L": "large"}).L, "count": numpy.int64(3),
                "offer": Offer(decimal.Decimal("19.99")),
            }
            yield None
            yield Offer(decimal.Decimal(2))
            yield "review", Review(stars=4)
            yield "review", collections.namedtuple("Review", "stars")(4.5)
    """
    (result,) = parse(parsers, options_for(write_parser(tmp_path, source)), fetched("/"))
    first = {
        "text": "a\ufffdb\ufffd", "nan": None, "infinite": None, "set": ["a", "b"], "day": "2026-03-04",
        "time": "2026-03-04T05:06:00", "7": [1, 2], "id": "00000000-0000-0000-0000-000000000000", "size": "large",
        "count": 3, "offer": {"price": 19.99},
    }  # fmt: skip
    assert items_of(result) == {"product": [first, {"price": 2.0}], "review": [{"stars": 4}, {"stars": 4.5}]}
    assert json.loads(result.document.item_fields)[1] == ["review", [["stars", "number"]]]
    assert result.document.links.targets == ["http://shop.test/next"]


@pytest.mark.parametrize(
    ("returned", "items"),
    [
        ("None", {}),
        ("{'a': 1}", {"product": [{"a": 1}]}),
        ("[{'a': 1}, ('review', {'b': 2})]", {"product": [{"a": 1}], "review": [{"b": 2}]}),
        ("'review', {'b': 2}", {"review": [{"b": 2}]}),
        ("response.follow('/x')", {}),
    ],
)
def test_a_parser_may_return_instead_of_yielding(parsers, tmp_path, returned, items):
    options = options_for(write_parser(tmp_path, f"def product(response):\n    return {returned}"))
    (result,) = parse(parsers, options, fetched("/"))
    assert (result.detail, items_of(result)) == (None, items)


def test_what_was_yielded_before_an_exception_is_kept_after_the_items_of_the_rules(parsers, tmp_path):
    source = """
        def product(response):
            yield {"from": "parser"}
            yield response.follow("page/2?utm_source=x#top")
            yield response.follow("mailto:shop@shop.test")
            raise KeyError("price")
    """
    options = options_for(write_parser(tmp_path, source), rules="[items.product]\nfields.name = 'h1'")
    reply = parsers.parse(batches.encode(Batch(options, [fetched("/", b"<base href=/list/>" + PAGE)])))
    (result,), (failure,) = batches.decode(reply.parsed).results, reply.summary.parser_failures
    assert items_of(result) == {"product": [{"name": "Rope"}, {"from": "parser"}]}
    assert (result.document.links.targets[1:], result.document.links.kinds) == (["http://shop.test/list/page/2"], "ay")
    assert 'raise KeyError("price")' in failure.traceback
    assert "user_parser.py" not in failure.traceback


@pytest.mark.parametrize(
    ("body", "content_type", "is_passed"),
    [
        (b"[1]", "application/json", True),
        (b"{}", "application/vnd.api+json; charset=utf-8", True),
        (b" {}", None, True),
        (b"[1]", "application/javascript", True),
        (b"Rate limit exceeded", "text/plain", True),
        (b"a,b", "text/csv", True),
        (b"a,b", "application/octet-stream", True),
        (b"<a/>", "text/xml", True),
        (b"<rss/>", "application/rss+xml", True),
        (b"<svg/>", "image/svg+xml", False),
        (b"\0\1", None, False),
    ],
)
def test_text_responses_are_passed_to_the_parser(parsers, tmp_path, body, content_type, is_passed):
    options = options_for(write_parser(tmp_path, "def product(response):\n    yield {'text': response.text}"))
    (result,) = parse(parsers, options, fetched("/data.csv", body, content_type))
    found = result.document and items_of(result)
    assert found == ({"product": [{"text": body.decode()}]} if is_passed else None)


@pytest.mark.parametrize(
    ("statement", "is_reusable"),
    [
        ("import colorsys, tomlkit, crawlyard.api, lib.words", True),
        ("sys.path.insert(0, 'lib'); import words", False),
        ("importlib.import_module('lib.words')", False),
    ],
)
def test_a_page_is_not_reusable_if_the_hash_misses_code_that_ran(parsers, tmp_path, statement, is_reusable):
    write_parser(tmp_path, "", "lib/words.py")
    options = options_for(write_parser(tmp_path, f"import importlib, sys\ndef product(response):\n    {statement}"))
    results = parse(parsers, options, fetched("/a"), fetched("/b"))
    assert [(each.detail, bool(each.document.parser_hash)) for each in results] == [(None, is_reusable)] * 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def product(response)\n    pass", "importing shop.py raised SyntaxError: expected ':' (shop.py, line 1)"),
        ("import no_such_library", "raised ModuleNotFoundError: No module named 'no_such_library' (shop.py, line 1)"),
        ("def article(response): pass", "shop.py has no function named product. Choose from article"),
        ("from . import words", "Give a file in a package as PACKAGE.shop:product"),
        ("product = 3", "product in shop.py is a value of type int, not a function"),
        ("async def product(response): yield", "product is an async function"),
        ("def product(self, response): pass", "product must take one argument"),
        ("import sys; sys.exit()", "importing shop.py called sys.exit()"),
        ("import os; os._exit(4)", "importing it ended its process with exit status 4"),
        ("import time; time.sleep(100)", "importing shop.py took more than 2 s (shop.py, line 1)"),
    ],
)
def test_a_parser_that_cannot_be_loaded_says_why_and_returns_its_pages(parsers, tmp_path, source, message):
    options = options_for(write_parser(tmp_path, source))
    (result,) = parse(parsers, options, fetched("/"))
    assert (result.error, result.sent_at, result.document) == (ErrorCode.PARSER_UNAVAILABLE, None, None)
    assert message in result.detail


def test_the_check_before_a_crawl_raises_a_usage_error(parsers, tmp_path):
    with pytest.raises(UsageError, match=r"The parser cannot be loaded: shop\.py has no function named product\."):
        parsers.require_user_parser(options_for(write_parser(tmp_path, "")))


def test_each_crawl_and_each_version_of_the_code_has_its_own_process(parsers, tmp_path):
    source = (
        "import helper\ncalls = []\ndef product(response):\n    calls.append(1)\n    yield {helper.NAME: len(calls)}"
    )

    def item(folder, name, crawl_id):
        write_parser(tmp_path / folder, f"NAME = {name!r}", "helper.py")
        options = options_for(write_parser(tmp_path / folder, source))
        return items_of(parse(parsers, options, fetched("/"), crawl_id=crawl_id)[0])["product"][0]

    assert [item("a", "a", 1), item("b", "b", 1), item("a", "a", 1)] == [{"a": 1}, {"b": 1}, {"a": 2}]
    assert [item("a", "c", 1), item("a", "a", 2)] == [{"c": 1}, {"a": 1}]
    assert not list(tmp_path.rglob("__pycache__"))


def test_a_parser_cannot_change_how_another_crawl_is_parsed(parsers, tmp_path):
    source = "import crawlyard.crawling.parsing.reading as r\ndef product(response):\n    r.read_html = None"
    parse(parsers, options_for(write_parser(tmp_path, source)), fetched("/"))
    assert parse(parsers, CrawlOptions().parse_options, fetched("/"))[0].document.title == "Shop"


def test_an_idle_process_that_imported_a_parser_ends(parsers, tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
    options = options_for(write_parser(tmp_path, "import os\ndef product(response):\n    yield {'pid': os.getpid()}"))
    pid = items_of(parse(parsers, options, fetched("/"))[0])["product"][0]["pid"]
    wait_until(lambda: not psutil.pid_exists(pid))


def test_a_slow_batch_is_split_but_never_before_a_page_that_ended_a_process(parsers, tmp_path):
    source = "import os\ndef product(response):\n    if response.url.endswith('/bad'):\n        os._exit(1)"
    options = options_for(write_parser(tmp_path, source))
    assert len(parse(parsers, options, fetched("/a"), fetched("/b"), max_seconds=1e-9)) == 1
    results = parse(parsers, options, fetched("/a"), fetched("/bad"), fetched("/c"), skip=1, max_seconds=1e-9)
    assert [result.has_parser_error for result in results] == [True]
