"""Rank, duplicates, search and diff."""
