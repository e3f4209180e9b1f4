"""How much of its allowance each suspect URL pattern has used."""

from crawlyard.crawling.policy.traps import allowance
from crawlyard.models.database import Connection, as_json, value

_SAVE = """INSERT INTO traps SELECT %s, key, value::int8 FROM json_each_text(%s)
           ON CONFLICT (crawl_id, suspicion) DO UPDATE SET used = excluded.used"""


class TrapAllowances:
    """Reads and writes a crawl's rows of `traps`. A pattern is named by the suspicion that its URLs carry."""

    def __init__(self, db: Connection, crawl_id: int) -> None:
        self._db, self._crawl_id = db, crawl_id
        self._used: dict[str, int] = {}

    def _load(self, suspicion: str) -> int:
        if suspicion not in self._used:
            query = "SELECT used FROM traps WHERE crawl_id = %s AND suspicion = %s"
            self._used[suspicion] = value(self._db, query, [self._crawl_id, suspicion]) or 0
        return self._used[suspicion]

    def is_used_up(self, suspicion: str) -> bool:
        return self._load(suspicion) >= allowance(suspicion)

    def use_one(self, suspicion: str) -> None:
        self._used[suspicion] = self._load(suspicion) + 1

    def pay_back_one(self, suspicion: str) -> None:
        self._used[suspicion] = max(self._load(suspicion) - 1, 0)

    def with_room(self) -> list[str]:
        """Returns the patterns that have some allowance left."""
        stored = self._db.execute("SELECT suspicion, used FROM traps WHERE crawl_id = %s", [self._crawl_id])
        used: dict[str, int] = dict(stored.fetchall()) | self._used
        return [suspicion for suspicion, count in used.items() if count < allowance(suspicion)]

    def save(self) -> None:
        if self._used:
            self._db.execute(_SAVE, [self._crawl_id, as_json(self._used)])
