"""The audit: its runner and its checks."""
