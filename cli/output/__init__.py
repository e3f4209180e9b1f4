"""Prints tables, progress and streams."""
