"""The rules of a crawl, as pure functions: URLs, scope, robots.txt, retries, throttle and traps."""
