"""Builds and stores the request for a crawl: its start URLs, options and name."""
