"""Decides which URL comes next, and what a result changes."""
