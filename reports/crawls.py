"""Finds and lists crawls. It uses plain SQL, which saves `status` and `list` the 0.3 s of importing SQLModel."""

from dataclasses import asdict

from crawlyard.models.database import records, transaction, value, values
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.errors import NotFoundError

from .db_errors import translate_db_errors
from .paging import Paging, ResultPage
from .status import SELECT_STATUS, Status, status_from

_OLDER_CRAWLS = "(%(after)s = 0 OR id < %(after)s) AND (%(name)s::text IS NULL OR name = %(name)s)"
_BASELINE = """
    SELECT id FROM crawls WHERE name = %(name)s AND id < %(id)s AND health <> 'failed'
                            AND (options ->> 'list_mode')::bool = %(list_mode)s
    ORDER BY %(is_ok)s AND health <> 'ok', id DESC LIMIT 1"""
_LATEST_OF_NAMES = """
    SELECT max(id) FROM crawls WHERE starts_with(name, %(prefix)s) AND (%(name)s::text IS NULL OR name = %(name)s)
                                 AND fetched > 0 AND health IS DISTINCT FROM 'failed'
    GROUP BY name ORDER BY 1"""


def is_id(reference: str | int | None) -> bool:
    """Tells whether the user has given a crawl's id, and not a name or nothing."""
    text = str(reference)
    return text.isascii() and text.isdecimal() and len(text) < 19


@translate_db_errors()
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
        raise NotFoundError("There are no crawls yet.", advice=Advice("start_crawl"))
    if not found:
        raise NotFoundError(
            f"There is no crawl {text[:100]!r}. It may have been deleted.", advice=Advice("list_crawls")
        )
    return int(found)


@translate_db_errors()
def list_crawls(paging: Paging, name: str | None = None) -> ResultPage[Status]:
    """Lists all crawls, or those of one name, newest first."""
    query = f"{SELECT_STATUS} WHERE {_OLDER_CRAWLS} ORDER BY id DESC OFFSET %(offset)s LIMIT %(limit)s + 1"
    given = asdict(paging) | {"name": name}
    with transaction() as db:
        total = value(db, f"SELECT count(*) FROM crawls WHERE {_OLDER_CRAWLS}", given)
        return paging.page(map(status_from, records(db, query, given)), lambda status: status.id, total)


def baseline_of(crawl: Status) -> int | None:
    """Finds the crawl to compare with by default: the last earlier one of the same name that has not failed.

    An `ok` crawl prefers the last one that was `ok` too, because more of the two can be compared. A crawl that checked
    a list is compared only with other such crawls.
    """
    given = {"name": crawl.name, "id": crawl.id, "list_mode": crawl.options["list_mode"], "is_ok": crawl.health == "ok"}
    with transaction() as db:
        return next(iter(values(db, _BASELINE, given)), None)


def latest_of_names(prefix: str, name: str | None) -> list[int]:
    """Finds the latest crawl that fetched a page and has not failed, for each name that starts with `prefix`."""
    with transaction() as db:
        return values(db, _LATEST_OF_NAMES, {"prefix": prefix, "name": name})
