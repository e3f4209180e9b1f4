"""Several crawls, workers and tools that share the same servers."""
