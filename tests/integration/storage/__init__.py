"""Storing, deleting and pruning crawls, and the database's schema."""
