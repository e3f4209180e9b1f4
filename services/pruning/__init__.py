"""Deletes crawls and orphaned rows, and measures disk use."""
