"""URLs, HTTP, HTML and the rules of crawling. No Celery, no SQL."""
