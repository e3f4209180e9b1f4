"""How much each crawl may have in Redis."""

import pytest

from crawlyard.frontier.batches import Backlog, Entry, name_hosts

MB = 1_000_000


@pytest.mark.parametrize(
    ("waiting", "free", "state", "has_room"),
    [
        ([(1, "fetched", 59)], None, "fetched", True),
        ([(1, "fetched", 62)], None, "fetched", False),
        ([(1, "fetched", 62)], None, "parsed", True),
        ([(2, "fetched", 500)], None, "fetched", True),
        ([(1, "fetched", 5)], 35, "fetched", True),
        ([(1, "fetched", 8)], 32, "fetched", False),
        ([(1, "fetched", 8), (1, "parsed", 6)], 26, "parsed", True),
        ([(1, "fetched", 8), (1, "parsed", 10)], 22, "parsed", False),
        ([(2, "parsed", 20)], 10, "fetched", True),
        ([], 3, "fetched", False),
    ],
)
def test_whether_a_crawl_may_add_a_batch_of_four_megabytes(waiting, free, state, has_room):
    entries = [Entry("", crawl_id, 0, its_state, size * MB) for crawl_id, its_state, size in waiting]
    assert Backlog(entries, free and free * MB).has_room(1, state, 4 * MB) is has_room


def test_a_truncated_list_of_hosts_says_so():
    assert name_hosts("aab") == "a, b"
    assert name_hosts("abcde") == "a, b, c and 2 more"
