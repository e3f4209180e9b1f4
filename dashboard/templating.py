"""Sets up the Jinja environment, in which all output is escaped, and its filters."""

import re
from datetime import UTC, datetime
from http.client import responses
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from crawlyard.crawling.items.exact import decode_exactly
from crawlyard.crawling.reasons import advice_for, explain
from crawlyard.reports.audit.results import STAGING_REMINDER
from crawlyard.reports.export.encoding import to_json
from crawlyard.reports.page_columns import INDEXABILITY
from crawlyard.runtime.advice import Advice
from crawlyard.runtime.wording import duration, percent, plural, size

from . import wording
from .advice import on_screen
from .differences import differences, url_differences

FOLDER = Path(__file__).parent


def _number(number: float | None) -> str:
    if number is None:
        return ""
    return f"{number:,.0f}" if number >= 100 or number == int(number) else f"{number:.3g}"


def _moment(at: datetime | None) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC" if at else ""


def _advice(text: str | Advice | None) -> Markup:
    """Renders one of our own messages as HTML, with form labels instead of flags, and `commands` as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(on_screen(text)))))


def _marked(snippet: str) -> Markup:
    return Markup(re.sub(r"«([^«»\s]+)»", r"<mark>\1</mark>", str(escape(snippet))))


def _excerpt(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}… (truncated from {len(text):,} characters)"


def _with_query(path: str, **parameters: object) -> str:
    """Adds the parameters that have a value to a path."""
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


def _short_url(url: str) -> str:
    """Shortens a URL. It keeps http:// and the end of a long URL, which are often all that tells two apart."""
    shown = re.sub(r"^(https)?://", "", wording.decoded(url))
    return shown if len(shown) <= 200 else f"{shown[:120]}…{shown[-80:]}"


templates = Environment(
    loader=FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FILTERS: list[Any] = [_number, _moment, _advice, _marked, _excerpt, _short_url, duration, percent, plural, size]
_FILTERS += [
    _with_query,
    wording.name_of,
    wording.metric_name,
    wording.check_title,
    wording.check_severity,
    wording.change_value,
    wording.sentence,
    wording.decoded,
]
templates.filters |= {function.__name__.removeprefix("_"): function for function in _FILTERS}
templates.filters |= {
    "from_json": decode_exactly,
    "json": lambda content: to_json(content).decode(),
    "web_address": lambda url: url if re.match(r"https?://", url or "") else "#",
    "plain": on_screen,
    "indexability": INDEXABILITY.__getitem__,
    "status_phrase": lambda status: responses.get(status, ""),
}
templates.globals.update(
    explain=explain, advice_for=advice_for, differences=differences, url_differences=url_differences
)
templates.globals.update(progress_of=wording.progress_of, state_of=wording.state_of, staging_reminder=STAGING_REMINDER)
