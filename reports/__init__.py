"""Queries about stored crawls, with typed results. They also work while a crawl is running."""
