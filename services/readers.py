"""Gives Postgres roles read-only access to the crawls, and removes it again."""

from crawlyard.models import privileges, schema
from crawlyard.models.database import SCHEMA, Connection, transaction, value, values
from crawlyard.reports.db_errors import translate_db_errors
from crawlyard.runtime.errors import CrawlyardError, NotFoundError, PermissionDeniedError

_CRAWLS_SHOWN = 5

# Finds an owner of the schema or of our tables whose privileges the current role lacks.
# Without them, a GRANT may only raise a warning, and grant nothing.
_OTHER_OWNER = f"""
    SELECT pg_get_userbyid(owner)::text FROM (
        SELECT relowner FROM pg_class WHERE relnamespace = '{SCHEMA}'::regnamespace AND relname = ANY(%s)
        UNION SELECT nspowner FROM pg_namespace
        WHERE nspname = '{SCHEMA}' AND NOT has_schema_privilege(oid, 'USAGE WITH GRANT OPTION')) owners(owner)
    WHERE NOT pg_has_role(owner, 'USAGE') LIMIT 1"""

# Finds something that a role may do and a reader may not, whether as itself, through PUBLIC or after SET ROLE.
_EXCESS_PRIVILEGE = f"""
    SELECT verb || ' the table ' || relname FROM pg_roles r, pg_class c, LATERAL (VALUES
        ('write to', has_table_privilege(r.oid, c.oid, 'DELETE, TRUNCATE')
                     OR has_any_column_privilege(r.oid, c.oid, 'INSERT, UPDATE')),
        ('read', CASE WHEN relname = ANY(%(secret)s) THEN has_any_column_privilege(r.oid, c.oid, 'SELECT')
                      WHEN relname = 'crawl_domains' THEN has_column_privilege(r.oid, c.oid, 'cookies', 'SELECT') END)
        ) excess(verb, is_held)
    WHERE relnamespace = '{SCHEMA}'::regnamespace AND relkind = 'r' AND relname = ANY(%(ours)s)
      AND pg_has_role(%(role)s::name, r.oid, 'MEMBER') AND is_held
    ORDER BY relname <> 'crawls', relname <> 'credentials', verb DESC LIMIT 1"""

# Finds a way for a role to read the server's files, which no table privilege prevents.
_SERVER_PRIVILEGE = """
    SELECT CASE WHEN rolreplication THEN 'copy the whole server' WHEN rolcreaterole THEN 'manage other roles'
                ELSE 'access the server''s files' END
    FROM pg_roles WHERE pg_has_role(%(role)s::name, oid, 'MEMBER') AND (rolreplication OR rolcreaterole
        OR rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')) LIMIT 1"""

_CRAWLS_WITH_SIGN_IN_LINKS = "SELECT crawl_id FROM credentials WHERE sign_in_links <> '{}' ORDER BY crawl_id"


@translate_db_errors()
def grant_read(role: str, *, force: bool = False) -> None:
    """Lets an existing role read the crawls. Without `force`, it refuses if that would reveal a sign-in link."""
    with transaction() as db:
        _prepare_change(db, role)
        given = {"role": role, "secret": sorted(privileges.SECRET), "ours": sorted(privileges.CLASSIFIED)}
        if excess := value(db, _EXCESS_PRIVILEGE, given) or value(db, _SERVER_PRIVILEGE, given):
            raise CrawlyardError(
                f"The role {role!r} can already {excess}, so it would not be a read-only role without secrets. "
                "Use a new role, or revoke this one's other privileges and memberships first."
            )
        if not force:
            _require_no_sign_in_links(db)
        privileges.grant(db, role)


@translate_db_errors()
def revoke_read(role: str) -> bool:
    """Removes the access that `grant_read` gave. Returns False, and changes nothing, if the role does not have it."""
    with transaction() as db:
        _prepare_change(db, role)
        if is_reader := role in privileges.readers(db):
            privileges.revoke(db, role)
        return is_reader


def list_readers() -> list[str]:
    with transaction() as db:
        return privileges.readers(db)


def is_read_only() -> bool:
    """Checks whether this process connects as a role that may not change crawls."""
    with transaction() as db:
        return privileges.is_read_only(db)


def _prepare_change(db: Connection, role: str) -> None:
    """Checks that the role exists and that the current role may change its privileges, and waits for any migration."""
    if owner := value(db, _OTHER_OWNER, [sorted(privileges.CLASSIFIED)]):
        raise PermissionDeniedError(
            f"The database role {db.info.user!r} may not grant or revoke access to crawlyard's tables. "
            f"Set CRAWLYARD_DATABASE_URL to connect as their owner, {owner!r}."
        )
    # Compared as text, because Postgres would truncate a long name, and might then match another role.
    if not (role.isprintable() and value(db, "SELECT 1 FROM pg_roles WHERE rolname::text = %s::text", [role])):
        raise NotFoundError(
            f"There is no Postgres role {role[:100]!r}. Check its spelling and case, or create it with CREATE ROLE."
        )
    schema.lock_schema(db)


def _require_no_sign_in_links(db: Connection) -> None:
    if crawl_ids := values(db, _CRAWLS_WITH_SIGN_IN_LINKS):
        names = ", ".join(f"crawl {crawl_id}" for crawl_id in crawl_ids[:_CRAWLS_SHOWN])
        more = f" and {len(crawl_ids) - _CRAWLS_SHOWN:,} more" if len(crawl_ids) > _CRAWLS_SHOWN else ""
        raise CrawlyardError(
            f"The role could read start URLs that may be sign-in links, in {names}{more}. "
            "Delete the affected crawls, or add --force if the links have expired or are not secret."
        )
