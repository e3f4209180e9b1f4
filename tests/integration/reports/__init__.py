"""Analyses, views and exports."""
