"""Runs the user's own SQL queries."""
