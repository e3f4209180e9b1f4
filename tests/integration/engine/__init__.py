"""The frontier, the chain and the workers."""
