"""Applies each result to its URL's row, as a final response, a failure or a retry."""

from datetime import UTC, datetime, timedelta

from crawlyard.crawling.policy.own_site import is_off_limits, obeys_robots_txt
from crawlyard.crawling.policy.retries import (
    RESPELLED,
    ResponseClass,
    classify,
    failure_reason,
    next_retry,
    unreadable_robots,
)
from crawlyard.crawling.policy.robots import MAX_ROBOTS_REDIRECTS, USUAL_SITEMAPS
from crawlyard.crawling.policy.urls import MAX_URL_LENGTH, origin_of, resolve
from crawlyard.crawling.records import ErrorCode, Result
from crawlyard.models.database import Record, insert
from crawlyard.models.urls import UNLINKED_DEPTH, LinkType

from .admission import admit, is_disallowed_for_google
from .crawls import UNAVAILABLE_PARSER
from .domains import stored_robots_text
from .report import StoreReport
from .state.url_cache import UrlRow
from .transaction import CrawlTransaction

DOMAIN_DOWN = str(ErrorCode.DOMAIN_DOWN)


class ResultRecorder:
    """Records a batch's results one by one. Call `finish` after the last."""

    def __init__(self, change: CrawlTransaction) -> None:
        self._change, self._crawl = change, change.crawl
        self._tries: list[Record] = []
        self._decided_origins: list[str] = []  # origins whose URLs were waiting for robots.txt
        self._changed_origins: list[str] = []  # origins whose robots.txt was fetched again and has changed
        self._dead_domains: dict[int, str] = {}  # one URL of each, by crawl_domain_id
        self.report = StoreReport()

    def record(self, row: UrlRow, result: Result) -> bool:
        """Updates the URL's row. Returns whether it has a final response, which may lead to other URLs."""
        is_final = self._record(row, result)
        if result.sent_at is not None:
            row.redeliveries = 0
        self.report.add(row, is_tried=result.sent_at is not None)
        return is_final

    def _record(self, row: UrlRow, result: Result) -> bool:
        crawl, options = self._crawl, self._crawl.config.options
        has_become_a_page = result.job.role == "link_check" and not row.is_link_check
        if has_become_a_page and result.stylesheet_links:
            crawl.db.execute("DELETE FROM page_links WHERE url_id = %s", [row.id])
        if result.sent_at is None or has_become_a_page:
            self._requeue_unsent(row, result)
            return False
        self._count_attempt(row, result, result.sent_at)
        retry = next_retry(
            result, options, attempts=row.attempts, temporary_errors=row.temporary_errors, rate_limits=row.rate_limits
        )
        if row.role == "robots" and not (options.sitemaps or obeys_robots_txt(options, row.url)):
            retry = None  # The crawl does not need the file, so it must not wait for it.
        reason = retry.reason if retry else failure_reason(result)
        if retry or row.attempts > 1:
            self._save_attempt(row, reason, result)
        if retry:
            if retry.reason == RESPELLED:  # Both spellings are one URL, so this row takes the target's response.
                row.request_url = result.redirect_to
            crawl.counters.count_retry(retry.reason)
            crawl.move(row, "queued", reason, result.detail)
            admit(crawl, row, retry.wait)
            if row.state == "queued":
                cause = f"{retry.reason} ({result.status})" if result.status else retry.reason
                self.report.add_retry(row.url, cause, datetime.now(UTC) + timedelta(seconds=retry.wait))
            return False
        if row.role == "robots":
            self._record_robots(row, result, reason)
            return False
        crawl.move(row, "failed" if reason else "fetched", reason or result.defect, result.detail)
        row.redirect_to, row.directives = result.redirect_to, result.directives or None
        row.traits, row.index_block, row.validator = result.traits, result.index_block, result.validator
        row.sitemap_errors = (result.sitemap and result.sitemap.errors) or None
        if row.index_block in (None, "robots"):  # A reused page brings the verdict of an earlier robots.txt.
            is_disallowed = row.is_page and row.status == 200 and is_disallowed_for_google(crawl, row.url)
            row.index_block = "robots" if is_disallowed else None
        if row.is_page and not reason:
            crawl.counters.tallies[f"status:{row.status}"] += 1
            if crawl.config.reuses and result.document and not result.is_reused:
                crawl.counters.cache["misses"] += 1
        return reason is None

    def finish(self) -> None:
        """Updates the other queued URLs if the batch had a robots.txt result, or showed that a domain is down."""
        insert(self._crawl.db, "tries", self._tries)
        for origin in self._decided_origins:
            self._change.admit_awaiting(origin)
        for origin in self._changed_origins:
            self._change.admit_queued_again(origin)
        for crawl_domain_id, url in self._dead_domains.items():
            for group in self._crawl.drop_queued(DOMAIN_DOWN, crawl_domain_id):
                for failed_url in group.failed_urls or []:
                    self.report.add_failure(failed_url, group.reason)
            self.report.add_failure(origin_of(url) + "/", DOMAIN_DOWN, "the domain's remaining URLs were skipped")

    def _requeue_unsent(self, row: UrlRow, result: Result) -> None:
        """Requeues a URL that was not requested, unless its domain is down."""
        # A failure of a login that the user has since replaced must not pause the crawl again.
        if result.error is ErrorCode.LOGIN_FAILED and result.retry_round == self._crawl.config.retry_round:
            self._crawl.pause_because(result.detail or "")
        elif result.error is ErrorCode.PARSER_UNAVAILABLE:
            self._crawl.pause_because(f"{UNAVAILABLE_PARSER}: {result.detail}")
        if result.error is not ErrorCode.DOMAIN_DOWN:
            admit(self._crawl, row)
            return
        if row.role == "robots":
            self._record_robots(row, result, DOMAIN_DOWN)
        elif row.attempts:
            self._crawl.move(row, "failed", row.reason, row.detail)
        else:
            self._crawl.move(row, "skipped", DOMAIN_DOWN)
        if row.crawl_domain_id:
            self._dead_domains[row.crawl_domain_id] = row.url

    def _count_attempt(self, row: UrlRow, result: Result, sent_at: float) -> None:
        response_class = classify(result)
        row.attempts += 1
        row.temporary_errors += response_class is ResponseClass.TEMPORARY
        row.rate_limits += response_class is ResponseClass.RATE_LIMITED
        row.status, row.content_type, row.size = result.status, result.content_type, result.size
        row.seconds, row.fetched_at = result.response_seconds, datetime.fromtimestamp(sent_at, UTC)
        if result.certificate_starts is not None and result.certificate_ends:
            row.certificate_starts = datetime.fromtimestamp(result.certificate_starts, UTC)
            row.certificate_ends = datetime.fromtimestamp(result.certificate_ends, UTC)
        came_from_cache = result.is_reused and result.job.cached and result.job.cached.is_fresh
        if not came_from_cache:
            self._crawl.counters.count_request(result)

    def _save_attempt(self, row: UrlRow, reason: str | None, result: Result) -> None:
        when = {"url_id": row.id, "attempt": row.attempts, "at": row.fetched_at, "seconds": round(result.seconds, 4)}
        self._tries.append(when | {"status": row.status, "reason": reason, "detail": result.detail})

    def _record_robots(self, row: UrlRow, result: Result, reason: str | None) -> None:
        crawl, origin, target = self._crawl, origin_of(row.url), result.redirect_to
        is_unsafe = target and crawl.config.action_rules.reason_to_skip(target)
        is_external = target and is_off_limits(crawl.config.options, target)
        if (
            target
            and len(target) <= MAX_URL_LENGTH
            and row.hops < MAX_ROBOTS_REDIRECTS
            and not (is_unsafe or is_external)
        ):
            # The same row follows the redirect, under the rate limit of the target's domain.
            row.hops, row.request_url, row.crawl_domain_id = row.hops + 1, target, crawl.domains.id_for_url(target)
            admit(crawl, row)
            return
        crawl.move(row, "failed" if reason else "fetched", reason, result.detail)
        old_rules = stored_robots_text(crawl.db, crawl.id, origin)
        if target and is_external:
            detail = f"it redirects to another site, {origin_of(target)[:200]}, and the crawl has --no-external"
            crawl.origins.mark_unreachable(origin, "robots_unreachable", detail)
        elif skip := unreadable_robots(result, reason):
            crawl.origins.mark_unreachable(origin, *skip)
        else:
            self._accept_rules(row, origin, result.robots or "")
            if old_rules not in (None, result.robots or ""):
                self._changed_origins.append(origin)
        if old_rules is None:
            self._decided_origins.append(origin)

    def _accept_rules(self, row: UrlRow, origin: str, text: str) -> None:
        crawl, config = self._crawl, self._crawl.config
        robots = crawl.origins.accept_rules(origin, text)
        if obeys_robots_txt(config.options, row.url):
            crawl.domains.raise_crawl_delay(crawl.domains.id_for_url(row.url), robots.crawl_delay)
        if config.options.sitemaps and crawl.scope.has_host_of(row.url):
            named = [url[: MAX_URL_LENGTH + 1] for line in robots.sitemaps if (url := resolve(row.url, line))]
            guessed = [] if named else [origin + path for path in USUAL_SITEMAPS]
            self._change.discovery.add_sitemaps(named, UNLINKED_DEPTH, row.id)
            self._change.discovery.add_sitemaps(guessed, UNLINKED_DEPTH, row.id, LinkType.REFERENCE)
