"""What an audit check is made of."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from msgspec.structs import asdict

from .thresholds import Thresholds

Severity = Literal["error", "warning", "notice"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "notice")


class About(Enum):
    """What a check's findings are about. Its query gives a URL's id, and then the columns named here."""

    PAGE = auto()  # a detail
    GROUP = auto()  # a detail, and the cause that the page shares with others
    ITEMS = auto()  # one thing on the page, such as a link, then its anchor and placement; a row for each
    TARGET = auto()  # a detail; the finding names the links to this URL
    SITE = auto()  # a detail, and how many pages of the URL's host suffer


class Need(Enum):
    """What a crawl must have for a check to run: a condition on the table `crawl`, and what to say if it fails."""

    ANSWERS = ("EXISTS (SELECT FROM audited_pages WHERE status IS NOT NULL)", "no page answered")
    HTML = ("EXISTS (SELECT FROM audited_pages WHERE is_html)", "no HTML page was read")
    CONTENT = ("EXISTS (SELECT FROM audited_pages WHERE is_content)", "no indexable HTML page was read")
    LINKS = ("NOT (options ->> 'no_links')::bool", "crawl without --no-links")
    SITE = ("NOT (options ->> 'list_mode')::bool", "crawl the site, not a --list")
    ROBOTS = ("NOT (options ->> 'ignore_robots')::bool", "crawl without --ignore-robots")
    BANS = ("knows_bans", "robots.txt has too many rules to match in time")
    EXTERNAL = ("(options ->> 'check_external')::bool", "crawl with --check-external")
    ASSETS = ("(options ->> 'check_assets')::bool", "crawl with --check-assets")
    SITEMAPS = ("(options ->> 'sitemaps')::bool OR EXISTS (TABLE listed)", "crawl with --sitemaps")
    LISTED = ("EXISTS (TABLE listed)", "no sitemap was found")
    WHOLE = ("is_whole", "it needs a crawl whose health is ok, with no --depth, --include or --exclude")
    SERVER = ("options ->> 'folder' IS NULL", "crawl the served site, not a folder")
    RECENT = ("NOT is_older", "an earlier release made this crawl: recrawl")
    HTTPS = ("EXISTS (SELECT FROM audited_pages WHERE is_https AND status IS NOT NULL)", "no https:// page answered")
    BOTH_SCHEMES = (
        "EXISTS (SELECT FROM audited_pages WHERE status IS NOT NULL GROUP BY url_host(url) HAVING count(DISTINCT is_https) = 2)",
        "give both the http:// and the https:// address as seeds",
    )
    BOTH_HOSTS = (
        # Not a join: under EXISTS the planner expects an early match, and compares every page with every other.
        "EXISTS (SELECT host FROM audited_pages WHERE status > 0 INTERSECT SELECT 'www.' || host FROM audited_pages "
        "WHERE status > 0)",
        "give the address both with and without www. as seeds",
    )

    def __init__(self, condition: str, otherwise: str) -> None:
        self.condition, self.otherwise = condition, otherwise


@dataclass(frozen=True)
class Check:
    """Describes one kind of fault, and holds the SELECT that finds it.

    The query may read the temporary tables of `tables.py` and `derived.py`.
    It and the title may name any of the `Thresholds`.
    """

    name: str
    severity: Severity
    title: str
    why: str
    fix: str
    query: str
    about: About = About.PAGE
    needs: tuple[Need, ...] = (Need.CONTENT,)

    @property
    def reads_duplicates(self) -> bool:
        """Whether the query names the table `alike`, which takes long to fill. Such checks run last."""
        return bool(re.search(r"\balike\b", self.query))

    def heading(self, thresholds: Thresholds | None = None) -> str:
        """Returns the title, with its threshold filled in."""
        return self.title.format_map(asdict(thresholds or Thresholds()))
