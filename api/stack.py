"""Opens the database, and starts whatever embedded parts are needed."""

import contextlib
import sys
from collections.abc import Iterator

from crawlyard.runtime.embedded.stack import Stack
from crawlyard.runtime.settings import settings


@contextlib.contextmanager
def opened(
    *, workers: bool = False, processes: int | None = None, creates_tables: bool = False, is_brief: bool = False
) -> Iterator[Stack]:
    """Yields once the database is ready.

    The embedded parts run at least until the block ends. `is_brief` is for a process that makes a few queries and
    exits: it does without the pool, which is slow to import.
    """
    if is_brief:
        from crawlyard.models.database import bypass_pool

        bypass_pool()
    stack = Stack()
    try:
        if workers and settings().embeds_workers:
            _prepare_own_database(creates_tables)
            stack.need_workers(processes)
        else:
            stack.need_database()
            _prepare_own_database(creates_tables)
        yield stack
    except Exception:
        from .errors import explaining

        with explaining():  # while the database is still there to be asked
            raise
    finally:
        if database := sys.modules.get("crawlyard.models.database"):
            database.close_connections()
        stack.leave()


def is_outage(error: BaseException) -> bool:
    """Tells whether an error means only that the database is away for now."""
    from crawlyard.models import database

    return database.is_outage(error)


def _prepare_own_database(creates_tables: bool) -> None:
    """Creates the tables in an empty database of the user's.

    An upgrade waits for `migrate`, as old workers may still run.
    """
    if not settings().embeds_postgres:
        from crawlyard.models import schema

        if creates_tables and schema.current_revision() is None:
            schema.migrate()
        schema.require_current()
