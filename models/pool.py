"""The SQLAlchemy engine. SQLModel sessions and plain SQL share its connection pool."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import cast

import psycopg
import sqlalchemy as sa

from .database import NO_LIMITS, Connection, apply_settings, connect

IDLE_CONNECTIONS = 2  # kept low, because the role may have a connection limit that other processes share

engine = sa.create_engine(
    "postgresql+psycopg://",
    creator=connect,
    pool_size=IDLE_CONNECTIONS,
    max_overflow=-1,
    pool_use_lifo=True,
    pool_pre_ping=True,  # The server may have restarted while a connection was idle.
    use_native_hstore=False,
)
os.register_at_fork(after_in_child=lambda: engine.dispose(close=False))


@contextmanager
def pooled_connection() -> Iterator[Connection]:
    """Borrows a psycopg connection. The pool rolls back whatever is not committed."""
    with closing(engine.raw_connection()) as borrowed:
        try:
            yield cast(Connection, borrowed.driver_connection)
        except psycopg.errors.LockNotAvailable:
            raise  # The connection is still usable, and this error is frequent while a crawl is locked.
        except BaseException:
            borrowed.invalidate()  # It may be broken, or in the middle of a COPY.
            raise


def driver_connection(connection: sa.Connection) -> Connection:
    return cast(Connection, connection.connection.driver_connection)


@sa.event.listens_for(engine, "begin")
def _on_begin(connection: sa.Connection) -> None:
    apply_settings(driver_connection(connection), limits=NO_LIMITS)


@sa.event.listens_for(engine, "handle_error")
def _raise_psycopg_errors(context: sa.engine.ExceptionContext) -> None:
    """Unwraps SQLAlchemy's errors, so that callers catch only psycopg's and no message quotes query parameters."""
    if isinstance(context.original_exception, psycopg.Error) and not context.is_pre_ping:
        raise context.original_exception
