"""The time limit on DNS lookups."""

import socket
import threading

import pytest

from crawlyard.crawling.http import addresses
from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.records import ErrorCode, Job


@pytest.fixture
def asked(monkeypatch):
    """Replaces the resolver with one that hangs on every name but `quick.test`, and lists the names."""
    names, over = [], threading.Event()

    def getaddrinfo(host, *_, **__):
        names.append(host)
        if host != "quick.test":
            over.wait()
            raise socket.gaierror(socket.EAI_AGAIN, "no answer")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", 0))]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr(addresses, "_resolver", addresses._Resolver())
    yield names
    over.set()


@pytest.mark.parametrize("proxy", [None, "http://proxy.test:1"])
def test_a_look_up_ends_with_the_timeout(asked, proxy):
    result = Client(CrawlOptions(timeout=0.1, proxy=proxy), Cookies([])).fetch(Job(1, "http://hangs.test/"))
    assert result.error is ErrorCode.TIMEOUT
    assert "the DNS lookup of hangs.test took longer than --timeout" in result.detail


def test_look_ups_that_hang_are_shared_and_starve_no_other(asked, monkeypatch):
    monkeypatch.setattr(addresses, "LOOK_UP_SECONDS", 0)
    assert not any(addresses.is_private_host(f"{number % 100}.test") for number in range(300))
    assert addresses.addresses_of("quick.test", seconds=30) == addresses.addresses_of("quick.test") == ("127.0.0.1",)
    assert len(asked) == len(set(asked))
