"""Defines the errors that a user can act on. Each message names the cause and the remedy."""

from .advice import Advice, with_advice


class CrawlyardError(Exception):
    """A valid request could not be carried out. As a string, it is the message followed by any advice."""

    exit_status = 1

    def __init__(self, message: str, *, advice: Advice | None = None) -> None:
        super().__init__(with_advice(message, advice))
        self.message, self.advice = message, advice


class UsageError(CrawlyardError):
    """The request itself is not valid."""

    exit_status = 2

    def __init__(self, message: str, field: str | None = None, *, advice: Advice | None = None) -> None:
        super().__init__(message, advice=advice)
        self.field = field  # lets a form show the message next to the field


class NotFoundError(CrawlyardError):
    """The crawl, URL or other object does not exist."""


class PermissionDeniedError(CrawlyardError):
    """The database role lacks a privilege that the operation needs."""


class ServerAwayError(CrawlyardError):
    """Postgres or Redis is unavailable."""


class NoConnectionError(ServerAwayError):
    """Postgres is running, but has reached its connection limit."""

    REMEDY = "close other sessions, raise the limit, or use PgBouncer"


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
