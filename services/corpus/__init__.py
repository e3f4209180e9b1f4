"""Maintains the corpus of each crawl name, which is the latest good copy of every page, and reports its changes."""
