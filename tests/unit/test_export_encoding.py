"""Real parsers read back what the exports write."""

import csv
import io
import json

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from crawlyard.reports.export.encoding import cell, delimited
from crawlyard.reports.export.markdown import FRONT_MATTER, front_matter

AWKWARD = "\x00\x1b\x7f\x85\x9f\xa0\u2028\ufeff\ufffe\uffff😀\"'\\:#-,;\t\r\n ="
texts = st.text(st.sampled_from(AWKWARD) | st.characters(codec="utf-8"))


@pytest.mark.parametrize("loader", [yaml.SafeLoader, yaml.CSafeLoader])
@given(title=texts.filter(bool))
@example(title="a\x7f")
@example(title="a\uffff")
@example(title="a\n---\nb: c")
@example(title="null")
def test_front_matter_gives_back_any_title(loader, title):
    written = front_matter(dict.fromkeys(FRONT_MATTER) | {"url": "http://h/", "title": title})
    opening, *lines, closing = written.decode().splitlines()
    assert (opening, closing) == ("---", "---")
    assert yaml.load("\n".join(lines), loader) == {"url": "http://h/", "title": title}


def read_back(values, separator):
    fields = [f"f{number}" for number in range(len(values))]
    written = b"".join(delimited([dict(zip(fields, values, strict=True))], fields, separator)).decode("utf-8-sig")
    _, row = csv.reader(io.StringIO(written, newline=""), delimiter=separator)
    return row


@given(st.lists(texts, min_size=1, max_size=4), st.sampled_from(",\t"))
@example([""], ",")
def test_any_text_stays_in_its_cell(values, separator):
    assert read_back(values, separator) == list(map(cell, values))


@pytest.mark.parametrize("nested", [[{"@type": "Book", "new": True, "isbn": None}], [["a"], "b"], [None], {"a": "é"}])
def test_nested_data_is_json(nested):
    assert json.loads(read_back([nested], ",")[0]) == nested


def test_csv_quotes_every_separator_that_a_spreadsheet_may_use():
    row = {"a": "x;y", "b": "x\ty", "c": ["noindex", "nofollow"], "d": None, "e": -1.5}
    assert list(delimited([row], list(row), ","))[1] == b'"x;y","x\ty",noindex nofollow,,-1.5\r\n'
