"""Stores a crawl's secret options encrypted, and apart from the options that may be shown."""

from typing import Any

from psycopg.types.json import Jsonb

from crawlyard.crawling.options import CREDENTIALS, CrawlOptions
from crawlyard.runtime.encryption import HOW_TO_SET_A_KEY, SecretKeyError, decrypt, encrypt, has_key
from crawlyard.runtime.errors import UsageError

from .database import COMMAND_LIMITS, Connection, transaction
from .outbox import DELIVERIES

UNREADABLE_SECRETS = "its secrets cannot be read"  # starts the reason for which a crawl is paused
_COOKIES_AT_A_TIME = 1000
_DESCRIPTIONS = {"url_passwords": "the password in the URL", "env_proxies": "the password in http_proxy or https_proxy"}

_CRAWLS_WITH_WORK_LEFT = """
    SELECT id, s.options, coalesce(starts_with(login_problem, %s), false)
    FROM crawls JOIN credentials s ON crawl_id = id
    WHERE state IN ('running', 'paused') OR id IN (SELECT crawl_id FROM chores WHERE kind = ANY(%s)) ORDER BY id"""

# Earlier releases wrote these in clear text. Each query gives an id and the stored JSON.
_CLEAR_CREDENTIALS = """SELECT crawl_id, options FROM credentials
                        WHERE NOT options ? 'encrypted' AND options @? '$.*[*] ? (@.type() == "string")'"""
_CLEAR_SCHEDULES = "SELECT id, request -> 'secrets' FROM schedules WHERE NOT request -> 'secrets' ? 'encrypted'"
_CLEAR_COOKIES = f"""SELECT id, cookies FROM sites WHERE jsonb_typeof(cookies) = 'array' AND cookies <> '[]'
                     LIMIT {_COOKIES_AT_A_TIME}"""


def public_options(options: CrawlOptions) -> dict[str, Any]:
    """Returns the options that may be shown, as they are stored."""
    return options.model_dump(exclude=set(CREDENTIALS))


def secret_options(options: CrawlOptions) -> dict[str, Any]:
    """Returns the other options as they are stored. Raises UsageError if there is a secret and no key."""
    values = options.model_dump(include=set(CREDENTIALS))
    # The user did not ask for the proxy variables to be stored, so a plain address is no reason to refuse the crawl.
    if not (options.secret_names or (options.env_proxies and has_key())):
        return values
    if not has_key():
        secrets = ", ".join(_DESCRIPTIONS.get(name, "--" + name.replace("_", "-")) for name in options.secret_names)
        raise UsageError(
            f"This crawl has a secret to store ({secrets}), but no key to encrypt it with. {HOW_TO_SET_A_KEY}"
        )
    return encrypt(values)


def stored_options(public: dict[str, Any], secret: dict[str, Any]) -> CrawlOptions:
    """Joins the two stored parts. Raises SecretKeyError if the secret part cannot be decrypted."""
    return CrawlOptions.from_stored(public | decrypt(secret))


def crawls_waiting_for_a_key(db: Connection) -> list[int]:
    """Lists the crawls with work left whose secrets this process cannot decrypt, or a worker could not."""
    rows = db.execute(_CRAWLS_WITH_WORK_LEFT, [UNREADABLE_SECRETS, list(DELIVERIES)]).fetchall()
    return [crawl_id for crawl_id, secret, has_paused in rows if has_paused or not _is_readable(secret)]


def schedules_waiting_for_a_key(db: Connection) -> list[str]:
    """Lists the schedules whose secrets this process cannot decrypt."""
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
            _encrypt_rows(db, "UPDATE sites SET cookies = %s WHERE id = %s", rows)


def _rows_with_secrets(db: Connection, query: str) -> list[tuple[Any, ...]]:
    return [row for row in db.execute(query).fetchall() if CrawlOptions.from_stored(row[1]).secret_names]


def _encrypt_rows(db: Connection, update: str, rows: list[tuple[Any, ...]]) -> None:
    db.cursor().executemany(update, [(Jsonb(encrypt(value)), row_id) for row_id, value in rows])
