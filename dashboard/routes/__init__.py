"""The routes: pages, the REST API, site maps and metrics."""
