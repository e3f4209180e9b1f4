"""SQL fragments and helpers for reading rows of `crawls`."""

from crawlyard.models.database import Connection, value

RUN_SECONDS = "(run_seconds + coalesce(extract(epoch FROM clock_timestamp() - running_since), 0))::float8"
# Why the crawl in the current row of `crawls` was not merged into its corpus.
CORPUS_NOTE = "(SELECT notes ->> 'left_out' FROM analyses WHERE crawl_id = crawls.id AND kind = 'corpus')"
UNREADABLE_SECRETS = "its secrets cannot be read"  # SQL matches this prefix of `crawls.login_problem`.
UNAVAILABLE_PARSER = "a worker cannot load its parser"  # another prefix of that column


def tallied(tallies: dict[str, int], group: str) -> dict[str, int]:
    """Returns one group of a crawl's counts, largest first. The key `skipped:depth` is in the group `skipped`."""
    found = {key.partition(":")[2]: count for key, count in tallies.items() if key.startswith(group + ":")}
    return dict(sorted(found.items(), key=lambda pair: (-pair[1], pair[0])))


def latest_good_crawl(db: Connection, crawl_id: int) -> int:
    """Returns the newest crawl with the same name that ended without failing or, if there is none, the newest."""
    query = "SELECT crawl_id FROM latest_crawls WHERE name = (SELECT name FROM crawls WHERE id = %s)"
    return int(value(db, query, [crawl_id]) or crawl_id)
