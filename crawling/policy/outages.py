"""Names the reason why a domain's requests get no response, as the column `domains.hold` stores it."""

import errno
import os

from crawlyard.crawling.records import ErrorCode, Result

NO_RESPONSE = "no_response:"  # The cause follows this prefix.
REFUSED = "refused"


def why_unanswered(result: Result) -> str | None:
    """Returns why a request got no response: `refused` for a refused connection, or else its error code."""
    if result.status is not None:
        return None
    return REFUSED if result.detail == os.strerror(errno.ECONNREFUSED) else str(result.error or ErrorCode.CONNECTION)


def unanswered_cause(hold: str | None) -> str | None:
    """Returns why a domain's requests get no response, if its `hold` says so."""
    return hold.removeprefix(NO_RESPONSE) if hold and hold.startswith(NO_RESPONSE) else None
