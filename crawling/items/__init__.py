"""Extracts typed items from pages, as defined by a rules file."""
