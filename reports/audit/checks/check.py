"""What an audit check is made of."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "notice"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "notice")
DEEP = 5  # a page more links than this from a seed is deep


@dataclass(frozen=True)
class Check:
    """Describes one kind of fault, and holds the SELECT that finds it.

    The query gives a URL's id and a line of detail. It may read the temporary tables that `audit/runner.py` builds:
    `p` (pages), `l` (links), `hop` (redirects), `alike` (duplicates) and `far` (pages far from every seed).
    """

    name: str
    severity: Severity
    title: str
    why: str
    fix: str
    query: str
    names_sources: bool = False  # each finding lists pages that link to its URL
    merges_rows: bool = False  # the query may give a URL many rows, which become one finding: "X and 2 more"
