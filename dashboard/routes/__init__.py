"""The routes: the REST API, the site-map routes, metrics and the screens."""
