"""Decides what a crawl does, in pure functions: URLs, scope, robots.txt, retries, throttle and traps."""
