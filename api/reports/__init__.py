"""The operations that only read a crawl. Each brings the analyses that it needs up to date first."""
