"""Fetches and parses pages, and defines the crawling policies. It uses neither Celery nor SQL."""
