"""Helpers that all screens use to render templates, paginate lists and redirect."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import quote, unquote, urlencode

from fastapi import Depends, Query, Request, Response
from fastapi.responses import HTMLResponse

from crawlyard.dashboard import downloads
from crawlyard.dashboard.advice import on_screen
from crawlyard.dashboard.routes.parameters import CrawlId
from crawlyard.dashboard.templating import templates
from crawlyard.reports.export.formats import TABLE_FORMATS, Table, TextFormat
from crawlyard.reports.paging import Paging, ResultPage
from crawlyard.reports.status import Status, current_status
from crawlyard.runtime.advice import Advice

ROWS = 50
_NOTE_COOKIE = "crawlyard_note"
_FROM_SCRIPT = "X-Requested-With"


@dataclass(frozen=True)
class Shown:
    """One page of a list, with its page number and the total number of rows."""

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
    """The query parameters that select a page of a list or, with `format`, download the whole list."""

    page: Annotated[int, Query(ge=1, le=10**9)] = 1
    format: Literal["", "csv", "xlsx"] = ""

    def read_page(self, read: Callable[[Paging], ResultPage[Any]]) -> Shown:
        """Reads the requested page of a list. If that is past the end, it reads the last one."""
        found = read(Paging(ROWS, offset=(self.page - 1) * ROWS, with_total=True))
        shown = Shown(found.items, found.total or 0, self.page)
        return shown if self.page <= shown.last_page else ListQuery(shown.last_page).read_page(read)

    def paginate(self, rows: Sequence[Any]) -> Shown:
        return self.read_page(lambda paging: paging.slice(rows))

    def download(self, stem: str, fields: list[str], rows: Iterable[dict[str, Any]]) -> Response:
        chosen, name = TABLE_FORMATS[self.format], f"{stem}.{self.format}"
        if isinstance(chosen, TextFormat):
            return downloads.streamed(name, chosen.encode(rows, fields))
        return downloads.written(name, lambda path: chosen.write(path, Table(stem[:31], fields, rows)))


def _status(crawl_id: CrawlId) -> Status:
    return current_status(crawl_id)


Crawl = Annotated[Status, Depends(_status)]
ListParams = Annotated[ListQuery, Depends()]


def render(request: Request, template: str, status: int = 200, /, **given: Any) -> HTMLResponse:
    path = request.scope["raw_path"].decode("latin-1")  # Use the raw path, because a crawl's name may contain ? or #.

    def here(**changes: Any) -> str:
        """Returns the current URL with these query parameters changed, and the page number reset."""
        parameters = {**request.query_params, "page": None, **changes}
        return f"{path}?{urlencode({name: value for name, value in parameters.items() if value})}"

    note = None if _FROM_SCRIPT in request.headers else request.cookies.get(_NOTE_COOKIE)
    context = {"path": path, "query": request.query_params, "here": here, "flower": request.app.state.flower}
    response = HTMLResponse(
        templates.get_template(template).render(context | given, note=note and unquote(note)), status
    )
    if note:
        response.delete_cookie(_NOTE_COOKIE)
    return response


def redirect(request: Request, address: str, *notes: str | Advice | None) -> Response:
    """Redirects after a form submission. The next screen shows the notes once."""
    # `fetch` would follow a 303 silently, so scripts get a 204 and navigate by themselves.
    response = Response(status_code=204 if _FROM_SCRIPT in request.headers else 303, headers={"Location": address})
    if note := " ".join(filter(None, map(on_screen, notes))):
        response.set_cookie(_NOTE_COOKIE, quote(note)[:3500], max_age=60, httponly=True, samesite="strict")
    return response
