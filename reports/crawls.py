"""Finds and lists crawls. It uses plain SQL, which saves `status` and `list` the 0.3 s of importing SQLModel."""

from dataclasses import asdict

from crawlyard.models.database import records, transaction, value
from crawlyard.reports.queries import read_values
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
    text = str(reference)
    return text.isascii() and text.isdecimal() and len(text) < 19


@translate_db_errors()
def find_crawl(reference: str | int | None) -> int:
    """Returns a crawl's id. A name refers to the latest crawl with that name, and None to the latest of all."""
    text = "" if reference is None else str(reference)
    with transaction() as db:
        if reference is None:
            found = value(db, "SELECT max(id) FROM crawls")
        elif is_id(text):
            found = value(db, "SELECT id FROM crawls WHERE id = %s", [int(text)])
        else:
            found = text.isprintable() and value(db, "SELECT max(id) FROM crawls WHERE name = %s", [text])
    if found:
        return int(found)
    if reference is None:
        raise NotFoundError("There are no crawls yet.", advice=Advice("start_crawl"))
    raise NotFoundError(f"There is no crawl {text[:100]!r}. It may have been deleted.", advice=Advice("list_crawls"))


@translate_db_errors()
def list_crawls(paging: Paging, name: str | None = None) -> ResultPage[Status]:
    """Lists all crawls, or those of one name, newest first."""
    query = f"{SELECT_STATUS} WHERE {_OLDER_CRAWLS} ORDER BY id DESC OFFSET %(offset)s LIMIT %(limit)s + 1"
    given = asdict(paging) | {"name": name}
    with transaction() as db:
        total = value(db, f"SELECT count(*) FROM crawls WHERE {_OLDER_CRAWLS}", given) if paging.with_total else 0
        return paging.page(map(status_from, records(db, query, given)), lambda status: status.id, total)


def baseline_of(crawl: Status) -> int | None:
    """Finds the crawl to compare with by default: the last earlier one of the same name that has not failed.

    If this crawl's health is `ok`, an `ok` crawl is preferred to a partial one, because more can be compared. A --list
    crawl is compared only with other --list crawls.
    """
    given = {"name": crawl.name, "id": crawl.id, "list_mode": crawl.options["list_mode"], "is_ok": crawl.health == "ok"}
    return next(iter(read_values(_BASELINE, given)), None)


def latest_of_names(prefix: str, name: str | None) -> list[int]:
    """Finds the latest crawl that fetched a page and has not failed, for each name that starts with `prefix`."""
    return read_values(_LATEST_OF_NAMES, {"prefix": prefix, "name": name})
