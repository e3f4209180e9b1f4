"""Describes an option, so that the flags, forms, REST API and recrawl rules can all be derived from one field."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field


@dataclass(frozen=True)
class Option:
    """Everything that is known about an option, apart from its type."""

    default: Any
    label: str  # its name in the dashboard
    help: str
    group: str  # its section of the dashboard's form
    metavar: str = ""
    hint: str | None = None  # replaces `help` in the form
    example: str | None = None  # shown beside the form field, and if a number cannot be parsed
    choices: dict[str, str] = field(default_factory=dict)  # the label of each value
    # Whether it can change during a crawl, and if so, what the change affects.
    changeable: Literal["urls", "requests", "login"] | None = None
    affects_reuse: bool = False  # A page is reused only from a crawl that had the same value.
    is_identity: bool = False  # It decides who the site thinks the crawler is.
    is_secret: bool = False  # It is stored encrypted, and never shown.
    reaches_private: bool = False  # A remote caller could use it to reach the server's network.
    is_local_only: bool = False  # It runs the user's code, or goes with that, so it can never be set over HTTP.
    reaches_new_hosts: bool = False  # Setting it can lead a crawl to hosts that it did not request before.


def option(default: Any, label: str, help: str, *, limits: dict[str, Any] | None = None, **details: Any) -> Any:
    """Returns the pydantic field for an option. `limits` are pydantic's, such as `ge` and `le`."""
    declared = Field(default, title=label, description=help, **(limits or {}))
    declared.metadata.append(Option(default, label, help, **details))
    return declared
