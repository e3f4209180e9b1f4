"""The Segments tab, which shows and defines the named groups of a crawl's URLs."""

import re

from fastapi import APIRouter, Request, Response

from crawlyard.dashboard import background
from crawlyard.dashboard.forms.reading import Form, Posted
from crawlyard.reports.audit.config import AuditConfig
from crawlyard.reports.audit.report import audit
from crawlyard.reports.segments import Patterns
from crawlyard.reports.status import Status
from crawlyard.runtime.errors import UsageError
from crawlyard.services.segments import define_segments

from .rendering import Crawl, redirect, render

router = APIRouter(prefix="/crawls/{crawl}")
_IN_QUOTES = re.compile(r"""(["'])(.*)\1""")
_PLACE_IN_CONFIG = re.compile(r"In the segments, at segments(?:\.(.*?))?: ")


def _as_lines(patterns: Patterns) -> str:
    pairs = ((name, [given] if isinstance(given, str) else given) for name, given in sorted(patterns.items()))
    return "\n".join(f"{name} = {pattern}" for name, each in pairs for pattern in each)


def _from_lines(text: str) -> Patterns:
    """Reads lines of the form NAME = PATTERN. A name may be repeated, and a pattern may be in quotes."""
    patterns: dict[str, list[str]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        name, _, pattern = map(str.strip, line.partition("="))
        if name and pattern and not pattern.startswith(('["', "['")):
            patterns.setdefault(name, []).append(quoted[2] if (quoted := _IN_QUOTES.fullmatch(pattern)) else pattern)
        elif line.strip():
            raise UsageError(f"Line {number} is not valid. Write a name, = and one pattern, such as blog = ^/blog/.")
    return patterns


def _screen(request: Request, crawl: Status, form: Form | None = None) -> Response:
    patterns = AuditConfig.of_options(crawl.options).segments
    fresh = background.analysis(crawl, "audit") if patterns else None
    site = audit(crawl.id, 0, refreshes=False).site if fresh and not fresh.is_pending else None
    context = {"form": form or Form({"segments": _as_lines(patterns)}), "fresh": fresh, "site": site}
    return render(request, "segments.html", 422 if form else 200, crawl=crawl, **context)


@router.get("/segments")
def segments(request: Request, crawl: Crawl) -> Response:
    return _screen(request, crawl)


@router.post("/segments")
def save_segments(request: Request, crawl: Crawl, form: Posted) -> Response:
    with form.catching_errors("segments"):
        define_segments(crawl.id, patterns := _from_lines(form.texts.get("segments", "")))
        note = "The segments were saved." if patterns else "The crawl now has no segments."
        return redirect(request, f"/crawls/{crawl.id}/segments", note)
    problem = form.problems["segments"]
    form.problems["segments"] = _PLACE_IN_CONFIG.sub(lambda at: f"In the segment “{at[1]}”, " if at[1] else "", problem)
    return _screen(request, crawl, form)
