"""The web application: screens, the REST API, metrics and probes."""

import asyncio
import socket

import psycopg
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from crawlyard.api.startup import outage_message
from crawlyard.crawling.options.model import plain_cause
from crawlyard.reports.db_errors import translated_db_error
from crawlyard.runtime.errors import CrawlyardError, NoConnectionError, NotFoundError, UsageError
from crawlyard.runtime.settings import settings
from crawlyard.runtime.version import VERSION
from crawlyard.services.crawl_requests.trust import Trust
from crawlyard.services.doctor import examine_servers

from .advice import error_on_screen
from .middleware import GuardMiddleware
from .routes import site_maps
from .routes.metrics import Metrics
from .routes.rest import crawls as rest_crawls
from .routes.rest import reports, responses
from .routes.screens import (
    audit,
    changes,
    control,
    crawls,
    overview,
    pages,
    results,
    schedules,
    segments,
    traffic,
    tree,
)
from .routes.screens.rendering import render
from .templating import FOLDER

API_ROUTERS = [module.router for module in (rest_crawls, reports, site_maps)]
SCREEN_ROUTERS = [
    module.router
    for module in (crawls, overview, pages, audit, segments, traffic, tree, changes, results, schedules, control)
]
_NO_ROUTE = {
    404: "This URL does not exist.",
    405: "This URL does not support this HTTP method. If a crawl's name contains a /, encode it as %2F.",
}
_HANDLED = (
    CrawlyardError,
    RequestValidationError,
    HTTPException,
    psycopg.OperationalError,
    psycopg.DataError,
    UnicodeError,
)


def _usage_error(error: RequestValidationError) -> UsageError:
    problem = error.errors()[0]
    field = next((part[:100] for part in problem["loc"][1:] if isinstance(part, str)), None)
    verdicts = {"missing": "is required", "extra_forbidden": "is not a known field"}
    verdict = verdicts.get(problem["type"], f"is not valid: {plain_cause(problem['msg'])}")
    return UsageError(f"{repr(field) if field else 'The request body'} {verdict}.", field)


def _status_and_message(error: Exception) -> tuple[int, str]:
    error = translated_db_error(error)
    if isinstance(error, NoConnectionError):
        return 503, str(error)
    if outage_message(error):
        return 503, "The database is unavailable. No data is lost. Try again later, or run `crawlyard doctor`."
    if isinstance(error, HTTPException):
        return error.status_code, _NO_ROUTE.get(error.status_code, error.detail)
    if isinstance(error, psycopg.DataError | UnicodeError):
        return 422, "The request contains a character that is not valid text. Remove it, and try again."
    return 404 if isinstance(error, NotFoundError) else 422 if isinstance(error, UsageError) else 409, str(error)


def _error_response(request: Request, error: Exception) -> Response:
    error = _usage_error(error) if isinstance(error, RequestValidationError) else error
    status, message = _status_and_message(error)
    message = message.encode(errors="replace").decode()
    if request.url.path.startswith(("/api/", "/createMap", "/getMap", "/metrics")):
        problem = responses.Problem(message, getattr(error, "field", None), getattr(error, "advice", None))
        return responses.reply(problem, status)
    if isinstance(error, CrawlyardError) and error.advice:
        message = error_on_screen(error).encode(errors="replace").decode()
    return render(request, "error.html", status, code=status, message=message)


def create_app(password: str | None, flower: str | None = None, demo: str | None = None) -> FastAPI:
    """Builds the application. `password` is None for --no-password."""
    app = FastAPI(title="crawlyard", version=VERSION, openapi_url="/api/openapi.json", docs_url=None, redoc_url=None)
    app.state.flower, app.state.trust = flower, Trust(is_local=False, demo=demo)
    app.add_middleware(GuardMiddleware, password=password)
    app.mount("/static", StaticFiles(directory=FOLDER / "static", follow_symlink=True))
    for router in (*API_ROUTERS, *SCREEN_ROUTERS):
        app.include_router(router, include_in_schema=router in API_ROUTERS)
    for kind in _HANDLED:
        app.add_exception_handler(kind, _error_response)

    @app.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """Returns metrics in the Prometheus text format."""
        return Response(generate_latest(Metrics()), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz", response_class=PlainTextResponse)
    async def is_alive() -> str:
        """Checks that the server is running. It needs no password."""
        return "ok"

    @app.get("/readyz", response_class=PlainTextResponse)
    def is_ready() -> Response:
        """Checks that Postgres and Redis are reachable, and that the tables are up to date. It needs no password."""
        failing = [diagnosis.part for diagnosis in examine_servers() if not diagnosis.ok]
        return PlainTextResponse(f"not ready: {', '.join(failing)}", 503) if failing else PlainTextResponse("ok")

    app.openapi()["components"]["schemas"] |= responses.SCHEMAS  # FastAPI caches the document, so the change persists.
    return app


class _Server(uvicorn.Server):
    async def main_loop(self) -> None:
        """Ticks twice a second. Uvicorn's default of ten times a second uses much of an idle stack's CPU."""
        while not await self.on_tick(0):
            await asyncio.sleep(0.5)


def serve(listener: socket.socket, password: str | None, addresses: dict[str, str]) -> None:
    """Serves the dashboard. `addresses` may have the URLs of `flower` and of the `demo` site, which users may crawl."""
    app = create_app(password, settings().flower_url or addresses.get("flower"), addresses.get("demo"))
    config = uvicorn.Config(app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=3)
    _Server(config).run([listener])
