"""Runs the command in this process, which is much faster than starting a new one."""

import contextlib
import os
from unittest import mock

from click.testing import CliRunner

from crawlyard.cli.main import crawlyard
from crawlyard.frontier import queues
from crawlyard.models import database
from crawlyard.runtime.home import home
from crawlyard.runtime.settings import settings


def reload_settings():
    database.close_connections()
    for cached in (settings, home, queues.client):
        cached.cache_clear()


@contextlib.contextmanager
def environment(variables):
    """Makes this process use other environment variables, and so perhaps other servers, until the block ends."""
    try:
        with mock.patch.dict(os.environ, variables):
            reload_settings()
            yield
    finally:
        reload_settings()


def invoke(*arguments, env=None, status=0, input=None):
    """Runs a command with `env` added to the environment, checks its exit status, and returns click's result."""
    # Short commands switch the connection pool off, for what is usually the rest of their process.
    with environment(env) if env else contextlib.nullcontext(), mock.patch.object(database, "_is_pooled", True):
        result = CliRunner().invoke(crawlyard, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result
