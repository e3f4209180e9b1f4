"""Defines the crawling policies, such as scope, robots.txt, retries, throttling and traps, as pure functions."""
