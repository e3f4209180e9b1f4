"""Trains the model of main content. `benchmarks.main_text` is its command."""
