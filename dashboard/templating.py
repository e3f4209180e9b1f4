"""The templates. Everything that they print is escaped."""

import re
from datetime import datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from crawlyard.api.results import Audit
from crawlyard.reports.export.formats import to_json
from crawlyard.reports.reasons import REASONS
from crawlyard.runtime.wording import duration, plural, size

FOLDER = Path(__file__).parent


def _number(number: float | None) -> str:
    if number is None:
        return ""
    return f"{number:,.0f}" if number >= 100 or number == int(number) else f"{number:.3g}"


def _moment(at: datetime | None) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S} UTC" if at else ""


templates = Environment(
    loader=FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {
    "number": _number,
    "moment": _moment,
    "duration": duration,
    "size": size,
    "plural": plural,
    "json": lambda content: to_json(content).decode(),
    "web_address": lambda url: url if re.match(r"https?://", url or "") else "#",
    "without_scheme": lambda url: url.partition("://")[2],
}
templates.globals["REASONS"] = REASONS


def audit_report(audit: Audit) -> str:
    """Renders an audit as one HTML file that needs no other."""
    style = (FOLDER / "static" / "style.css").read_text()
    return templates.get_template("report.html").render(crawl=audit.status, audit=audit, style=style)
