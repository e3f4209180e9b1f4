"""Follows a URL's redirects, and parses and renders the page that they lead to."""

import itertools
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from typing import Any

import msgspec

from crawlyard.crawling.browser.chromium import require_chromium
from crawlyard.crawling.items.exact import decode_items
from crawlyard.crawling.items.rules import parse_rules
from crawlyard.crawling.login.credentials import is_same_site_redirect
from crawlyard.crawling.login.rendered import RenderedPrompts, may_lose_login
from crawlyard.crawling.options.fields import FLAGS, OPTIONS
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.parsing.pool import Parsers
from crawlyard.crawling.policy.patterns import TimeBudget, UrlPattern
from crawlyard.crawling.policy.retries import MAX_COOKIE_REDIRECTS
from crawlyard.crawling.policy.traps import MAX_REDIRECTS
from crawlyard.crawling.policy.urls import folder_of, origin_of, without_secrets
from crawlyard.crawling.reasons import PARSER_ERROR, explain
from crawlyard.crawling.records import Batch, ErrorCode, Result
from crawlyard.frontier.config import CrawlConfig
from crawlyard.runtime.errors import CrawlyardError, UsageError
from crawlyard.services.crawl_requests.builder import build_request, with_proxy_variables
from crawlyard.services.crawl_requests.config import NO_CONFIG, Config
from crawlyard.services.crawl_requests.config_fit import SENT_TO_START_URLS, own_origins, sends_credentials
from crawlyard.services.crawl_requests.request import CrawlRequest
from crawlyard.services.crawl_requests.trust import LOCAL
from crawlyard.services.lists.seed_list import Seeds, typed_seeds

from .downloader import Downloader
from .item_notes import item_notes
from .result import FetchedPage, Redirect, masked_headers, page_of, skipped_page

# These options choose, limit, retry or store many pages. Any option that is not listed applies to a single page too.
_ONLY_FOR_CRAWLS = {
    "scope", "include", "exclude", "sitemaps", "follow_nofollow", "allow_traps", "parser_links_only",
    "max_pages", "depth", "max_pages_per_domain", "max_time", "max_retries", "backoff",
    "check_external", "check_assets", "no_links", "max_age", "keep_bodies",
}  # fmt: skip
FETCH_OPTIONS = tuple(name for name in FLAGS if name not in _ONLY_FOR_CRAWLS and OPTIONS[name].group != "Notifications")
# The browser's scripts are cached by crawl id, so each fetch needs one that no crawl has.
_unused_crawl_ids = itertools.count(-1, -1)

OnNote = Callable[[str], object]


def request_for_page(url: str, given: dict[str, Any], config: Config | None, on_note: OnNote) -> CrawlRequest:
    """Builds the request for one URL. The options that apply only to a whole crawl are ignored."""
    seeds, config = Seeds(typed_seeds([url])), config or NO_CONFIG
    options = _for_one_page(config.options)
    url = seeds.typed.urls[0]
    for pattern in config.options.get("exclude", ()):
        if UrlPattern(pattern).search(url, TimeBudget(reserve=1, share=0)):
            on_note(f"A crawl would skip this URL, because it matches the config's `exclude` pattern {pattern}.")
    if sends_credentials(config, given) and not any(is_same_site_redirect(own, url) for own in own_origins(config)):
        harmless = CrawlOptions.from_stored(options).harmless_headers
        options = {name: options[name] for name in options if name not in SENT_TO_START_URLS} | {"header": harmless}
        on_note(f"The credentials under [crawl] are not sent, because {origin_of(url)} has no start URL in the config.")
    return build_request(seeds, _for_one_page(given), None, LOCAL, Config(config.file_name, options=options))


def _for_one_page(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in FETCH_OPTIONS or name not in FLAGS}


def fetch_page(request: CrawlRequest, on_note: OnNote = lambda _: None) -> FetchedPage:
    """Fetches the request's only URL as a crawl would, but without retries, and stores nothing.

    If the page is skipped or fails, the result's `problem` says why. A failed login raises CrawlyardError. `on_note`
    receives remarks for the user.
    """
    if request.options.render:
        require_chromium()
    # The response is kept in memory only, so that its HTML can be returned.
    credentials = with_proxy_variables(request).changed({"keep_bodies": True}).credentials()
    config = CrawlConfig(
        next(_unused_crawl_ids), credentials.options, credentials, roots=[folder_of(request.first_seed)]
    )
    with closing(Parsers()) as parsers, closing(Downloader(config, on_note)) as downloader:
        return _Fetch(downloader, parsers, on_note).run(request.first_seed)


class _Fetch:
    def __init__(self, downloader: Downloader, parsers: Parsers, on_note: OnNote) -> None:
        self._downloader, self._parsers, self._on_note = downloader, parsers, on_note
        self._options = downloader.config.options
        self._redirects: list[Redirect] = []
        self._attempts = Counter[str]()  # by URL
        self._traceback: str | None = None

    def run(self, url: str) -> FetchedPage:
        page, problem = self._last_page(url)
        page.redirects = self._redirects
        if problem := problem or _problem_with(page):
            page.problem = without_secrets(f"Could not read {page.url[:200]}: {problem}.")
        return page

    def _last_page(self, url: str) -> tuple[FetchedPage, str | None]:
        """Follows a URL's redirects. Returns the last page and, if that is a redirect, why it was not followed."""
        while not (skip := self._downloader.reason_to_skip(url)):
            result = self._read(url)
            if not result.redirect_to:
                return self._page_of(result), None
            if problem := self._follow_redirect(result, url := result.redirect_to):
                return self._page_of(result), problem
        return skipped_page(url, *skip), None

    def _follow_redirect(self, result: Result, target: str) -> str | None:
        """Records a redirect. Returns why its target must not be requested, if there is a reason."""
        self._redirects.append(Redirect(without_secrets(result.job.url), result.status or 0, without_secrets(target)))
        # Some sites redirect a visitor back to the same URL once they have set a cookie.
        if self._attempts[target] >= (MAX_COOKIE_REDIRECTS if result.has_cookies else 1):
            return f"it redirects in a loop, back to {target[:200]}"
        if len(self._redirects) > MAX_REDIRECTS:
            return f"it is still redirecting after {MAX_REDIRECTS} redirects"
        if not self._downloader.carry_credentials(result, target):
            return (
                f"it redirects to {origin_of(target)[:200]}, and the credentials are not sent there. If the site has "
                "moved, fetch the new URL. If that URL is a login page, use new credentials"
            )
        return None

    def _read(self, url: str) -> Result:
        """Downloads and parses one URL, and renders it if necessary."""
        for _ in range(2):  # A session that has just logged in again needs a second request.
            self._attempts[url] += 1
            if (result := self._downloader.download(url)).error is not ErrorCode.LOGGED_OUT:
                break
        _require_login(result)
        if (result := self._parse(result)).needs_rendering:
            _require_login(result := self._render(result))
            result = self._parse(result)
        return result

    def _parse(self, result: Result) -> Result:
        reply = self._parsers.parse(msgspec.msgpack.encode(Batch(self._options.parse_options, [result])))
        if reply.summary.load_problem:
            raise UsageError(f"The parser cannot be loaded: {reply.summary.load_problem}.", "parser")
        self._traceback = next((failure.traceback for failure in reply.summary.parser_failures), None)
        return msgspec.msgpack.decode(reply.parsed, type=Batch).results[0]

    def _render(self, result: Result) -> Result:
        from crawlyard.crawling.browser.renderer import Browser  # Playwright is an optional dependency.

        needs_login = may_lose_login(result, self._downloader.config.credentials)
        with closing(Browser()) as browser:
            browser.render(result, self._options, self._downloader.page_requests(result.job.url))
        return RenderedPrompts().check(result, self._downloader) if needs_login and result.is_rendered else result

    def _page_of(self, result: Result) -> FetchedPage:
        if self._downloader.is_disallowed_for_google(result.job.url):
            result.index_block = result.index_block or "robots"
        page = page_of(result, self._attempts[result.job.url], self._options)
        page.headers, page.traceback = masked_headers(self._downloader.headers), self._traceback
        for note in _notes_on(result, self._options):
            self._on_note(note)
        return page


def _require_login(result: Result) -> None:
    if result.error is ErrorCode.LOGIN_FAILED:
        cause = (result.detail or "").removeprefix("it is not logged in: ")
        raise CrawlyardError(f"Could not log in: {cause}.")


def _problem_with(page: FetchedPage) -> str | None:
    """Returns why a page cannot be used, or None."""
    if page.reason == "robots_unreachable" and page.detail:  # Its detail may end with a more exact remedy.
        cause = page.detail.removeprefix("robots.txt: ")
        return f"{cause}. That was the request for robots.txt, without which no page is requested"
    if page.reason == PARSER_ERROR:  # The usual explanation refers to a worker's log.
        return page.detail
    if page.state != "fetched" and page.reason not in (None, "http_error"):
        return explain(page.reason or "", page.detail)
    if not page.ok:
        return f"the server returned {page.status}" + (f", and {page.detail}" if page.detail else "")
    return None


def _notes_on(result: Result, options: CrawlOptions) -> list[str]:
    """Explains why a page that was fetched has less content than the user may expect."""
    if not result.is_success or result.sitemap:
        return []
    if not (document := result.document):
        return [
            "The response is not an HTML page, so it was not read. Use --download for a document, or --parser for JSON or XML."
        ]
    notes = ["The page is empty without JavaScript. Use --render auto to run it."] if result.is_empty_shell else []
    if result.is_rendered and result.detail and not result.has_parser_error:
        notes.append(f"The page was rendered, but {result.detail}.")
    if options.rules and not (document.file_kind and options.parser):
        notes += item_notes(result, document, parse_rules(options.rules))
    if options.parser and not result.has_parser_error and not any(decode_items(document.items).values()):
        notes.append("The parser yielded no items.")
    return notes
