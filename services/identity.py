"""Computes a crawl's identity: a label, with no secrets, for the user and site variant that it crawled as."""

from crawlyard.crawling.policy.identity import is_same_user, site_variant
from crawlyard.frontier.config import load_config
from crawlyard.models.database import Connection

_EARLIER_LOGINS = """
    SELECT id, identity FROM crawls WHERE name = %s AND id < %s AND starts_with(identity, 'login') ORDER BY id DESC LIMIT 50"""


def save_identity(db: Connection, crawl_id: int, recrawl_of: int | None = None) -> None:
    """Sets a crawl's `identity`. A login is labeled with the id of the first crawl of that name to use it."""
    if not (config := load_config(db, crawl_id)):
        return
    identity = variant = site_variant(config.options)
    if config.has_credentials:
        identity = f"login {crawl_id}; {variant}".removesuffix("; ")
        for old_id, old_identity in db.execute(_EARLIER_LOGINS, [config.name, crawl_id]).fetchall():
            old = load_config(db, old_id)
            if (
                old
                and site_variant(old.options) == variant
                and is_same_user(old.options, config.options, is_recrawl=old_id == recrawl_of)
            ):
                identity = old_identity
                break
    db.execute("UPDATE crawls SET identity = %s WHERE id = %s", [identity, crawl_id])
