"""Provides settings, logs, errors and the embedded servers."""
