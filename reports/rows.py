"""Runs SQLModel queries that select columns. Their rows come as dicts, which cost far less than model objects."""

from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY
from sqlmodel import Session, SQLModel, col

from crawlyard.models.database import Record
from crawlyard.models.session import session_scope

from .paging import Paging, every_result_page

Condition = sa.ColumnElement[bool]
Query = sa.Select[*tuple[Any, ...]]


def columns(model: type[SQLModel], names: Iterable[str]) -> list[Any]:
    return [getattr(model, name) for name in names]


def is_among(column: Any, ids: list[int]) -> Condition:
    """Makes the condition `column = ANY(ids)`. Unlike IN, it is one statement for any number of ids."""
    return col(column) == sa.any_(sa.literal(ids, ARRAY(sa.BigInteger)))


def rows_of(session: Session, query: Query) -> list[Record]:
    result = session.connection().execute(query)
    names = list(map(str, result.keys()))
    return [dict(zip(names, row, strict=True)) for row in result.all()]


def read(query: Query, *, by_index: bool = False) -> list[Record]:
    """Runs a query in a transaction of its own, and returns its rows."""
    with session_scope(by_index=by_index) as session:
        return rows_of(session, query)


def read_in_chunks(query: Query, key: Any, size: int) -> Iterator[list[Record]]:
    """Yields a query's rows in chunks, ordered by `key`, which is an id that the query selects."""

    def read_page(paging: Paging) -> list[Record]:
        return read(query.where(key > paging.after).order_by(key).limit(size + 1), by_index=True)

    return every_result_page(read_page, itemgetter(key.name), Paging(size))
