"""Extracts typed items from pages, as defined by a rules file or yielded by the user's parser."""
