"""Logs in to sites, with a form or with a browser's cookies, and detects when the login is lost."""
