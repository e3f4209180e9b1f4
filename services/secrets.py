"""Finds the stored secrets that cannot be decrypted, and encrypts those that are stored as plain text."""

from typing import Any

from psycopg.types.json import Jsonb

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.frontier.crawls import UNREADABLE_SECRETS
from crawlyard.frontier.outbox import DELIVERIES
from crawlyard.models.database import COMMAND_LIMITS, Connection, transaction
from crawlyard.runtime.encryption import SecretKeyError, decrypt, encrypt, has_key

_COOKIES_AT_A_TIME = 1000

_CRAWLS_WITH_WORK_LEFT = """
    SELECT id, s.options, coalesce(starts_with(login_problem, %s), false)
    FROM crawls JOIN credentials s ON crawl_id = id
    WHERE state IN ('running', 'paused') OR id IN (SELECT crawl_id FROM outbox WHERE kind = ANY(%s)) ORDER BY id"""

# Earlier releases wrote these in clear text. Each query gives an id and the stored JSON.
_CLEAR_CREDENTIALS = """SELECT crawl_id, options FROM credentials
                        WHERE NOT options ? 'encrypted' AND options @? '$.*[*] ? (@.type() == "string")'"""
_CLEAR_SCHEDULES = "SELECT id, request -> 'secrets' FROM schedules WHERE NOT request -> 'secrets' ? 'encrypted'"
_CLEAR_COOKIES = f"""SELECT id, cookies FROM crawl_domains WHERE jsonb_typeof(cookies) = 'array' AND cookies <> '[]'
                     LIMIT {_COOKIES_AT_A_TIME}"""


def crawls_waiting_for_a_key(db: Connection) -> list[int]:
    """Lists the crawls that have work left, but whose secrets this process or a worker cannot decrypt."""
    rows = db.execute(_CRAWLS_WITH_WORK_LEFT, [UNREADABLE_SECRETS, list(DELIVERIES)]).fetchall()
    return [crawl_id for crawl_id, secret, has_paused in rows if has_paused or not _is_readable(secret)]


def schedules_waiting_for_a_key(db: Connection) -> list[str]:
    rows = db.execute("SELECT name, request -> 'secrets' FROM schedules ORDER BY id").fetchall()
    return [name for name, secret in rows if not _is_readable(secret)]


def _is_readable(secret: dict[str, Any]) -> bool:
    try:
        decrypt(secret)
    except SecretKeyError:
        return False
    return True


def count_clear_secrets(db: Connection) -> int:
    """Counts the crawls and schedules whose secret options are stored in clear text."""
    return len(_rows_with_secrets(db, _CLEAR_CREDENTIALS)) + len(_rows_with_secrets(db, _CLEAR_SCHEDULES))


def encrypt_clear_secrets() -> None:
    """Encrypts the secrets that were stored in clear text. It does nothing until there is a key."""
    if not has_key():
        return
    with transaction(limits=COMMAND_LIMITS) as db:
        rows = _rows_with_secrets(db, f"{_CLEAR_CREDENTIALS} ORDER BY crawl_id FOR UPDATE")
        _encrypt_rows(db, "UPDATE credentials SET options = %s WHERE crawl_id = %s", rows)
        rows = _rows_with_secrets(db, f"{_CLEAR_SCHEDULES} ORDER BY id FOR UPDATE")
        _encrypt_rows(db, "UPDATE schedules SET request = jsonb_set(request, '{secrets}', %s) WHERE id = %s", rows)
    while True:
        with transaction(limits=COMMAND_LIMITS) as db:
            # Running crawls lock these rows in their own order, so waiting for one could deadlock.
            if not (rows := db.execute(f"{_CLEAR_COOKIES} FOR NO KEY UPDATE SKIP LOCKED").fetchall()):
                return
            _encrypt_rows(db, "UPDATE crawl_domains SET cookies = %s WHERE id = %s", rows)


def _rows_with_secrets(db: Connection, query: str) -> list[tuple[Any, ...]]:
    return [row for row in db.execute(query).fetchall() if CrawlOptions.from_stored(row[1]).secret_names]


def _encrypt_rows(db: Connection, update: str, rows: list[tuple[Any, ...]]) -> None:
    db.cursor().executemany(update, [(Jsonb(encrypt(value)), row_id) for row_id, value in rows])
