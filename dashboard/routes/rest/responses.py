"""Builds JSON responses, and describes their types in the OpenAPI document."""

from typing import Any

import msgspec
from fastapi import APIRouter, Response

from crawlyard.reports.export.encoding import to_json
from crawlyard.runtime.advice import Advice

SCHEMAS: dict[str, Any] = {}  # FastAPI documents only pydantic models, so the app adds these msgspec schemas.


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


def api_router(tag: str) -> APIRouter:
    errors = typed(Problem, "4XX")
    errors["4XX"]["description"] = "404: not found. 409: not possible in the crawl's current state. 422: invalid input."
    return APIRouter(prefix="/api", tags=[tag], responses=errors)
