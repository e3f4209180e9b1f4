"""Upgrades the database, and fills in the columns that only application code can compute."""

from crawlyard.frontier.health import save_health
from crawlyard.models import schema
from crawlyard.models.database import NO_LIMITS, Connection, apply_settings, values

from .identity import save_identity

# Each crawl that has no identity, and the previous crawl with the same name.
_WITHOUT_IDENTITY = """
    SELECT id, (SELECT max(id) FROM crawls WHERE name = c.name AND id < c.id) FROM crawls c WHERE identity IS NULL ORDER BY id"""
_WITHOUT_HEALTH = "SELECT id FROM crawls WHERE finished_at IS NOT NULL AND health IS NULL ORDER BY id"
# An older corpus may mix identities. It gets that of the latest crawl, which is the most likely to be repeated.
_IDENTIFY_CORPORA = """
    UPDATE corpora s SET identity = c.identity FROM latest_crawls l JOIN crawls c ON c.id = l.crawl_id
    WHERE l.name = s.name AND s.identity IS NULL"""


def migrate() -> bool:
    """Creates or upgrades the tables, and returns whether anything had to be done."""
    return schema.upgrade(then=_backfill)


def _backfill(db: Connection) -> None:
    """Fills in missing crawl identities and health, oldest crawl first, because each depends on the earlier ones."""
    apply_settings(db, by_index=True, limits=NO_LIMITS)
    for crawl_id, previous_id in db.execute(_WITHOUT_IDENTITY).fetchall():
        save_identity(db, crawl_id, recrawl_of=previous_id)
    for crawl_id in values(db, _WITHOUT_HEALTH):
        save_health(db, crawl_id)
    db.execute(_IDENTIFY_CORPORA)


def newest_revision() -> str:
    return schema.revisions()[-1]
