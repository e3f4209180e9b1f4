"""SQLModel sessions, for ordinary reads and writes. Importing this module takes a few tenths of a second."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlmodel import Session

from .database import Connection, Limits, apply_settings
from .pool import driver_connection, engine


@contextmanager
def session_scope(*, by_index: bool = False, limits: Limits | None = None) -> Iterator[Session]:
    """Yields a session, and commits if the block ends without an error. Its objects stay readable afterwards.

    The arguments are the same as for `database.transaction`.
    """
    with Session(engine, expire_on_commit=False) as session, session.begin():
        apply_settings(connection_of(session), by_index=by_index, limits=limits)
        yield session


def connection_of(session: Session) -> Connection:
    """Flushes the session and returns its connection, so that SQL statements can join its transaction."""
    session.flush()
    return driver_connection(session.connection())
