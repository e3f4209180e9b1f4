"""Defines the dashboard's form fields, and reads submitted forms."""
