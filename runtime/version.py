"""The version of crawlyard. pyproject.toml reads it from here."""

VERSION = "0.2.0"
DEFAULT_USER_AGENT = f"crawlyard/{VERSION.rpartition('.')[0]}"
