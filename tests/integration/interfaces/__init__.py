"""The command, the Python API and the REST API."""
