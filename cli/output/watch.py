"""Shows a crawl's progress on stderr, and a summary when it stops."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from itertools import islice

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from crawlyard.crawling.policy.urls import without_secrets
from crawlyard.crawling.reasons import PARSER_ERROR, advice_for
from crawlyard.reports.db_errors import LockedError
from crawlyard.reports.items import ItemSummary, item_summaries
from crawlyard.reports.selector_misses import describe_selector_misses
from crawlyard.reports.status import Status, interaction_notes, parser_failures, trap_patterns, unreadable_sitemaps
from crawlyard.reports.unfollowed import PARSER, unfollowed_links
from crawlyard.runtime.advice import with_advice
from crawlyard.runtime.errors import CrawlyardError, NoConnectionError
from crawlyard.runtime.home import home
from crawlyard.runtime.settings import settings
from crawlyard.runtime.wording import duration, percent, plural, size
from crawlyard.services.progress import wait

from .terminal import escape_controls, say

LINE_SECONDS = 5
_NO_WORKER_GRACE = 3
_MAX_FIELDS = 40  # A parser may take its field names from the pages.


def counts_line(status: Status) -> str:
    defects = {
        "empty without JavaScript": status.unread,
        "incomplete": status.incomplete,
        "with a parser error": status.parser_errors,
    }
    listed = ", ".join(f"{count:,} {defect}" for defect, count in defects.items() if count)
    fetched = f"{status.counts['fetched']:,} fetched" + (f" ({listed})" if listed else "")
    others = (f"{count:,} {state}" for state in ("queued", "failed", "skipped") if (count := status.counts[state]))
    return ", ".join([fetched, *others])


def speed_line(status: Status) -> str:
    left = f", about {duration(status.seconds_left)} left" if status.seconds_left else ""
    return f"{status.pages_per_second:,.1f} pages/s{left}"


def _bottleneck_line(status: Status, waited: float) -> str:
    bottleneck = status.holdups[0] if status.holdups else None
    if bottleneck and bottleneck.kind == "no_worker" and settings().embeds_workers:
        return f"{bottleneck.message}: see {home().stack_log}" if waited > _NO_WORKER_GRACE else ""
    if bottleneck and bottleneck.kind == "no_worker":
        return f"{bottleneck.message}: {bottleneck.remedy}"
    return str(bottleneck or "")


@contextlib.contextmanager
def _display() -> Iterator[Callable[[Status | None, str], None]]:
    if not sys.stderr.isatty():
        last_at, last_was_alarm = time.monotonic(), False

        def print_line(status: Status | None, note: str) -> None:
            nonlocal last_at, last_was_alarm
            is_alarm = status is None or (bool(note) and status.holdups[0].is_alarm)
            if time.monotonic() - last_at >= LINE_SECONDS or (is_alarm and not last_was_alarm):
                say("; ".join(filter(None, [counts_line(status), speed_line(status), note] if status else [note])))
                last_at = time.monotonic()
            last_was_alarm = is_alarm

        yield print_line
        return
    with Live(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False) as live:

        def draw(status: Status | None, note: str) -> None:
            parts: list[Text | ProgressBar] = [Text(escape_controls(note), style="dim")]
            if status:
                done = status.counts["fetched"] + status.counts["failed"]
                bar = ProgressBar(total=done + status.counts["queued"] or 1, completed=done, width=60)
                parts[:0] = [bar, Text(f"\n{counts_line(status)}; {speed_line(status)}")]
            live.update(Group(*parts), refresh=True)

        yield draw


def watch(crawl_id: int, on_poll: Callable[[], object] = tuple) -> Status:
    started = time.monotonic()
    with _display() as display:

        def on_status(status: Status) -> None:
            on_poll()
            if status.state == "running":
                display(status, _bottleneck_line(status, time.monotonic() - started))

        def on_outage(error: Exception) -> None:
            is_explained = isinstance(error, LockedError | NoConnectionError)
            display(None, str(error) if is_explained else "the database is unavailable; waiting for it to return")

        return wait(crawl_id, on_status=on_status, on_outage=on_outage)


def summarize(status: Status) -> None:
    ending = {"finished": "finished in", "paused": "is paused after", "cancelled": "was cancelled after"}[status.state]
    totals = f"{counts_line(status)}; {size(status.bytes)}"
    say(f"Crawl {status.id} ({status.name}) {ending} {duration(status.seconds)}: {totals}.")
    for line in [*breakdown(status), *health_lines(status, with_failure=False)]:
        say(f"  {line}")
    if status.reasons["skipped"].get("trap"):
        for trap in trap_patterns(status.id):
            say(f"  Possible crawler trap: {trap['pattern']} ({plural(trap['urls'], 'URL')})")
        say(f"  If these are real pages, run `crawlyard set {status.id} --allow-traps`.")
    if status.options["sitemaps"] and (sitemaps := unreadable_sitemaps(status.id, 3)):
        for sitemap in sitemaps:
            say(f"  Could not read the sitemap {sitemap['url'][:200]}: {sitemap['cause']}")
        if more := sitemaps[0]["total"] - len(sitemaps):
            say(f"  The audit lists {plural(more, 'more unreadable sitemap')}.")
    for line in [*_unfollowed_lines(status), *_page_problem_lines(status), *describe_selector_misses(status.id)]:
        say(f"  {line}")
    if status.options["rules"] or status.options["parser"]:
        for line in item_lines(item_summaries(status.id)):
            say(f"  {line}")
    if status.stop_reason:
        say(f"  To continue, run `crawlyard set {status.id} --{status.stop_reason.replace('_', '-')} none`.")
    if status.state == "paused":
        say(f"  To continue, run `crawlyard resume {status.id}`.")


def _unfollowed_lines(status: Status) -> Iterator[str]:
    """Names the URLs that a finished crawl left out. Until it has finished, an ordinary link may still turn up."""
    for each in unfollowed_links(status.id) if status.state == "finished" and not status.stop_reason else ():
        if each.kind != PARSER:
            flags = " ".join(f"--follow {kind}" for kind in (*status.options["follow"], each.kind))
            which = f"that only {each.kind} links lead to"
            remedy = f"To follow those links, run `crawlyard recrawl {status.id} {flags}`"
        elif status.options["list_mode"]:
            which, remedy = "that the parser yielded", "--list follows no URLs, so give the list as --seeds instead"
        else:
            which = "that the parser yielded outside the scope"
            remedy = "To follow such URLs, widen --scope, or add a start URL on that host"
        count = ("at least " if each.is_sample else "") + plural(each.urls, "URL")
        yield f"Not crawled: {count} {which}, such as {each.example[:200]}. {remedy}."


def _page_problem_lines(status: Status) -> Iterator[str]:
    notes = interaction_notes(status.id) if status.options["click"] or status.options["wait_for"] else []
    for each in [*notes, *(parser_failures(status.id) if status.parser_errors else [])]:
        pages = f"{each['pages']:,} pages, such as " if each["pages"] > 1 else ""
        yield f"On {pages}{without_secrets(each['url'])[:200]}, {each['detail']}."
    if status.parser_errors:
        log = home().logs / "crawlyard.log" if settings().embeds_workers else "the log of the parse workers"
        yield f"The tracebacks are in {log}. The pages have the reason {PARSER_ERROR}."


def item_lines(summaries: list[ItemSummary]) -> Iterator[str]:
    for each in summaries:
        if not each.items:
            yield f"Items of kind {each.kind}: none"
        else:
            rates = ", ".join(
                f"{field} {percent(rate)}" for field, rate in islice(each.fill_rates.items(), _MAX_FIELDS)
            )
            if len(each.fill_rates) > _MAX_FIELDS:
                rates += f", and {len(each.fill_rates) - _MAX_FIELDS:,} more"
            found = f"{each.items:,} on {each.pages_with_items:,} of {plural(each.pages, 'page')}"
            yield f"Items of kind {each.kind}: {found}" + f"; fields filled: {rates}" * bool(rates)
        yield from (f"  {reason}" for reason in each.reasons)
        source = "parser" if each.from_parser else "rules"
        yield from (f"Warning: {warning}. Check the {source} against the site." for warning in each.warnings)


def breakdown(status: Status) -> list[str]:
    statuses = ", ".join(f"{count:,} × {code}" for code, count in status.statuses.items())
    lines = [f"Statuses: {statuses}"] if statuses else []
    if status.cache_hits or status.cache_misses:
        saved = size(status.bytes_saved)
        lines.append(f"Cache: {status.cache_hits:,} reused, {status.cache_misses:,} new or changed, {saved} saved")
    for state in ("failed", "skipped"):
        for reason, count in status.reasons[state].items():
            line = f"{count:,} {state} ({reason}): {status.describe_reason(reason)}."
            lines.append(with_advice(line, advice_for(reason, status.id)))
    if status.webhook_problem:
        lines.append(f"The webhook was not delivered: {status.webhook_problem.rstrip('.')}.")
    return lines


def health_lines(status: Status, *, with_failure: bool = True) -> list[str]:
    """Describes an ended crawl's health. Turn `with_failure` off if an error message will explain a failure."""
    reasons = status.health_reasons if with_failure or status.health != "failed" else []
    lines = [f"Health: {status.health}", *(f"  {reason.message}" for reason in reasons)] if status.health else []
    return [*lines, status.corpus_note] if status.corpus_note else lines


def pause_message(status: Status) -> str:
    message = f"Crawl {status.id} is paused because {status.login_problem}."
    if status.is_logged_out:
        flags = "--login-field, --cookie, --cookie-file, --header or --auth"
        message += f" To change its credentials, run `crawlyard set {status.id}` with {flags}."
    elif status.lacks_parser:
        restart = "run `crawlyard down`" if settings().embeds_workers else "restart them"
        message += f" Workers keep the environment variables that they started with. To change those, {restart}."
    return f"{message} To continue, run `crawlyard resume {status.id}`."


def raise_if_paused_itself(status: Status) -> None:
    """Raises an error if the crawl has paused itself, because of its login, its secrets or its parser."""
    if status.login_problem:
        raise CrawlyardError(pause_message(status))
