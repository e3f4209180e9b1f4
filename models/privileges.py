"""Decides what a read-only role may read, and grants it. Anything that is not listed as readable stays unreadable."""

from psycopg import sql

from .database import SCHEMA, Connection, value, values

# The stable interface, as listed in docs/database.md.
DOCUMENTED = frozenset({
    "pages", "latest_crawls", "latest_pages", "current_pages", "items", "all_links", "links", "site_map",
    "checked_urls", "audit", "audit_links", "duplicates", "redirects", "changes", "analysis_status", "kept_responses",
    "crawls", "crawl_stats", "domains", "traffic",
})  # fmt: skip

# These hold no secrets. The read commands query them, as do the SQL functions, which run with the caller's privileges.
INTERNAL = frozenset({
    "urls", "documents", "texts", "page_links", "tries", "sitemap_entries", "listed_urls", "origins", "workers",
    "corpora", "corpus_pages", "corpus_cursors", "sign_in_pages", "attachments", "attached_urls",
    "boilerplate", "chunk_feeds", "feed_chunks",
    "analyses", "ranks", "duplicate_pages", "audits", "findings", "search_segments", "search_buckets",
})  # fmt: skip

# The tables of which only these columns are readable.
COLUMNS = {
    # `cookies` is left out. `status` reads `xmax` to find the session that has locked a row.
    "crawl_domains": (
        "crawl_id", "domain_id", "due_at", "held_until", "admitted", "queued", "crawl_delay", "failures", "xmax",
    ),
    "alembic_version": ("version_num",),  # This grant also marks a role as a reader. See `_READERS`.
}  # fmt: skip

# These hold secrets. `responses` and `bodies` can have session tokens, so readers get the view `kept_responses`.
SECRET = frozenset({"credentials", "schedules", "responses", "bodies"})

# No read command needs these.
UNNEEDED = frozenset({
    "frontier", "leases", "outbox", "redirect_roots", "out_of_scope_links", "unindexed_urls", "traps",
    "fingerprints", "released_content", "deleted_totals",
})  # fmt: skip

CLASSIFIED = DOCUMENTED | INTERNAL | frozenset(COLUMNS) | SECRET | UNNEEDED

_RELATIONS = f"SELECT relname::text FROM pg_class WHERE relnamespace = '{SCHEMA}'::regnamespace AND relname = ANY(%s)"
# A SECURITY DEFINER function would run with the owner's privileges.
_FUNCTIONS = f"""SELECT proname::text, pg_get_function_identity_arguments(oid) FROM pg_proc
                 WHERE pronamespace = '{SCHEMA}'::regnamespace AND prokind = 'f' AND NOT prosecdef"""

# The readers are recorded in Postgres's own privileges, so the record follows a role that is renamed, revoked or dropped.
# No migration drops this column, and neither GRANT ON ALL TABLES nor default privileges grant a single column.
_READERS = f"""
    SELECT DISTINCT rolname::text FROM pg_attribute, aclexplode(attacl) acl JOIN pg_roles r ON r.oid = acl.grantee
    WHERE attrelid = to_regclass('{SCHEMA}.alembic_version') AND attname = 'version_num' ORDER BY 1"""


def is_read_only(db: Connection) -> bool:
    """Checks whether the connection's role lacks the privilege to change crawls."""
    return not value(db, "SELECT has_table_privilege('crawls', 'UPDATE')")


def readers(db: Connection) -> list[str]:
    """Lists the roles that `grant` has given read access."""
    return values(db, _READERS)


def grant(db: Connection, role: str) -> None:
    """Replaces a role's privileges on crawlyard's tables, views and functions with those of a reader."""
    revoke(db, role)
    grantee = sql.Identifier(role)
    for privilege in (
        sql.SQL("USAGE ON SCHEMA {}").format(sql.Identifier(SCHEMA)),
        sql.SQL("SELECT ON {}").format(_relations(db, DOCUMENTED | INTERNAL)),
        sql.SQL("EXECUTE ON FUNCTION {}").format(_functions(db)),  # Some servers do not give this to PUBLIC.
        *(_select_columns(table, columns) for table, columns in COLUMNS.items()),
    ):
        db.execute(sql.SQL("GRANT {} TO {}").format(privilege, grantee))


def revoke(db: Connection, role: str) -> None:
    """Removes a role's privileges on the schema, and on crawlyard's tables, views, columns and functions."""
    for objects in (
        _relations(db, CLASSIFIED),
        sql.SQL("FUNCTION {}").format(_functions(db)),
        sql.SQL("SCHEMA {}").format(sql.Identifier(SCHEMA)),
    ):
        db.execute(sql.SQL("REVOKE ALL ON {} FROM {}").format(objects, sql.Identifier(role)))


def _relations(db: Connection, names: frozenset[str]) -> sql.Composable:
    return sql.SQL(", ").join(sql.Identifier(SCHEMA, name) for name in values(db, _RELATIONS, [sorted(names)]))


def _functions(db: Connection) -> sql.Composable:
    return sql.SQL(", ").join(
        sql.SQL("{}({})").format(sql.Identifier(SCHEMA, name), sql.SQL(arguments))
        for name, arguments in db.execute(_FUNCTIONS).fetchall()
    )


def _select_columns(table: str, columns: tuple[str, ...]) -> sql.Composable:
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL("SELECT ({}) ON {}").format(names, sql.Identifier(SCHEMA, table))
