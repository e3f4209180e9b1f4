"""Reads the form that starts a crawl. Its goal decides which fields count, and which options are turned on."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.typed_urls import split_urls
from crawlyard.runtime.errors import UsageError
from crawlyard.services.crawl_requests.builder import build_request
from crawlyard.services.crawl_requests.config import Config
from crawlyard.services.crawl_requests.presets import with_audit_preset, with_content_preset
from crawlyard.services.crawl_requests.request import CrawlRequest, check_name
from crawlyard.services.crawl_requests.trust import Trust
from crawlyard.services.lists.seed_list import SeedList, Seeds, typed_seeds

from .fields import FIELDS
from .reading import Form


class Goal(NamedTuple):
    label: str
    about: str
    preset: Callable[[dict[str, Any]], dict[str, Any]] = dict  # adds the goal's options to those in the form

    @property
    def turns_on(self) -> list[str]:
        """The labels of the goal's options."""
        return [FIELDS[name].label for name in self.preset({})]


GOALS = {
    "audit": Goal("Audit a site", "Find SEO issues. Sitemaps, images and external links are checked too.", with_audit_preset),
    "content": Goal("Collect content", "Keep each page's main content as Markdown. Sitemaps are read too.", with_content_preset),
    "redirects": Goal("Check redirects", "Test that each old URL in a list leads to its new URL."),
    "crawl": Goal("Only crawl", "Follow the site's links, with only the options that you choose."),
    "config": Goal("Run a config file", "Take the start URLs and options from a TOML file."),
}  # fmt: skip


class NewCrawl(NamedTuple):
    """What the form asks for. `request` is None if the form has errors, or if a redirect check is offered first."""

    request: CrawlRequest | None
    listed: SeedList
    offers_redirect_check: bool = False


def read_new_crawl(form: Form, trust: Trust) -> NewCrawl:
    """Validates the whole form, and records every error in it."""
    answer = form.text("sheet")  # to the offer of a redirect check
    goal = "redirects" if answer == "check" else form.text("goal") if form.text("goal") in GOALS else "crawl"
    form.texts["goal"] = goal
    options = GOALS[goal].preset(form.options(trust.allowed_options()))
    name, config, listed = form.text("name") or None, None, SeedList()
    with form.catching_errors():
        check_name(name or "unnamed")
    if goal == "config":
        config = _config(form, trust)
        texts = config.urls if config else []
    else:
        form.check_together(options, CrawlOptions())
        texts = [] if goal == "redirects" else split_urls(form.text("urls"))
        listed = _list(form, checks_rows=goal == "redirects")
        if goal != "redirects" and not answer and _is_redirect_sheet(form, listed):
            form.problems.pop("list", None)
            return NewCrawl(None, listed, offers_redirect_check=True)
        if not (texts or listed.urls or "list" in form.problems):
            form.problems["urls"] = "Enter a start URL, such as https://example.com/."
    seeds = None
    with form.catching_errors("config" if config else "urls"):
        given = Seeds(typed_seeds(texts), listed)
        trust.check_seeds(given, CrawlOptions.from_stored((config.options if config else {}) | options))
        seeds = given if texts or listed.urls else None
    if seeds:
        with form.catching_errors("config" if config else ""):
            request = build_request(seeds, options, name, trust, config)
            return NewCrawl(None if form.problems else request, listed)
    return NewCrawl(None, listed)


def _config(form: Form, trust: Trust) -> Config | None:
    config = form.config(trust, is_required=True)
    if config and not config.urls:
        form.problems["config"] = (
            'The config has no start URLs. Add a first line such as urls = ["https://example.com/"].'
        )
    return config


def _list(form: Form, *, checks_rows: bool) -> SeedList:
    with form.catching_errors("list"):
        listed = form.seed_list("list", with_columns=checks_rows)
        if checks_rows and not listed.urls:
            raise UsageError("Paste the list of URLs to check, or choose a file.")
        return listed
    return SeedList()


def _is_redirect_sheet(form: Form, listed: SeedList) -> bool:
    """Returns whether the list has a column of redirect targets. Only a list with columns is read a second time."""
    if listed.note or "list" in form.problems:
        with suppress(UsageError):
            return any(row.expected for row in form.seed_list("list", with_columns=True).rows)
    return False
