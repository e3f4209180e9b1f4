"""Limits how many URLs a crawl follows for each URL pattern that looks like a crawler trap."""

from crawlyard.crawling.policy.traps import allowance
from crawlyard.models.database import Connection, as_json, value

_SAVE = """INSERT INTO traps SELECT %s, key, value::int8 FROM json_each_text(%s)
           ON CONFLICT (crawl_id, trap_pattern) DO UPDATE SET used = excluded.used"""


class TrapAllowances:
    """Counts how many suspect URLs a crawl has followed for each trap pattern, against the pattern's allowance."""

    def __init__(self, db: Connection, crawl_id: int) -> None:
        self._db, self._crawl_id = db, crawl_id
        self._used: dict[str, int] = {}

    def _load(self, pattern: str) -> int:
        if pattern not in self._used:
            query = "SELECT used FROM traps WHERE crawl_id = %s AND trap_pattern = %s"
            self._used[pattern] = value(self._db, query, [self._crawl_id, pattern]) or 0
        return self._used[pattern]

    def is_used_up(self, pattern: str) -> bool:
        return self._load(pattern) >= allowance(pattern)

    def use_one(self, pattern: str) -> None:
        self._used[pattern] = self._load(pattern) + 1

    def refund_one(self, pattern: str) -> None:
        self._used[pattern] = max(self._load(pattern) - 1, 0)

    def patterns_with_allowance(self) -> list[str]:
        """Returns the patterns that have some allowance left."""
        stored = self._db.execute("SELECT trap_pattern, used FROM traps WHERE crawl_id = %s", [self._crawl_id])
        used: dict[str, int] = dict(stored.fetchall()) | self._used
        return [pattern for pattern, count in used.items() if count < allowance(pattern)]

    def save(self) -> None:
        if self._used:
            self._db.execute(_SAVE, [self._crawl_id, as_json(self._used)])
