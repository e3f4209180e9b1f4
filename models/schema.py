"""Checks and upgrades the database schema. Alembic is imported lazily, because it adds 0.5 s to a command."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import psycopg

from crawlyard.runtime.errors import CrawlyardError, first_line
from crawlyard.runtime.settings import settings

from . import privileges
from .database import SCHEMA, Connection, transaction, value

if TYPE_CHECKING:
    from alembic.config import Config

_MIGRATIONS = Path(__file__).parent / "migrations"
_MIGRATION_LOCK = 0x63726177_0001


def revisions() -> list[str]:
    """Lists the migrations from their file names, which avoids importing Alembic."""
    return sorted(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def current_revision() -> str | None:
    with transaction() as db:
        exists = value(db, "SELECT to_regclass(%s)", [f"{SCHEMA}.alembic_version"])
        revision: str | None = value(db, f"SELECT version_num FROM {SCHEMA}.alembic_version") if exists else None
    if revision and revision not in revisions():
        raise CrawlyardError(
            f"This database was migrated by a newer version of crawlyard (revision {revision}). Upgrade crawlyard."
        )
    return revision


def is_current() -> bool:
    return current_revision() == revisions()[-1]


def require_current() -> None:
    if is_current():
        return
    if settings().embeds_postgres:  # The stack migrates whenever it starts.
        raise CrawlyardError(
            "The embedded stack was started by an older version of crawlyard. Run `crawlyard down`, and try again."
        )
    raise CrawlyardError("The database schema is missing or out of date. Run `crawlyard migrate`.")


def alembic_config() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    return config


def upgrade(target: str = "head", then: Callable[[Connection], object] = lambda _: None) -> bool:
    """Applies the missing migrations, and returns whether there were any.

    `then` runs afterwards in the same transaction. The read-only roles then get their privileges again, because a
    migration may add or recreate objects. Any number of processes can call this at once.
    """
    if is_current():
        return False
    from alembic import command

    from .pool import driver_connection, engine

    try:
        with engine.begin() as connection:
            db = driver_connection(connection)
            _prepare(db)
            config = alembic_config()
            config.attributes["connection"] = connection
            command.upgrade(config, target)
            then(db)
            for role in privileges.readers(db):
                privileges.grant(db, role)
    except psycopg.errors.InsufficientPrivilege as error:
        raise CrawlyardError(
            f"Cannot create the tables ({first_line(error)}). Make this database user the owner of a schema named {SCHEMA}."
        ) from None
    return True


def lock_schema(db: Connection) -> None:
    """Waits for any migration or change of privileges, and blocks the next one until the transaction ends."""
    db.execute("SELECT pg_advisory_xact_lock(%s)", [_MIGRATION_LOCK])


def _prepare(db: Connection) -> None:
    """Checks that the server is supported, waits for any concurrent migration, and creates the schema."""
    if (encoding := value(db, "SHOW server_encoding")) != "UTF8":
        raise CrawlyardError(f"The database uses the encoding {encoding}. Create a database with ENCODING 'UTF8'.")
    if db.info.server_version < 140000:
        raise CrawlyardError(f"Postgres {db.info.server_version // 10000} is too old. Upgrade to version 14 or later.")
    lock_schema(db)
    if not value(db, "SELECT 1 FROM pg_namespace WHERE nspname = %s", [SCHEMA]):
        db.execute(f"CREATE SCHEMA {SCHEMA}")
