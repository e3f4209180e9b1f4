"""Extracts fields, links and text from downloaded responses."""
