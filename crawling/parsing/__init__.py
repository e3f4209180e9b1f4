"""Reads fields, links and text from what was downloaded."""
