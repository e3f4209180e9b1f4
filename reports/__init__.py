"""The questions that can be asked of a crawl. Each answers while the crawl runs."""
