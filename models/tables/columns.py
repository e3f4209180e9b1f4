"""The base class and the column shorthands of the SQLModel tables."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

from crawlyard.models.database import SCHEMA

Timestamp = sa.DateTime(timezone=True)


class Table(SQLModel, registry=registry(metadata=sa.MetaData(schema=SCHEMA))):
    """Uses its own registry, so that `SQLModel.metadata.create_all` in a user's program ignores these tables."""


def column(kind: Any, *constraints: Any, default: str | None = None, null: bool = False, key: bool = False) -> Any:
    """Declares a column. `default` is SQL."""
    kind = JSONB(none_as_null=True) if kind is JSONB else kind  # so that an omitted field gets its default
    server_default = sa.text(default) if default else None
    sa_column = sa.Column(kind, *constraints, nullable=null, primary_key=key, server_default=server_default)
    sa_column.autoincrement = any(isinstance(constraint, sa.Identity) for constraint in constraints)
    return Field(default=None, sa_column=sa_column)


def identity() -> Any:
    return column(sa.BigInteger, sa.Identity(), key=True)


def counter() -> Any:
    return column(sa.BigInteger, default="0")


def optional_text() -> Any:
    return column(sa.Text, null=True)


def crawl_reference(*, key: bool = False) -> Any:
    return column(sa.BigInteger, sa.ForeignKey(f"{SCHEMA}.crawls.id", ondelete="CASCADE"), key=key)
