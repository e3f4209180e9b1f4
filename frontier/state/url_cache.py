"""Caches rows of `urls` in memory while a transaction works on them."""

from collections.abc import Collection, Iterable
from datetime import datetime

import msgspec

from crawlyard.crawling.policy.traps import Lineage
from crawlyard.crawling.records import Role
from crawlyard.models.database import Connection, as_array, as_json, insert, value
from crawlyard.models.urls import UNREACHED_DEPTH, LinkType

from .spellings import Spellings

CHUNK = 5000  # how many rows a long job holds in memory


class UrlRow(msgspec.Struct, gc=False, omit_defaults=True, kw_only=True):
    """A row of `urls`. `models.tables.pages.Url` describes the columns."""

    id: int
    crawl_id: int
    url: str
    role: Role
    link_type: int
    depth: int
    seed: int
    is_link_check: bool
    is_action: bool
    is_listed: bool
    attempts: int
    temporary_errors: int
    rate_limits: int
    redeliveries: int
    hops: int
    growth: int
    sequence: int
    trap_pattern: str | None = None
    crawl_domain_id: int | None = None
    found_on: int | None = None
    state: str | None = None
    reason: str | None = None
    detail: str | None = None
    status: int | None = None
    content_type: str | None = None
    size: int | None = None
    seconds: float | None = None
    fetched_at: datetime | None = None
    redirect_to: str | None = None
    redirect_to_id: int | None = None
    request_url: str | None = None
    directives: list[str] | None = None
    traits: int | None = None
    index_block: str | None = None
    validator: str | None = None
    certificate_ends: datetime | None = None
    certificate_starts: datetime | None = None
    sitemap_errors: list[str] | None = None

    @property
    def is_page(self) -> bool:
        return self.role == "page" and not self.is_link_check

    @property
    def link_priority(self) -> tuple[int, int]:
        """The type and depth of the best link to this URL, for comparing with other links. Lower is better."""
        return self.link_type, self.depth

    @property
    def lineage(self) -> Lineage:
        return Lineage(self.hops, self.growth, self.sequence, self.trap_pattern)

    def set_lineage(self, lineage: Lineage) -> None:
        self.hops, self.growth = min(lineage.hops, 30_000), min(lineage.growth, 30_000)
        self.sequence, self.trap_pattern = lineage.sequence, lineage.trap_pattern


_decode = msgspec.json.Decoder(list[UrlRow]).decode
_CHANGING = [name for name in UrlRow.__struct_fields__ if name not in ("id", "crawl_id", "url", "role")]
_UPDATE = f"""UPDATE urls u SET {", ".join(f"{name} = n.{name}" for name in _CHANGING)}
              FROM json_populate_recordset(null::urls, %s) n WHERE u.id = n.id"""
_NEW_IDS = "SELECT json_agg(nextval('urls_id_seq'))::text FROM generate_series(1, %s::int)"
_BY_IDS = "SELECT json_agg(u)::text FROM urls u WHERE id = ANY(%s::int8[])"
# `url_key` is the hash that the unique index is on.
_BY_URLS = """SELECT json_agg(u)::text FROM json_array_elements_text(%s) wanted
              JOIN urls u ON url_key(u.crawl_id, u.role, u.url) = url_key(%s, %s, wanted)"""


class UrlCache:
    """Loads and saves a crawl's URL rows in bulk. There is one object for each row, so all callers see its changes.

    With `spellings`, page URLs that differ only in their escapes share a row.
    """

    def __init__(self, db: Connection, crawl_id: int, spellings: Spellings | None = None) -> None:
        self._db, self._crawl_id, self._spellings = db, crawl_id, spellings
        self._respelled: dict[str, str] = {}  # the crawl's spelling of the page URLs that have no row of their own
        self._by_id: dict[int, UrlRow] = {}
        self._by_url: dict[tuple[Role, str], UrlRow] = {}
        self._new: dict[int, UrlRow] = {}
        self._changed: dict[int, UrlRow] = {}

    def by_ids(self, ids: Collection[int]) -> dict[int, UrlRow]:
        if missing := [url_id for url_id in ids if url_id not in self._by_id]:
            self._load(_BY_IDS, [as_array(missing)])
        return {url_id: self._by_id[url_id] for url_id in ids}

    def by_urls(self, urls: Iterable[str], role: Role = "page") -> dict[str, UrlRow]:
        """Returns the rows by URL. A new URL gets a row with UNREACHED_DEPTH, until a link to it is recorded."""
        urls = list(dict.fromkeys(urls))
        if role != "page" or not self._spellings:
            self._create(self._load_missing(urls, role), role)
            return {url: self._by_url[role, url] for url in urls}
        others = self.other_spellings(urls)
        self._load_missing(others.values(), role)
        spelled = {url: others.get(url, url) for url in urls}
        first_found = {spelling: url for url, spelling in reversed(spelled.items())}
        self._create(new := [url for url in dict.fromkeys(spelled.values()) if (role, url) not in self._by_url], role)
        for url in new:
            if first_found[url] != url:  # It keeps an earlier crawl's spelling, which the site may no longer accept.
                self._by_url[role, url].request_url = first_found[url]
        return {url: self._by_url[role, spelling] for url, spelling in spelled.items()}

    def other_spellings(self, urls: list[str]) -> dict[str, str]:
        """Returns the crawl's spelling of each of these page URLs that it spells in another way. It adds no rows."""
        if not self._spellings:
            return {}
        if unknown := self._load_missing((url for url in urls if url not in self._respelled), "page"):
            self._respelled |= self._spellings.choose(unknown)
        without_row = (url for url in urls if ("page", url) not in self._by_url)
        return {url: self._respelled[url] for url in without_row if self._respelled[url] != url}

    @property
    def has_changes(self) -> bool:
        return bool(self._new or self._changed)

    def mark_changed(self, row: UrlRow) -> None:
        if row.id not in self._new:
            self._changed[row.id] = row

    def save(self) -> None:
        """Writes the new and changed rows, and clears the cache. Rows that were loaded must not be changed again."""
        insert(self._db, "urls", list(self._new.values()))
        if self._changed:
            self._db.execute(_UPDATE, [as_json(list(self._changed.values()))])
        self._by_id, self._by_url, self._new, self._changed, self._respelled = {}, {}, {}, {}, {}
        if self._spellings:
            self._spellings.forget()

    def _load_missing(self, urls: Iterable[str], role: Role) -> list[str]:
        """Loads the rows of the URLs that are not cached, and returns the URLs that have none."""
        if missing := [url for url in dict.fromkeys(urls) if (role, url) not in self._by_url]:
            self._load(_BY_URLS, [as_json(missing), self._crawl_id, role])
        return [url for url in missing if (role, url) not in self._by_url]

    def _load(self, statement: str, parameters: list[object]) -> None:
        found = value(self._db, statement, parameters)
        for row in _decode(found or "[]"):
            self._by_id[row.id] = self._by_url[row.role, row.url] = row

    def _create(self, urls: list[str], role: Role) -> None:
        if not urls:
            return
        new_ids = msgspec.json.decode(value(self._db, _NEW_IDS, [len(urls)]), type=list[int])
        for url_id, url in zip(new_ids, urls, strict=True):
            row = UrlRow(
                id=url_id, crawl_id=self._crawl_id, url=url, role=role, link_type=LinkType.REFERENCE, depth=UNREACHED_DEPTH,
                seed=0, is_link_check=False, is_action=False, is_listed=False, attempts=0, temporary_errors=0,
                rate_limits=0, redeliveries=0, hops=0, growth=0, sequence=0,
            )  # fmt: skip
            self._new[url_id] = self._by_id[url_id] = self._by_url[role, url] = row
