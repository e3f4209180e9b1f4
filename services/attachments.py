"""Attaches the metrics of a Search Console, analytics or backlink export to a crawl name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.typed_urls import parse_seed
from crawlyard.crawling.policy.urls import (
    host_of,
    host_without_www,
    standard_url,
    strip_parameters,
    target_of,
    without_secrets,
)
from crawlyard.frontier import outbox
from crawlyard.models.database import (
    ANALYSIS_LIMITS,
    Connection,
    Record,
    as_json,
    lock_part_of_crawl,
    records,
    transaction,
    value,
    values,
)
from crawlyard.reports.db_errors import translate_db_errors
from crawlyard.reports.queries import read_values
from crawlyard.reports.status import Status
from crawlyard.runtime.errors import UsageError
from crawlyard.runtime.wording import plural

from .lists.files import OnProblem, report_problems
from .lists.metric_names import is_summable, ranking_metric, snake_case
from .lists.metrics import Metrics, read_metrics
from .lists.options import ListOptions

# The crawl's origins. The first is the one with the most working pages.
_ORIGINS = """SELECT substring(url FROM '^[^/]+//[^/]+') FROM pages WHERE crawl_id = %s
              GROUP BY 1 ORDER BY count(*) FILTER (WHERE ok) DESC, min(id)"""
_SAVE = """
    INSERT INTO attachments VALUES (%(name)s, %(names)s, %(counts)s, %(rank_by)s) ON CONFLICT (name) DO UPDATE
    SET metric_names = excluded.metric_names, count_names = excluded.count_names, rank_by = excluded.rank_by"""
_DROP_OLD_VALUES = (
    "UPDATE attached_urls SET metrics = metrics - %(new)s::text[] WHERE name = %(name)s AND metrics ?| %(new)s"
)
_ADD_VALUES = """
    INSERT INTO attached_urls SELECT %(name)s, md5(key)::uuid, key, value FROM jsonb_each(%(by_url)s)
    ON CONFLICT (name, url_hash) DO UPDATE SET metrics = attached_urls.metrics || excluded.metrics"""
_DROP_EMPTY = "DELETE FROM attached_urls WHERE name = %(name)s AND metrics = '{}'"
_COUNT_CRAWLED = """
    SELECT count(*) FROM jsonb_object_keys(%(by_url)s) attached
    WHERE EXISTS (SELECT FROM equivalent_urls(%(crawl)s, attached) WHERE state IS NOT NULL)"""
_EMAIL_IN_QUERY = re.compile(r"=[\w.+-]{1,64}(?:@|%40)[\w-]+\.[a-z]", re.I)
_EXPIRE_AUDITS = "UPDATE analyses SET revision = -1 WHERE crawl_id = ANY(%s) AND starts_with(kind, 'audit')"


class Attached(Struct):
    """The result of attaching a file. Of its `urls`, the crawl has `crawled`, and `elsewhere` are on other hosts.

    `metrics` lists the file's columns, and `replaced` those that an earlier file had too. `rank_by` ranks the findings.
    """

    name: str
    urls: int
    crawled: int
    elsewhere: int
    metrics: list[str]
    replaced: list[str]
    rank_by: str


@translate_db_errors()
def attach(
    crawl: Status,
    content: bytes,
    file_name: str,
    options: ListOptions,
    *,
    rank_by: str | None = None,
    from_host: str | None = None,
    on_problem: OnProblem,
    on_note: OnProblem = str,
) -> Attached:
    """Stores a file's metrics under a crawl's name. They replace those with the same names, and the others are kept."""
    origins = read_values(_ORIGINS, [crawl.id])
    found = _read(crawl, content, file_name, options, origins[0], from_host)
    on_note(found.note)
    report_problems(found.problems, on_problem)
    _drop_private_urls(found, on_problem)
    sites = set(map(host_without_www, origins))
    if (elsewhere := sum(host_without_www(url) not in sites for url in found.by_url)) == len(found.by_url):
        other = host_of(next(iter(found.by_url)))
        raise UsageError(
            f"The URLs in {file_name} are on {other}, but {crawl.name} is a crawl of {origins[0]}. Check that it is the right "
            f"file. To use the live site's data for a staging site, use --from-host {other}."
        )
    given = {"name": crawl.name, "crawl": crawl.id, "new": found.names, "by_url": as_json(found.by_url)}
    with _changing_attachments(crawl.name) as db:
        old = next(iter(records(db, "SELECT * FROM attachments WHERE name = %s", [crawl.name])), None)
        given |= (columns := _columns_after(old, found.names, rank_by))
        for statement in (_SAVE, _DROP_OLD_VALUES, _ADD_VALUES, _DROP_EMPTY):
            db.execute(statement, given)
        crawled = value(db, _COUNT_CRAWLED, given)
    replaced = [name for name in found.names if old and name in old["metric_names"]]
    return Attached(crawl.name, len(found.by_url), crawled, elsewhere, found.names, replaced, columns["rank_by"])


@translate_db_errors()
def detach(name: str) -> bool:
    """Removes all the data that is attached to a name. Returns False if there was none."""
    with _changing_attachments(name) as db:
        return bool(value(db, "DELETE FROM attachments WHERE name = %s RETURNING true", [name]))


def _drop_private_urls(found: Metrics, on_problem: OnProblem) -> None:
    """Analytics record visitors' own links, such as password resets. They must be neither stored nor requested."""
    if private := [url for url in found.by_url if without_secrets(url) != url or _EMAIL_IN_QUERY.search(url)]:
        example = without_secrets(private[0]).partition("?")[0][:200]
        on_problem(f"Skipped {plural(len(private), 'URL')} with a token or an email address, starting with {example}.")
    for url in private:
        del found.by_url[url]
    if not found.by_url:
        raise UsageError(
            "Every URL in the file contains a token or an email address. Export the pages without their query strings."
        )


def _read(
    crawl: Status, content: bytes, name: str, options: ListOptions, origin: str, from_host: str | None
) -> Metrics:
    try:
        moved = from_host and host_without_www(parse_seed(from_host))
    except UsageError:
        raise UsageError("--from-host must be a host name, such as www.example.com.", "from_host") from None
    stripped = CrawlOptions.from_stored(crawl.options).stripped_parameters

    def as_crawled(url: str) -> str:
        url = origin + target_of(url) if host_without_www(url) == moved else url
        return standard_url(strip_parameters(url, stripped))

    return read_metrics(content, name, options, site=origin, rewrite=as_crawled)


def _columns_after(old: Record | None, new_names: list[str], wanted: str | None) -> Record:
    """Lists a name's metrics after a file is attached, and chooses the one that ranks findings."""
    names = list(dict.fromkeys([*(old["metric_names"] if old else ()), *new_names]))
    if not (counts := list(filter(is_summable, names))):
        raise UsageError(
            f"The file has only rates or averages ({', '.join(names)}). Export it with a count, such as clicks or sessions."
        )
    if wanted and snake_case(wanted) not in counts:
        raise UsageError(
            f"Findings cannot be ranked by {wanted[:50]!r}. Set --rank-by to one of {', '.join(counts)}.", "rank_by"
        )
    # A choice that differs from the automatic one was the user's, so it is kept.
    chosen_before = old["rank_by"] if old and old["rank_by"] != ranking_metric(old["count_names"]) else None
    rank_by = snake_case(wanted) if wanted else chosen_before or ranking_metric(counts)
    return {"names": names, "counts": counts, "rank_by": rank_by}


@contextmanager
def _changing_attachments(name: str) -> Iterator[Connection]:
    """Opens a transaction that also marks the audits of the name's crawls as out of date."""
    with transaction(limits=ANALYSIS_LIMITS) as db:
        crawl_ids = values(db, "SELECT id FROM crawls WHERE name = %s ORDER BY id", [name])
        for crawl_id in crawl_ids:  # This waits for any audit in progress, which would save results from the old data.
            lock_part_of_crawl(db, crawl_id, "audit")
        yield db
        db.execute(_EXPIRE_AUDITS, [crawl_ids])
        if latest := value(db, "SELECT max(id) FROM crawls WHERE name = %s AND health <> 'failed'", [name]):
            outbox.add_follow_ups(db, latest)
