"""The scripts and stylesheets that the rendered pages of a crawl share."""

import pytest

from crawlyard.crawling.browser.page_requests import MAX_CACHED_BYTES, _shared_resource
from crawlyard.crawling.http.client import Resource


@pytest.mark.parametrize(
    ("status", "size", "loads"),
    [(200, 10, 1), (404, 10, 1), (429, 10, 2), (503, 10, 2), (200, MAX_CACHED_BYTES + 1, 2)],
)
def test_a_resource_is_loaded_once_unless_it_is_a_temporary_error_or_too_large(status, size, loads):
    loaded = []

    def load():
        loaded.append(Resource(status=status, headers={}, body=bytes(size)))
        return loaded[-1]

    for _ in range(2):
        assert _shared_resource(1, f"http://a.test/{status}/{size}", load).status == status
    assert len(loaded) == loads
