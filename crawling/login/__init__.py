"""Logging in: by a form, or with the cookies of a browser."""
