"""CRAWLYARD_* variables."""

import os
from pathlib import Path

import pytest

from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.settings import settings
from tests.support.processes import clean_environment


@pytest.fixture
def read(monkeypatch):
    def with_only(name, text):
        monkeypatch.setattr(os, "environ", clean_environment() | {f"CRAWLYARD_{name}": text})
        return getattr(settings.__wrapped__(), name.lower())

    return with_only


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("HOME", "~/here/../there", Path.home().resolve() / "there"),
        ("DATABASE_URL", "postgres+psycopg://me@host/db", "postgresql://me@host/db"),
        ("DATABASE_URL", "", None),
        ("LEASE_SECONDS", " 7.5 ", 7.5),
        ("lease_seconds", "5", 5),
        ("PARSE_SECONDS", "", 10),
        ("MIN_FREE_MB", "1_000.0", 1000),
        ("LOG_LEVEL", "DEBUG", "debug"),
        ("PASSWORD", " 12 ", " 12 "),
        ("ALLOW_PRIVATE", "Yes", True),
        ("ALLOW_PRIVATE", "off", False),
        ("FLOWER_URL", "http://flower.test/", "http://flower.test/"),
        ("BINARIES", "download", "download"),
    ],
)
def test_a_setting_is_read(read, name, text, expected):
    assert read(name, text) == expected


@pytest.mark.parametrize(
    ("name", "text", "remedy"),
    [
        ("DATABASE_URL", "mysql://host/db", "postgresql://"),
        ("REDIS_URL", "localhost", "redis://"),
        ("REDIS_URL", "redis://host/0", "set both"),
        ("LEASE_SECONDS", "4", "5 or more"),
        ("LEASE_SECONDS", "inf", "a number"),
        ("PARSE_SECONDS", "0", "above 0"),
        ("MIN_FREE_MB", "1.5", "a whole number"),
        ("MIN_FREE_MB", "1 GB", "a whole number"),
        ("LOG_FORMAT", "xml", "text or json"),
        ("ALLOW_PRIVATE", "never", "1 or 0"),
    ],
)
def test_a_bad_setting_is_named_with_its_remedy(read, name, text, remedy):
    with pytest.raises(UsageError, match=f"CRAWLYARD_{name} .*{remedy}"):
        read(name, text)
