"""What every screen uses: its template, its part of a list, and the way to the next screen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import quote, unquote, urlencode

from fastapi import Depends, Query, Request, Response
from fastapi.responses import HTMLResponse

from crawlyard.dashboard.routes.parameters import CrawlId
from crawlyard.dashboard.templating import templates
from crawlyard.reports.paging import Paging, ResultPage
from crawlyard.reports.status import Status, current_status

ROWS = 50
_NOTE_COOKIE = "crawlyard_note"
_FROM_SCRIPT = "X-Requested-With"


@dataclass(frozen=True)
class Shown:
    """The rows of a list that are on screen, and their place in it."""

    rows: list[Any]
    total: int
    page: int

    @property
    def first(self) -> int:
        return (self.page - 1) * ROWS + 1

    @property
    def last_page(self) -> int:
        return max(-(-self.total // ROWS), 1)


@dataclass(frozen=True)
class ListQuery:
    """Which part of a list is asked for. With a `format`, it is the whole list as a file."""

    page: Annotated[int, Query(ge=1, le=10**9)] = 1
    format: Literal["", "csv", "xlsx"] = ""

    def of(self, read: Callable[[Paging], ResultPage[Any]]) -> Shown:
        """Reads the requested page of a list. If that is past the end, it reads the last one."""
        found = read(Paging(ROWS, offset=(self.page - 1) * ROWS, with_total=True))
        shown = Shown(found.items, found.total or 0, self.page)
        return shown if self.page <= shown.last_page else ListQuery(shown.last_page).of(read)

    def of_all(self, rows: Sequence[Any]) -> Shown:
        return self.of(lambda paging: paging.slice(rows))


def _status(crawl_id: CrawlId) -> Status:
    return current_status(crawl_id)


Crawl = Annotated[Status, Depends(_status)]
Asked = Annotated[ListQuery, Depends()]


def render(request: Request, template: str, status: int = 200, /, **given: Any) -> HTMLResponse:
    path = request.scope["raw_path"].decode("latin-1")  # a crawl's name may hold ? or #

    def here(**changes: Any) -> str:
        """Returns this address with other parameters, from the top of its list."""
        parameters = {**request.query_params, "page": None, **changes}
        return f"{path}?{urlencode({name: value for name, value in parameters.items() if value})}"

    note = None if _FROM_SCRIPT in request.headers else request.cookies.get(_NOTE_COOKIE)
    context = {
        "path": path,
        "query": request.query_params,
        "here": here,
        "flower": request.app.state.flower,
        "note": note and unquote(note),
    }
    response = HTMLResponse(templates.get_template(template).render(context | given), status)
    if note:
        response.delete_cookie(_NOTE_COOKIE)
    return response


def go_to(request: Request, address: str, note: str = "") -> Response:
    """Answers a form by sending the browser on, to a screen that shows the note once."""
    # A script's request would follow a redirect unseen.
    response = Response(status_code=204 if _FROM_SCRIPT in request.headers else 303, headers={"Location": address})
    if note:
        response.set_cookie(_NOTE_COOKIE, quote(note)[:3500], max_age=60, httponly=True, samesite="strict")
    return response
