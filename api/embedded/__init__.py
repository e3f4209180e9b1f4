"""Finds, starts and stops the embedded Postgres and Redis."""
