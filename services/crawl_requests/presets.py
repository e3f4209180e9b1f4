"""The options that `crawlyard audit URL` and the goals of the dashboard's form start a crawl with."""

from collections.abc import Mapping
from typing import Any

from crawlyard.crawling.records import FOLLOWABLE_KINDS

from .config import NO_CONFIG, Config


def with_audit_preset(given: Mapping[str, Any], config: Config | None = None) -> dict[str, Any]:
    """Adds the options of a full audit to the given ones, except where those or the config file choose otherwise."""
    chosen = {**(config or NO_CONFIG).options, **given}
    preset = {
        "sitemaps": True,
        "follow": tuple(FOLLOWABLE_KINDS),
        "check_assets": True,
        "check_external": not chosen.get("no_external"),
    }
    return {name: value for name, value in preset.items() if name not in chosen} | dict(given)


def with_content_preset(given: Mapping[str, Any]) -> dict[str, Any]:
    """Adds the options for collecting a site's content as Markdown to the given ones."""
    return {"main_text": True, "sitemaps": True, **given}
