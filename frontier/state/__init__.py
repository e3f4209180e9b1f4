"""The parts of a crawl that a transaction loads, changes and saves."""
