"""What the writers and the readers of a crawl's tallies must agree on."""

LATENCY_BOUNDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, float("inf"))  # of the histogram, in seconds
