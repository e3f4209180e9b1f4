"""Carries out the work that must follow a commit, such as webhooks and ranking."""
