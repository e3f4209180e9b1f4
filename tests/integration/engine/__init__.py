"""The frontier, the task chain and the workers."""
