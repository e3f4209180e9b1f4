"""Finds a crawl, and names what its counts are kept by. It uses plain SQL, so `status` need not import SQLModel."""

from crawlyard.runtime.errors import NotFoundError

from .database import Connection, transaction, value

STATES = ("queued", "fetched", "failed", "skipped")
LATENCY_BOUNDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, float("inf"))  # of the histogram, in seconds
RUN_SECONDS = "(run_seconds + coalesce(extract(epoch FROM clock_timestamp() - running_since), 0))::float8"
# Why the crawl in the current row of `crawls` was not merged into its corpus.
CORPUS_NOTE = "(SELECT notes ->> 'left_out' FROM analyses WHERE crawl_id = crawls.id AND kind = 'corpus')"


def tallied(tallies: dict[str, int], group: str) -> dict[str, int]:
    """Picks one group of a crawl's tallies, such as `skipped`, with the largest count first."""
    found = {key.partition(":")[2]: count for key, count in tallies.items() if key.startswith(group + ":")}
    return dict(sorted(found.items(), key=lambda pair: (-pair[1], pair[0])))


def is_id(reference: str | int | None) -> bool:
    """Tells whether the user has given a crawl's id, and not a name or nothing."""
    text = str(reference)
    return text.isascii() and text.isdecimal() and len(text) < 19


def find_crawl(reference: str | int | None) -> int:
    """Returns the id of a crawl, given its id, or a name for the latest of that name, or None for the latest of all."""
    text = "" if reference is None else str(reference)
    with transaction() as db:
        if reference is None:
            found = value(db, "SELECT max(id) FROM crawls")
        elif is_id(text):
            found = value(db, "SELECT id FROM crawls WHERE id = %s", [int(text)])
        else:
            found = text.isprintable() and value(db, "SELECT max(id) FROM crawls WHERE name = %s", [text])
    if not found and reference is None:
        raise NotFoundError("There is no crawl yet: start one with `crawlyard crawl URL`.")
    if not found:
        raise NotFoundError(
            f"There is no crawl {text[:100]!r}, or it has been deleted: `crawlyard list` shows them all."
        )
    return int(found)


def latest_good_crawl(db: Connection, crawl_id: int) -> int:
    """Returns the newest ended crawl of this crawl's name that has not failed, or else the newest of that name."""
    query = "SELECT crawl_id FROM latest_crawls WHERE name = (SELECT name FROM crawls WHERE id = %s)"
    return int(value(db, query, [crawl_id]) or crawl_id)


def has_schedules() -> bool:
    """Tells whether any schedule exists. A worker asks first, because firing one needs SQLModel, which is slow to load."""
    with transaction() as db:
        return bool(value(db, "SELECT EXISTS (SELECT FROM schedules)"))
