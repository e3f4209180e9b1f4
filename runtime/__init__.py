"""Provides settings, logging, errors and other process-level utilities."""
