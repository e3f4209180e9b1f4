"""The dashboard's forms: their fields, and how a posted one is read."""
