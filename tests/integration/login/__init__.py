"""Credentials, cookies and logins."""
