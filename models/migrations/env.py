"""Alembic runs this file. `models.schema.upgrade` supplies the connection."""

from alembic import context

if hasattr(context, "config"):  # It is missing when this file is imported outside Alembic.
    context.configure(connection=context.config.attributes["connection"], version_table_schema="crawlyard")
    with context.begin_transaction():
        context.run_migrations()
