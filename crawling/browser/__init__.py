"""Runs JavaScript in Chromium."""
