"""Compares two crawls, using the SQL function `detailed_diff`, which users can also call."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from crawlyard.crawling.policy.typed_urls import parse_seed
from crawlyard.models.database import ANALYSIS_LIMITS, Connection, Record, records, transaction
from crawlyard.reports.audit.check import SEVERITIES, Severity
from crawlyard.reports.audit.checks import CHECKS_BY_NAME
from crawlyard.reports.audit.profiles import config_of
from crawlyard.reports.crawls import baseline_of, list_crawls
from crawlyard.reports.paging import Paging
from crawlyard.reports.queries import read_values
from crawlyard.reports.status import current_status
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import CrawlyardError, UsageError

from .refresh import refresh_for_diff

CHANGES = (
    "added", "gone", "status", "redirect", "title", "description", "h1", "canonical", "indexable", "text",
    "extracted", "links", "images", "file", "finding_new", "finding_fixed", "not_checked",
)  # fmt: skip
FAIL_CONDITIONS = ["any", *(change for change in CHANGES if not change.startswith("finding")), *SEVERITIES]


MAX_PASSAGE = 500
_CONTEXT = 60
_SENTENCE_ENDS = (". ", "! ", "? ", "。", "！", "？")

_DIFF = "SELECT * FROM detailed_diff(%s, %s, %s, %s) ORDER BY array_position(%s::text[], change), url, old, new"

# Reads both texts of each page whose text differs. It avoids nested loops for the same reason as `compare_crawls`.
_ONLY_HASH_JOINS = "SET LOCAL enable_nestloop = off; SET LOCAL enable_mergejoin = off"
_TEXTS = """
    WITH side AS MATERIALIZED (
        SELECT crawl_id, url, page_key(url, %(a)s, %(b)s) AS key, (SELECT text_hash FROM documents WHERE url_id = id)
        FROM urls WHERE crawl_id IN (%(old)s, %(new)s))
    SELECT b.url, (SELECT text FROM texts WHERE hash = a.text_hash), (SELECT text FROM texts WHERE hash = b.text_hash)
    FROM side a JOIN side b USING (key) WHERE a.crawl_id = %(old)s AND b.crawl_id = %(new)s AND a.text_hash <> b.text_hash"""

# The checks that could run on only one of the two crawls.
_NOT_COMPARED = """
    SELECT name FROM audits, unnest(comparable) name
    WHERE crawl_id IN (%(old)s, %(new)s) AND profile = audit_profile(crawl_id, %(new)s) AND %(old)s <> %(new)s
    GROUP BY name HAVING count(*) = 1 ORDER BY name"""


class Change(Struct):
    """One difference in one URL between two crawls."""

    url: str
    change: str
    old: str | None
    new: str | None
    detail: str | None = None


class Diff(Struct):
    """The changes from one crawl to another. `checks_not_compared` lists the audit checks that ran on only one.

    `cut_short` has the ids of the crawls whose health is not `ok`, and `failed` the ids of those that failed.
    `severities` has the severity of each check that has new findings, under the new crawl's config.
    """

    old_id: int
    new_id: int
    changes: list[Change]
    checks_not_compared: list[str] = []
    cut_short: list[int] = []
    failed: list[int] = []
    severities: dict[str, Severity] = {}

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(each.change for each in self.changes))

    @property
    def conditions_met(self) -> set[str]:
        """The values of --fail-on that this diff triggers: kinds of change, severities of new findings, and `any`.

        A failed crawl triggers all of them, because nothing can be ruled out.
        """
        if self.failed:
            return {*self.counts, *FAIL_CONDITIONS}
        met = set(self.counts)
        for severity in self.severities.values():
            met.update(SEVERITIES[SEVERITIES.index(severity) :])
        return met | {"any"} if met - {"finding_fixed"} else met


def mapped_hosts(mapping: str | None) -> list[str | None]:
    """Parses HOST=HOST into its two hosts."""
    if not mapping:
        return [None, None]
    if len(sides := mapping.split("=")) != 2:
        raise UsageError("--map-host is not valid. Use the form staging.example.com=example.com.")
    return [parse_seed(side).split("/")[2] for side in sides]


def changed_passages(old: str, new: str) -> tuple[str | None, str | None]:
    """Returns the sentences that were removed, and those that were added. `…` marks omitted text."""
    before, after = Counter(_sentences(old)), Counter(_sentences(new))
    removed, added = " … ".join(before - after), " … ".join(after - before)
    if not removed and not added:  # the same sentences in another order
        removed, added = old, new
    # Menus and lists have no full stops, so one "sentence" may be long.
    start = max(_common_length(removed, added) - _CONTEXT, 0)
    end = max(_common_length(removed[start:][::-1], added[start:][::-1]) - _CONTEXT, 0)
    return _excerpt(removed, start, end), _excerpt(added, start, end)


def _sentences(text: str) -> list[str]:
    # This is ten times as fast as a regular expression. Stored text never contains NUL.
    for end in _SENTENCE_ENDS:
        text = text.replace(end, end[0] + "\x00")
    return text.split("\x00")


def _common_length(a: str, b: str) -> int:
    """Returns the length of the longest prefix that two texts share."""
    return bisect_left(range(min(len(a), len(b))), True, key=lambda last: a[: last + 1] != b[: last + 1])


def _excerpt(text: str, start: int, from_end: int) -> str | None:
    stop = min(len(text) - from_end, start + MAX_PASSAGE)
    return ("…" * (start > 0) + text[start:stop] + "…" * (stop < len(text))) or None


def _add_passages(db: Connection, found: list[Record], given: Record) -> None:
    """Replaces the word counts of text changes with the changed sentences, and moves the counts to `detail`."""
    if not (by_url := {row["url"]: row for row in found if row["change"] == "text"}):
        return
    db.execute(_ONLY_HASH_JOINS)
    with db.cursor("texts") as cursor:
        for url, old, new in cursor.execute(_TEXTS, given):
            if (row := by_url.pop(url, None)) and old is not None and new is not None:
                row["detail"] = f"{row['old']} → {row['new']}"
                row["old"], row["new"] = changed_passages(old, new)


def changes(old_id: int, new_id: int, mapping: str | None = None, *, with_passages: bool = True) -> list[Record]:
    """Lists the changes from one crawl to another. It compares the stored findings, without auditing again."""
    host_a, host_b = mapped_hosts(mapping)
    with transaction(limits=ANALYSIS_LIMITS) as db:
        found = records(db, _DIFF, [old_id, new_id, host_a, host_b, list(CHANGES)])
        if with_passages:
            _add_passages(db, found, {"old": old_id, "new": new_id, "a": host_a, "b": host_b})
    return found


def diff(old_id: int | None, new_id: int, map_host: str | None = None) -> Diff:
    """Audits both crawls and lists the changes. `old_id` defaults to the baseline, or else the previous crawl."""
    old_id = old_id or baseline_of(current_status(new_id)) or _crawl_before(new_id)
    refresh_for_diff(old_id, new_id)
    found = [Change(**row) for row in changes(old_id, new_id, map_host)]
    healths = {crawl_id: current_status(crawl_id).health for crawl_id in (old_id, new_id)}
    cut_short = [crawl_id for crawl_id, health in healths.items() if health != "ok"]
    failed = [crawl_id for crawl_id, health in healths.items() if health == "failed"]
    not_compared = read_values(_NOT_COMPARED, {"old": old_id, "new": new_id})
    severities = severities_of(new_id, (each.new for each in found if each.change == "finding_new"))
    return Diff(old_id, new_id, found, not_compared, cut_short, failed, severities)


def severities_of(crawl_id: int, names: Iterable[str | None]) -> dict[str, Severity]:
    """Returns the severities of these checks under a crawl's config."""
    config, checks = config_of(crawl_id), (CHECKS_BY_NAME[name] for name in names if name)
    return {check.name: config.severity_of(check) or check.severity for check in checks}


def _crawl_before(crawl_id: int) -> int:
    if not (earlier := list_crawls(Paging(1, crawl_id), current_status(crawl_id).name).items):
        message = f"Crawl {crawl_id} is the first one with its name, so there is nothing to compare it with."
        raise CrawlyardError(message, advice=Advice("recrawl", {"crawl": crawl_id}))
    return earlier[0].id
