"""Extracts the page data that only the audit uses."""
