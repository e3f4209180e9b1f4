"""Alembic migrations. Never edit a migration that has been released."""
