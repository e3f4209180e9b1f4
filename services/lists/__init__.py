"""Reads lists of URLs from text files, CSV files and workbooks."""
