"""How a --parser value is stored, and which changes of the code are noticed."""

import re

import pytest

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.parser_reference import absolute_reference, current_hash
from crawlyard.runtime.errors import UsageError
from tests.support.parsers import write_parser

FILES = {
    "shop.py": "import json, prices\ndef product(response):\n    from scrapers.text import clean",
    "prices.py": "import shop",
    "scrapers/text.py": "from . import spaces",
    "scrapers/spaces.py": "",
    "scrapers/books.py": "from .text import clean",
    "unrelated.py": "",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name, source in FILES.items():
        write_parser(tmp_path, source, name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("shop.py:product", "{}/shop.py:product"),
        ("./scrapers/../shop.py:product", "{}/shop.py:product"),
        ("shop:product", "{}/shop:product"),
        ("scrapers.books:book", "{}/scrapers.books:book"),
        ("pytest:main", "pytest:main"),
    ],
)
def test_a_stored_reference_means_the_same_in_any_folder(project, monkeypatch, given, stored):
    assert CrawlOptions(parser=given).parser == (stored := stored.format(project))
    monkeypatch.chdir("/")
    assert CrawlOptions(parser=stored).parser == absolute_reference(given, str(project)) == stored
    assert current_hash(stored)


def test_a_folder_on_the_python_path_is_stored_too(project, monkeypatch):
    monkeypatch.syspath_prepend(project / "scrapers")
    assert CrawlOptions(parser="books:book").parser == f"{project}/scrapers/books:book"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("shop.py", "it must have the form FILE.py:FUNCTION"),
        ("shop.py:", "it must have the form"),
        ("my shop:product", "it must have the form"),
        ("shoop.py:product", "shoop.py does not exist"),
        ("shoop.books:product", "there is no module shoop.books in"),
    ],
)
def test_a_wrong_reference_is_refused(project, given, message):
    with pytest.raises(UsageError, match=f"--parser is not valid: .*{re.escape(message)}"):
        CrawlOptions.checked({"parser": given})


def test_following_only_the_parsers_links_needs_a_parser():
    with pytest.raises(UsageError, match="Add --parser"):
        CrawlOptions.checked({"parser_links_only": True})


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("shop.py:product", {"shop.py", "prices.py", "scrapers/text.py", "scrapers/spaces.py"}),
        ("scrapers.books:book", {"scrapers/books.py", "scrapers/text.py", "scrapers/spaces.py"}),
    ],
)
def test_the_hash_changes_with_the_modules_that_the_parser_imports(project, given, used):
    reference, noticed = absolute_reference(given), set()
    for name in FILES:
        before = current_hash(reference)
        (project / name).write_text(FILES[name] + "\n# changed")
        if current_hash(reference) != before:
            noticed.add(name)
    assert noticed == used


def test_code_that_this_machine_lacks_has_no_hash(project):
    assert [current_hash(each) for each in ("/no/shop.py:product", "/no/shoop.books:book", "shoop:book")] == [None] * 3
