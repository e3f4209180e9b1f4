"""Fetches and parses pages, and holds the rules of crawling. Uses neither Celery nor SQL."""
