"""Reads and writes what pages hold: fields, text, links and bodies."""
