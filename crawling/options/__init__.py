"""Declares and validates the options of a crawl."""
