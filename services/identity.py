"""Labels a crawl with its identity: the user it logged in as and the copy of the site it read, without secrets."""

from crawlyard.crawling.policy.identity import is_same_user, site_variant
from crawlyard.frontier.config import load_config
from crawlyard.models.database import Connection

_EARLIER_LOGINS = """
    SELECT id, identity FROM crawls WHERE name = %s AND id < %s AND starts_with(identity, 'login') ORDER BY id DESC LIMIT 50"""


def save_identity(db: Connection, crawl_id: int, recrawl_of: int | None = None) -> None:
    """Saves a crawl's `identity`. Crawls with the same name, user and site variant get the same label."""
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
