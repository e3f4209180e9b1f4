"""Builds JSON responses, and describes their types in the OpenAPI document."""

from typing import Any

import msgspec
from fastapi import APIRouter, Response

from crawlyard.reports.export.encoding import to_json
from crawlyard.runtime.advice import Advice

SCHEMAS: dict[str, Any] = {}  # FastAPI documents only pydantic models, so the app adds these msgspec schemas.
_ERRORS = {
    404: "The crawl, page, check or schedule does not exist.",
    409: "The request is not possible in the crawl's current state.",
    422: "The request is not valid. `error` says why, and `field` names the part at fault.",
    503: "The database is unavailable. Try again later.",
}
# These come from the middleware, before a route is chosen.
_REFUSALS = {
    401: "The password is missing or wrong. Use Basic authentication as the user `crawlyard`.",
    403: "The request came from another site's page.",
    413: "The request is larger than 1 MB.",
}


class Problem(msgspec.Struct):
    """An error response: the message and, if they apply, the request field at fault and advice on what to do."""

    error: str
    field: str | None
    advice: Advice | None


def reply(content: object, status: int = 200) -> Response:
    return Response(to_json(content), status, media_type="application/json")


def schema_of(kind: Any) -> dict[str, Any]:
    (schema,), components = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
    SCHEMAS.update(components)
    return schema


def typed(kind: Any, status: int | str = 200) -> dict[int | str, dict[str, Any]]:
    """Returns the `responses` argument of a route, which documents its body as this type or JSON schema."""
    return {status: {"content": {"application/json": {"schema": kind if isinstance(kind, dict) else schema_of(kind)}}}}


def api_router(tag: str, prefix: str = "/api") -> APIRouter:
    """Returns a router whose routes document the errors that any of them can return."""
    errors: dict[int | str, dict[str, Any]] = {}
    for status, text in sorted((_ERRORS | _REFUSALS).items()):
        body = typed(Problem, status)[status] if status in _ERRORS else {"content": {"text/plain": {}}}
        errors[status] = body | {"description": text}
    return APIRouter(prefix=prefix, tags=[tag], responses=errors)
