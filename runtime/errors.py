"""Defines the errors that a user can act on. Each message names the cause and the remedy."""


class CrawlyardError(Exception):
    """Reports a valid request that could not be carried out."""

    exit_status = 1


class UsageError(CrawlyardError):
    """Reports a request that is wrong in itself."""

    exit_status = 2

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field  # so that a form can show the message beside it


class NotFoundError(CrawlyardError):
    """Reports a crawl or URL that does not exist."""


class ServerAwayError(CrawlyardError):
    """Reports that Postgres or Redis does not answer."""


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
