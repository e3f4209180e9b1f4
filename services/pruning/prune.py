"""Frees disk space by deleting old crawls and orphaned rows."""

import re
from collections.abc import Callable
from datetime import timedelta

from msgspec import Struct

from crawlyard.models.database import SCHEMA, transaction
from crawlyard.reports.db_errors import LockedError, in_steps, translate_db_errors
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import plural, size
from crawlyard.services.corpus import sync as corpus

from . import orphans, retention, space
from .crawls import delete_crawl

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


class PrunedCrawl(Struct):
    """A crawl that `prune` deleted, or would delete."""

    id: int
    name: str


class Pruned(Struct):
    """What `prune` removed, or with `dry_run` would remove.

    `rows` counts the orphaned rows by table, excluding the pages of `crawls`. `domains_left` counts the unused domains
    that remain because their table was busy. The byte counts cover all our tables and indexes.
    """

    dry_run: bool
    crawls: list[PrunedCrawl]
    rows: dict[str, int]
    domains_left: int
    compacted: bool
    bytes_before: int
    bytes_after: int
    corpora: list[str]  # the names whose corpus is deleted with its last crawl


@in_steps("Some data may already have been removed. Prune again to remove the rest.")
@translate_db_errors()
def prune(
    *,
    older_than: str | timedelta | None = None,
    keep: int | None = None,
    delete_last_good: bool = False,
    compact: bool = False,
    dry_run: bool = False,
    on_step: Callable[[str], object] = lambda _: None,
) -> Pruned:
    """Deletes orphaned rows, and the ended crawls that exceed every limit given in `older_than` and `keep`.

    Each name's last good crawl is kept unless `delete_last_good` is set. `on_step` receives progress messages.
    """
    age = None if older_than is None else _parse_age(older_than)
    retention.check_keep(keep)
    if delete_last_good and age is None and keep is None:
        raise UsageError("--delete-last-good needs --older-than or --keep, which choose the crawls to delete.")
    bytes_before = sum(space.table_sizes().values())
    rows = orphans.count_orphans() if dry_run else orphans.delete_orphans()
    crawls, corpora = _delete_old_crawls(age, keep, delete_last_good, dry_run, on_step)
    if dry_run:
        rows["domains"], domains_left = len(orphans.lapsed_domains([crawl.id for crawl in crawls])), 0
    else:
        rows["domains"], domains_left = orphans.delete_lapsed_domains()
    if compact:
        _compact(dry_run, on_step)
    return Pruned(
        dry_run=dry_run,
        crawls=crawls,
        corpora=corpora,
        rows=dict(sorted((+rows).items())),
        domains_left=domains_left,
        compacted=compact and not dry_run,
        bytes_before=bytes_before,
        bytes_after=sum(space.table_sizes().values()),
    )


def _parse_age(given: str | timedelta) -> timedelta:
    """Reads an age. It must have a unit: 30, meant as days and read as seconds, would delete nearly every crawl."""
    age = given if isinstance(given, timedelta) else timedelta()
    if found := re.fullmatch(r"([0-9]{1,8}(?:\.[0-9]+)?) ?([smhdw])", str(given).strip().lower()):
        age = timedelta(seconds=float(found[1]) * _UNIT_SECONDS[found[2]])
    if age <= timedelta():
        message = f"--older-than {str(given)[:50]!r} is not valid. Use a duration above 0, such as 12h, 30d or 8w."
        raise UsageError(message, "older_than")
    return age


def _delete_old_crawls(
    age: timedelta | None, keep: int | None, delete_last_good: bool, dry_run: bool, on_step: Callable[[str], object]
) -> tuple[list[PrunedCrawl], list[str]]:
    """Returns the crawls that were deleted, and the names whose corpus was deleted with them."""
    with transaction() as db:
        old = retention.old_crawls(db, age, keep)
    chosen = []
    for crawl_id, name, is_last_good in old:
        if delete_last_good or not is_last_good:
            chosen.append(PrunedCrawl(crawl_id, name))
        else:
            why = f"no newer good crawl of {name} replaces it"
            on_step(f"Keeping crawl {crawl_id}, because {why}. To delete it, add --delete-last-good.")
    corpora = corpus.corpora_deleted_with([crawl.id for crawl in chosen])
    verb, deleted = "Would delete" if dry_run else "Deleted", []
    for crawl in chosen:
        with translate_db_errors(crawl.id):
            if dry_run or delete_crawl(crawl.id, only_if_settled=True):
                on_step(f"{verb} crawl {crawl.id} ({crawl.name}).")
                deleted.append(crawl)
            elif crawl.name in corpora:
                corpora.remove(crawl.name)
    for name in corpora:
        on_step(f"{verb} the corpus of {name} (the latest copy of each page) along with its last crawl.")
    return deleted, corpora


def _compact(dry_run: bool, on_step: Callable[[str], object]) -> None:
    sizes = space.table_sizes()
    largest = ", ".join(f"{table} ({size(sizes[table])})" for table in list(sizes)[:-4:-1])
    on_step(
        f"Compacting {'would lock' if dry_run else 'will lock'} each of the {plural(len(sizes), 'table')} in the schema "
        f"{SCHEMA} in turn, and needs disk space for a copy of each. Crawls and queries wait while a table is locked. "
        f"The largest tables are {largest}."
    )
    if not dry_run and (busy := space.compact_tables(list(sizes))):
        raise LockedError(
            f"Could not compact {', '.join(busy)}: still in use after {space.LOCK_SECONDS:g} s. Everything else is done. "
            "Pause the running crawls, end any backup or open transaction (see pg_stat_activity), and try again."
        )
