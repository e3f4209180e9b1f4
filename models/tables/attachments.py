"""Tables for the traffic data that is attached to a crawl name."""

from uuid import UUID

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

from crawlyard.models.database import SCHEMA

from .columns import Table, column


class Attachment(Table, table=True):
    """The metrics that have been attached to a name, from one file or several."""

    __tablename__ = "attachments"

    name: str = column(sa.Text, key=True)
    metric_names: list[str] = column(ARRAY(sa.Text))  # in the order of the files' columns
    count_names: list[str] = column(ARRAY(sa.Text))  # those that can be added up, unlike a rate or a position
    rank_by: str = column(sa.Text)  # the metric that ranks findings


class AttachedUrl(Table, table=True):
    __tablename__ = "attached_urls"

    name: str = column(sa.Text, sa.ForeignKey(f"{SCHEMA}.attachments.name", ondelete="CASCADE"), key=True)
    url_hash: UUID = column(sa.Uuid, key=True)  # md5(url), because a URL can be too long for an index
    url: str = column(sa.Text)  # in its standard spelling, since crawls may spell its escapes differently
    metrics: dict[str, float] = column(JSONB)
