"""Fetching from servers that behave as real ones do."""
