"""Measurements, and the fault-injection run. Each reaches only servers that it starts on loopback."""
