"""Fetches one page in this process, as a crawl would, without any servers and without storing anything."""
