"""Crawls that share a database: what they hold, what they wait for, and what is said of it."""
