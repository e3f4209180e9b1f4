"""Typed items: their rules, their types, and their extraction from a page."""
