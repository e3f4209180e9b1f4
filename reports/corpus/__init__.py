"""What data engineers take away: typed items, and the updates of a series."""
