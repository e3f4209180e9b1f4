"""The web application: screens, the REST API, metrics and probes."""

import psycopg
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from crawlyard.api.startup import outage_message
from crawlyard.reports.db_errors import NoConnectionError, translated_db_error
from crawlyard.runtime.errors import CrawlyardError, NotFoundError, UsageError
from crawlyard.runtime.version import VERSION
from crawlyard.services.crawl_requests.trust import Trust
from crawlyard.services.doctor import examine_servers

from .advice import error_on_screen
from .middleware import GuardMiddleware
from .routes import site_maps
from .routes.metrics import Metrics
from .routes.rest import answers, reports
from .routes.rest import crawls as rest_crawls
from .routes.screens import audit, changes, control, crawls, overview, pages, results, schedules, tree
from .routes.screens.rendering import render
from .templating import FOLDER

API_ROUTERS = [module.router for module in (rest_crawls, reports, site_maps)]
SCREEN_ROUTERS = [
    module.router for module in (crawls, overview, pages, audit, tree, changes, results, schedules, control)
]
_NO_ROUTE = {
    404: "There is nothing at this address.",
    405: "There is nothing at this address for this method. Write a / in a crawl's name as %2F.",
}


def _status_and_message(error: Exception) -> tuple[int, str]:
    error = translated_db_error(error)
    if isinstance(error, NoConnectionError):
        return 503, str(error)
    if outage_message(error):
        return 503, "The database is away. Nothing is lost: try again once it is back, or run `crawlyard doctor`."
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        return 422, f"{'.'.join(map(str, problem['loc']))[:100]} is not valid: {problem['msg']}."
    if isinstance(error, HTTPException):
        return error.status_code, _NO_ROUTE.get(error.status_code, error.detail)
    if isinstance(error, psycopg.DataError | UnicodeError):
        return 422, "The request holds a character that is not text: remove it."
    return 404 if isinstance(error, NotFoundError) else 422 if isinstance(error, UsageError) else 409, str(error)


def _explain(request: Request, error: Exception) -> Response:
    status, message = _status_and_message(error)
    message = message.encode(errors="replace").decode()
    if request.url.path.startswith(("/api/", "/createMap", "/getMap", "/metrics")):
        return answers.reply({"error": message, "field": getattr(error, "field", None)}, status)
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
    for kind in (
        CrawlyardError,
        RequestValidationError,
        HTTPException,
        psycopg.OperationalError,
        psycopg.DataError,
        UnicodeError,
    ):
        app.add_exception_handler(kind, _explain)

    @app.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(Metrics()), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz", response_class=PlainTextResponse)
    async def is_alive() -> str:
        """The process answers. It needs no password."""
        return "ok"

    @app.get("/readyz", response_class=PlainTextResponse)
    def is_ready() -> Response:
        """Postgres and Redis answer, and the tables are current. It needs no password."""
        faulty = [diagnosis.part for diagnosis in examine_servers() if not diagnosis.ok]
        return PlainTextResponse(f"not ready: {', '.join(faulty)}", 503) if faulty else PlainTextResponse("ok")

    app.openapi()["components"]["schemas"] |= answers.SCHEMAS  # FastAPI keeps the document that it has made
    return app
