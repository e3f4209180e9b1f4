"""Opens the database, and starts whatever embedded parts are needed."""

import contextlib
import sys
from collections.abc import Iterator

from crawlyard.runtime.embedded.stack import Stack
from crawlyard.runtime.settings import settings


@contextlib.contextmanager
def opened(*, workers: bool = False, processes: int | None = None, creates_tables: bool = False) -> Iterator[Stack]:
    """Yields once the database is ready for use. The embedded parts run at least until the block ends."""
    stack = Stack()
    try:
        if workers and settings().embeds_workers:
            _prepare_own_database(creates_tables)
            stack.need_workers(processes)
        else:
            stack.need_database()
            _prepare_own_database(creates_tables)
        yield stack
    finally:
        if database := sys.modules.get("crawlyard.models.database"):
            database.close_connections()
        stack.leave()


def _prepare_own_database(creates_tables: bool) -> None:
    """An empty database of the user's gets its tables. An upgrade waits for `migrate`, as old workers may still run."""
    if not settings().embeds_postgres:
        from crawlyard.models import schema

        if creates_tables and schema.current_revision() is None:
            schema.migrate()
        schema.require_current()
