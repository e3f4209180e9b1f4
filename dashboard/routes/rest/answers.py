"""Sends answers as JSON, and describes their types in the OpenAPI document."""

from typing import Any

import msgspec
from fastapi import APIRouter, Response

from crawlyard.reports.export.encoding import to_json

SCHEMAS: dict[str, Any] = {}  # FastAPI knows only pydantic's models, so the app adds these to its document


class Problem(msgspec.Struct):
    """What went wrong, and the field of the request that caused it."""

    error: str
    field: str | None


def reply(content: object, status: int = 200) -> Response:
    return Response(to_json(content), status, media_type="application/json")


def schema_of(kind: Any) -> dict[str, Any]:
    (schema,), components = msgspec.json.schema_components([kind], ref_template="#/components/schemas/{name}")
    SCHEMAS.update(components)
    return schema


def typed(kind: Any, status: int | str = 200) -> dict[int | str, dict[str, Any]]:
    """Returns a route's `responses`, for a type or a JSON schema."""
    return {status: {"content": {"application/json": {"schema": kind if isinstance(kind, dict) else schema_of(kind)}}}}


def api_router(tag: str) -> APIRouter:
    refusals = typed(Problem, "4XX")
    refusals["4XX"]["description"] = "404: no such thing. 409: the crawl is in the wrong state. 422: bad input."
    return APIRouter(prefix="/api", tags=[tag], responses=refusals)
