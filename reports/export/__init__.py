"""Exports crawls to files."""
