"""What changed between two crawls. The comparison itself is the SQL function `diff`, which users may call too."""

from crawlyard.crawling.policy.seeds import parse_seed
from crawlyard.models.database import Record, records, transaction
from crawlyard.runtime.errors import UsageError

CHANGES = (
    "added", "gone", "status", "redirect", "title", "description", "h1", "canonical", "indexable", "text",
    "finding_new", "finding_fixed", "not_checked",
)  # fmt: skip

# Lists the changes from one crawl to another, in the order of CHANGES.
_DIFF = "SELECT * FROM diff(%s, %s, %s, %s) ORDER BY array_position(%s::text[], change), url, old, new"


def mapped_hosts(mapping: str | None) -> list[str | None]:
    """Parses HOST=HOST into its two hosts."""
    if not mapping:
        return [None, None]
    if len(sides := mapping.split("=")) != 2:
        raise UsageError("--map-host is not valid: write it like staging.example.com=example.com.")
    return [parse_seed(side).split("/")[2] for side in sides]


def changes(old_id: int, new_id: int, mapping: str | None = None) -> list[Record]:
    """Lists the changes from one crawl to another. Findings are compared as the last audits left them."""
    with transaction() as db:
        db.execute("SET LOCAL work_mem = '64MB'")
        return records(db, _DIFF, [old_id, new_id, *mapped_hosts(mapping), list(CHANGES)])
