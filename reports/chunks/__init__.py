"""Splits the Markdown of pages into chunks that fit an embedding model."""
