"""Reads and writes the content of pages: fields, text, links and response bodies."""
