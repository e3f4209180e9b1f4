"""Flower, the web pages and the REST API."""
