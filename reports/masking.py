"""Masks the tokens in URLs, in what is meant to be sent to other people."""

from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from crawlyard.crawling.policy.urls import without_secrets

T = TypeVar("T")


def masked(content: T) -> T:
    """Returns a copy in which every string is masked, at any depth of structs, dicts and lists."""
    return cast(T, _masked(content))


def _masked(content: Any) -> Any:
    if isinstance(content, str):
        return without_secrets(content)
    if isinstance(content, list):
        return list(map(_masked, content))
    if isinstance(content, dict):
        return {key: _masked(value) for key, value in content.items()}
    return replace(content, **_masked(asdict(content))) if isinstance(content, Struct) else content
