"""Decides when the command and the dashboard should offer to change a crawl's credentials."""

from crawlyard.frontier.stored_options import UNREADABLE_SECRETS
from crawlyard.reports.status import Status


def is_logged_out(status: Status) -> bool:
    """Checks whether a crawl is paused because its login was lost or refused, and not because of the secret key."""
    return status.login_problem is not None and not status.login_problem.startswith(UNREADABLE_SECRETS)
