"""Gives internal tables and columns plain names, and adds the keys that older JSON values lack."""

from alembic import op

revision = "0015"
down_revision = "0014"

_RENAMES = """
    ALTER TABLE sites RENAME TO crawl_domains;
    ALTER TABLE chores RENAME TO outbox;
    ALTER TABLE likenesses RENAME TO duplicate_pages;
    ALTER TABLE outside_urls RENAME TO out_of_scope_urls;
    ALTER TABLE urls RENAME faults TO temporary_errors;
    ALTER TABLE urls RENAME suspicion TO trap_pattern;
    ALTER TABLE traps RENAME suspicion TO trap_pattern;
    ALTER TABLE urls RENAME site_id TO crawl_domain_id;
    ALTER TABLE frontier RENAME site_id TO crawl_domain_id"""

# Indexes, sequences and constraints keep their names when their table is renamed.
_RENAME_DEPENDENTS = """
    DO $$ DECLARE found record; BEGIN
        FOR found IN
            SELECT format('ALTER TABLE %I RENAME TO %I', relname, replace(relname, old, new)) AS statement
            FROM pg_class,
                 (VALUES ('sites_', 'crawl_domains_'), ('chores_', 'outbox_'), ('likenesses_', 'duplicate_pages_'),
                         ('outside_urls_', 'out_of_scope_urls_')) names(old, new)
            WHERE relnamespace = 'crawlyard'::regnamespace AND starts_with(relname, old)
            UNION ALL
            SELECT format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', conrelid::regclass, conname,
                          regexp_replace(conname, '^(outside_urls|[a-z]+)', conrelid::regclass::text))
            FROM pg_constraint
            WHERE connamespace = 'crawlyard'::regnamespace AND contype = 'f'
              AND conname ~ '^(sites|chores|likenesses|outside_urls)_'
        LOOP EXECUTE found.statement; END LOOP;
    END $$"""

# The defaults of the options that were added after the first release.
_NEWER_OPTIONS = """'{"download": [], "rules": null, "hash_routes": false, "logged_in": null, "allow_unsafe": false,
    "webhook_audit": false, "webhook_if_worse": false, "folder": null, "base_url": null}'::jsonb"""

_FILL_IN = f"""
    UPDATE crawls SET options = {_NEWER_OPTIONS} || options;
    UPDATE schedules SET request = '{{"other_origins": []}}'::jsonb || request;
    UPDATE crawl_domains SET cookies = (SELECT jsonb_agg('{{"rest": {{}}}}'::jsonb || cookie)
    FROM jsonb_array_elements(cookies) cookie)
    WHERE jsonb_typeof(cookies) = 'array' AND cookies <> '[]'"""


def upgrade() -> None:
    for statement in (_RENAMES, _RENAME_DEPENDENTS, _FILL_IN):
        op.execute(statement)
