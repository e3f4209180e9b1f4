"""Starts worker processes, and keeps them registered and alive."""
