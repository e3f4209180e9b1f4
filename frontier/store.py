"""Stores a batch of results in one transaction. A result counts only if its URL is still in its lease."""

from bisect import bisect_left
from collections import defaultdict
from datetime import UTC, datetime
from itertools import chain

from crawlyard.crawling.policy.retries import ResponseClass, backoff_seconds, classify, may_retry
from crawlyard.crawling.policy.robots import MAX_ROBOTS_REDIRECTS, parse_robots
from crawlyard.crawling.policy.urls import MAX_URL_LENGTH, origin_of, resolve
from crawlyard.crawling.records import Fault, Result
from crawlyard.models.content.documents import navigation_only, save_documents, save_responses
from crawlyard.models.content.reuse import fill_from_cache
from crawlyard.models.database import Connection, as_array, insert, transaction

from .admission import OriginState
from .state import known_urls
from .state.counters import AT_ONCE, LATENCY_BOUNDS, Ledger
from .state.url_cache import UrlRow
from .transaction import Work

MAX_COOKIE_REDIRECTS = 3
DOMAIN_DOWN = str(Fault.DOMAIN_DOWN)


def store_results(crawl_id: int, results: list[Result]) -> int:
    """Returns how many results counted."""
    try:
        with transaction(by_index=True) as db:
            urls = chain.from_iterable(result.document.links.targets for result in results if result.document)
            known = known_urls.recall(db, crawl_id, urls)  # while another store has the crawl's row
            if not (ledger := Ledger.open(db, crawl_id)):
                return 0
            results = _take_from_leases(db, results)
            work = Work(ledger, known)
            _Store(work).store(results)
            work.close()
    except Exception:
        known_urls.forget()  # the server that comes back may be a replica that lacks the latest rows
        raise
    known.update(work.discovery.learnt)
    return len(results)


def _take_from_leases(db: Connection, results: list[Result]) -> list[Result]:
    query = "SELECT id, url_ids FROM leases WHERE id = ANY(%s::int8[]) ORDER BY id FOR UPDATE"
    found = db.execute(query, [as_array({result.job.lease_id for result in results})]).fetchall()
    leased: defaultdict[int, set[int]] = defaultdict(set, {lease_id: set(url_ids) for lease_id, url_ids in found})
    valid = []
    for result in results:
        if result.job.url_id in leased[result.job.lease_id]:
            leased[result.job.lease_id].remove(result.job.url_id)
            valid.append(result)
    for lease_id, _ in found:
        if leased[lease_id]:
            db.execute("UPDATE leases SET url_ids = %s::int8[] WHERE id = %s", [as_array(leased[lease_id]), lease_id])
        else:
            db.execute("DELETE FROM leases WHERE id = %s", [lease_id])
    return valid


class _Store:
    def __init__(self, work: Work) -> None:
        self._work, self._db, self._ledger, self._discovery = work, work.db, work.ledger, work.discovery
        self._tries: list[dict[str, object]] = []
        self._settled_origins: list[str] = []
        self._dead_sites: set[int] = set()

    def store(self, results: list[Result]) -> None:
        if any(result.is_reused for result in results):
            fill_from_cache(self._db, results, self._ledger.cache)
        self._follow_moved_seeds(results)
        rows = self._ledger.rows.with_ids([result.job.url_id for result in results])
        answered = []
        for result in results:
            if self._record(rows[result.job.url_id], result):
                answered.append((rows[result.job.url_id], result))
        answered.sort(key=lambda pair: (pair[0].depth, pair[0].id))  # breadth first within the batch too
        options = self._ledger.config.options
        for _, result in answered:
            if result.document and options.no_links:
                result.document.links = navigation_only(result.document.links)
        self._discovery.preload([(row, result.document) for row, result in answered if result.document])
        documents = []
        for row, result in answered:
            if result.redirect_to:
                self._discovery.follow_redirect(row, result.redirect_to)
            elif result.sitemap:
                self._discovery.follow_sitemap(row, result.sitemap)
            elif result.document:
                documents.append((result, result.document, self._discovery.follow_links(row, result.document)))
        save_documents(self._db, documents, with_anchors=not options.no_links)
        if options.keep_bodies:
            save_responses(self._db, [result for row, result in answered if row.is_page])
        if done := [row.id for row in rows.values() if row.is_page and row.state in ("fetched", "failed")]:
            for kind in ["on_pages"] * bool(options.on_pages) + ["stream"] * options.streams:
                self._ledger.add_chore(kind, done)
        insert(self._db, "tries", self._tries)
        self._discovery.settle_depths()
        for origin in self._settled_origins:
            self._work.judge_frontier_again(self._ledger.site_of(origin + "/"), origin + "/")
        for site_id in self._dead_sites:
            self._ledger.drop_queued(DOMAIN_DOWN, site_id)

    def _follow_moved_seeds(self, results: list[Result]) -> None:
        moves = {result.job.url_id: result.redirect_to for result in results if result.job.is_seed}
        rows = self._ledger.rows.with_ids([url_id for url_id, target in moves.items() if target]).values()
        targets = [(row, moves[row.id] or "") for row in rows]
        self._discovery.widen_scope([url for row, url in targets if self._discovery.seed_may_move(row, url)])

    def _record(self, row: UrlRow, result: Result) -> bool:
        """Returns whether the URL has its final answer, which may lead on to others."""
        ledger, judge = self._ledger, self._work.admission.judge
        if result.sent_at is None or (result.job.role == "link_check" and not row.is_link_check):
            self._take_back(row, result)
            return False
        meaning = classify(result)
        reason = None if meaning is ResponseClass.ANSWER else str(result.fault or "http_error")
        self._note_try(row, result, meaning, result.sent_at)
        options = ledger.config.options
        wait = None
        if may_retry(result, faults=row.faults, rate_limits=row.rate_limits, max_retries=options.max_retries):
            # A refusal has paused the domain already, so the URL's own wait need not grow far.
            failures = min(row.rate_limits, 3) if meaning is ResponseClass.RATE_LIMITED else row.faults
            wait = backoff_seconds(options.backoff, failures)
        elif result.redirect_to == result.job.url and result.has_cookies and row.attempts < MAX_COOKIE_REDIRECTS:
            wait, reason = AT_ONCE, "cookie_redirect"
        if wait is not None or row.attempts > 1:
            tried = {"url_id": row.id, "attempt": row.attempts, "at": row.fetched_at, "seconds": row.seconds}
            self._tries.append(tried | {"status": row.status, "reason": reason, "detail": result.detail})
        if wait is not None:
            ledger.stats["retries"] += 1
            ledger.tallies[f"retry:{reason}"] += 1
            ledger.move(row, "queued", reason, result.detail)
            judge(row, wait)
        elif row.role == "robots":
            self._record_robots(row, result, reason)
        else:
            ledger.move(row, "failed" if reason else "fetched", reason, result.detail)
            row.redirect_to, row.directives = result.redirect_to, result.directives or None
            if row.is_page and not reason:
                ledger.tallies[f"status:{row.status}"] += 1
                is_miss = bool(ledger.config.reuses and result.document and not result.is_reused)
                ledger.cache["misses"] += is_miss
            return reason is None
        return False

    def _take_back(self, row: UrlRow, result: Result) -> None:
        if result.fault is not Fault.DOMAIN_DOWN:
            self._work.admission.judge(row)
            return
        if row.role == "robots":
            self._record_robots(row, result, DOMAIN_DOWN)
        elif row.attempts:
            self._ledger.move(row, "failed", row.reason, row.detail)
        else:
            self._ledger.move(row, "skipped", DOMAIN_DOWN)
        if row.site_id:
            self._dead_sites.add(row.site_id)

    def _note_try(self, row: UrlRow, result: Result, meaning: ResponseClass, sent_at: float) -> None:
        row.attempts += 1
        row.faults += meaning is ResponseClass.TEMPORARY
        row.rate_limits += meaning is ResponseClass.RATE_LIMITED
        row.status, row.content_type, row.size = result.status, result.content_type, result.size
        row.seconds, row.fetched_at = round(result.seconds, 4), datetime.fromtimestamp(sent_at, UTC)
        if result.is_reused and result.job.cached and result.job.cached.is_fresh:
            return
        stats = self._ledger.stats
        stats["requests"] += 1
        stats["bytes"] += result.downloaded
        stats["response_seconds"] += result.seconds
        self._ledger.tallies[f"latency:{LATENCY_BOUNDS[bisect_left(LATENCY_BOUNDS, result.seconds)]}"] += 1
        self._ledger.tallies["microseconds:all"] += round(result.seconds * 1e6)
        if (status_class := f"status_{(result.status or 0) // 100}xx") in stats:
            stats[status_class] += 1

    def _record_robots(self, row: UrlRow, result: Result, reason: str | None) -> None:
        ledger, origin = self._ledger, origin_of(row.url)
        target = result.redirect_to
        if target and len(target) <= MAX_URL_LENGTH and row.hops < MAX_ROBOTS_REDIRECTS:
            # The same row goes on, under the rate limit of the domain that it is sent to.
            row.hops, row.robots_next_url, row.site_id = row.hops + 1, target, ledger.site_of(target)
            self._work.admission.judge(row)
            return
        ledger.move(row, "failed" if reason else "fetched", reason, result.detail)
        if reason and result.fault is not Fault.BAD_ENCODING:
            self._give_up_on_origin(origin, result, reason)
        else:
            self._accept_rules(row, origin, result.robots or "")
        self._settled_origins.append(origin)

    def _give_up_on_origin(self, origin: str, result: Result, reason: str) -> None:
        """Rules from an earlier fetch stay in force."""
        cause = result.detail or (f"status {result.status}" if result.status else reason)
        is_private = result.fault is Fault.PRIVATE_ADDRESS
        reason, detail = (reason, cause) if is_private else ("robots_unreachable", f"robots.txt: {cause}")
        self._db.execute(
            """UPDATE origins SET state = CASE state WHEN 'ok' THEN 'ok' ELSE 'unreachable' END,
                      reason = %s, detail = %s, fetched_at = clock_timestamp() WHERE crawl_id = %s AND origin = %s""",
            [reason, detail, self._ledger.crawl_id, origin],
        )
        self._work.admission.origins.pop(origin, None)

    def _accept_rules(self, row: UrlRow, origin: str, text: str) -> None:
        ledger, robots = self._ledger, parse_robots(text)
        self._db.execute(
            """UPDATE origins SET state = 'ok', rules = %s, reason = NULL, detail = NULL, fetched_at = clock_timestamp()
               WHERE crawl_id = %s AND origin = %s""",
            [text, ledger.crawl_id, origin],
        )
        self._work.admission.origins[origin] = OriginState("ok", robots)
        if not ledger.config.options.ignore_robots:
            site = ledger.site(ledger.site_of(row.url))
            site.crawl_delay = max(site.crawl_delay, robots.crawl_delay)
        if ledger.config.options.sitemaps and ledger.config.scope.has_host_of(row.url):
            named = [url[: MAX_URL_LENGTH + 1] for line in robots.sitemaps if (url := resolve(row.url, line))]
            self._discovery.add_sitemaps(named or [f"{origin}/sitemap.xml"], 1, row.id)
