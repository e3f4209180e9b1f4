"""The web dashboard, the REST API and Flower."""
