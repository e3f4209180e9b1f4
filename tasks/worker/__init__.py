"""Starts and stops worker processes, and keeps them registered in the database."""
