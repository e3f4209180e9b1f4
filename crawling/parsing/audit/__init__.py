"""Reads what only the audit needs of a page."""
