"""The parts together, called from Python, with real Postgres, Redis, workers and sites."""
