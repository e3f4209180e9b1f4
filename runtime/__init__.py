"""Settings, logs, errors and the embedded servers."""
