"""Pagination by position and by key."""

import pytest

from crawlyard.reports.paging import Paging, ResultPage, every_result_page


@pytest.mark.parametrize(
    ("paging", "expected"),
    [
        (Paging(2), ResultPage(["a", "b"], 2)),
        (Paging(2, after=2), ResultPage(["c", "d"], None)),
        (Paging(1, after=1, offset=1, with_total=True), ResultPage(["c"], 3, total=4)),
        (Paging(2, after=9), ResultPage([], None)),
    ],
)
def test_a_list_is_sliced_by_position(paging, expected):
    assert paging.slice(list("abcd")) == expected


@pytest.mark.parametrize(("ids", "pages"), [([], []), ([3, 7], [[3, 7]]), ([3, 7, 8, 20, 21], [[3, 7], [8, 20], [21]])])
def test_reading_by_key_gives_every_item_once(ids, pages):
    def read(paging):
        return [each for each in ids if each > paging.after]

    assert list(every_result_page(read, int, Paging(2))) == pages
