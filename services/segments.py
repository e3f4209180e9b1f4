"""Changes the segments of a crawl without a config file."""

from crawlyard.reports.segments import Patterns, Segments, check_section
from crawlyard.runtime.config_file import ConfigFile

from . import control
from .crawl_requests.config import Config


def define_segments(crawl_id: int, patterns: Patterns) -> None:
    """Replaces a crawl's segments, as `set --config` does with a file that has only [segments]."""
    section = {"segments": dict(patterns)}
    check_section(ConfigFile("the segments", "", section, None))
    Segments(patterns).check_in_postgres()
    control.apply_config(crawl_id, Config(options={"audit": section}), {})
