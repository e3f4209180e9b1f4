"""Follows a crawl on stderr until it is no longer running, then sums it up."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from crawlyard.crawling.reasons import REASON_ADVICE, REASONS
from crawlyard.reports.db_errors import LockedError, NoConnectionError
from crawlyard.reports.items import ItemSummary, item_summaries
from crawlyard.reports.status import Status, trap_patterns, unreadable_sitemaps
from crawlyard.runtime.advice import with_advice
from crawlyard.runtime.errors import CrawlyardError, ServerAwayError
from crawlyard.runtime.home import home
from crawlyard.runtime.settings import settings
from crawlyard.runtime.wording import duration, percent, plural, size
from crawlyard.services.progress import wait

from .terminal import command_line, harmless, say

LINE_SECONDS = 5
_NO_WORKER_GRACE = 3


def counts_line(status: Status) -> str:
    fetched = f"{status.counts['fetched']:,} fetched" + (f" ({status.unread:,} unread)" if status.unread else "")
    others = (f"{count:,} {state}" for state in ("queued", "failed", "skipped") if (count := status.counts[state]))
    return ", ".join([fetched, *others])


def pace_line(status: Status) -> str:
    left = f", about {duration(status.seconds_left)} left" if status.seconds_left else ""
    return f"{status.pages_per_second:,.1f} pages/s{left}"


def _holdup_line(status: Status, waited: float) -> str:
    holdup = status.holdups[0] if status.holdups else None
    if holdup and holdup.kind == "no_worker" and settings().embeds_workers:
        return f"{holdup.message}: see {home().stack_log}" if waited > _NO_WORKER_GRACE else ""
    if holdup and holdup.kind == "no_worker":
        return f"{holdup.message}: {holdup.remedy}"
    return str(holdup or "")


@contextlib.contextmanager
def _display() -> Iterator[Callable[[Status | None, str], None]]:
    if not sys.stderr.isatty():
        last_at, last_was_alarm = time.monotonic(), False

        def print_line(status: Status | None, note: str) -> None:
            nonlocal last_at, last_was_alarm
            is_alarm = status is None or (bool(note) and status.holdups[0].is_alarm)
            if time.monotonic() - last_at >= LINE_SECONDS or (is_alarm and not last_was_alarm):
                say("; ".join(filter(None, [counts_line(status), pace_line(status), note] if status else [note])))
                last_at = time.monotonic()
            last_was_alarm = is_alarm

        yield print_line
        return
    with Live(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False) as live:

        def draw(status: Status | None, note: str) -> None:
            parts: list[Text | ProgressBar] = [Text(harmless(note), style="dim")]
            if status:
                done = status.counts["fetched"] + status.counts["failed"]
                bar = ProgressBar(total=done + status.counts["queued"] or 1, completed=done, width=60)
                parts[:0] = [bar, Text(f"\n{counts_line(status)}; {pace_line(status)}")]
            live.update(Group(*parts), refresh=True)

        yield draw


def watch(crawl_id: int, each_turn: Callable[[], object] = tuple) -> Status:
    """Shows a crawl's progress until it is no longer running."""
    started = time.monotonic()
    with _display() as display:

        def on_status(status: Status) -> None:
            each_turn()
            if status.state == "running":
                display(status, _holdup_line(status, time.monotonic() - started))

        def on_outage(error: Exception) -> None:
            is_explained = isinstance(error, LockedError | NoConnectionError)
            display(None, str(error) if is_explained else "the database is away; the crawl goes on when it is back")

        return wait(crawl_id, on_status=on_status, on_outage=on_outage)


def watch_or_pause(crawl_id: int, each_turn: Callable[[], object] = tuple) -> Status:
    """Watches a crawl that this command set going, and pauses it if the user stops the command."""
    try:
        say(f"Crawl {crawl_id} is running. Ctrl-C pauses it.")
        return watch(crawl_id, each_turn)
    except (KeyboardInterrupt, BrokenPipeError):
        from crawlyard.services import control  # It imports SQLModel, which would cost `status` 0.3 s.

        try:
            control.pause(crawl_id)
        except (LockedError, ServerAwayError) as error:
            raise CrawlyardError(f"Crawl {crawl_id} is not paused. {error}") from None
        except CrawlyardError:
            pass  # it was cancelled or deleted
        say(f"Paused; nothing is lost. To continue: `{command_line('resume', crawl_id)}`")
        raise


def summarise(status: Status) -> None:
    ending = {"finished": "finished in", "paused": "is paused after", "cancelled": "was cancelled after"}[status.state]
    say(
        f"Crawl {status.id} ({status.name}) {ending} {duration(status.seconds)}: {counts_line(status)}; {size(status.bytes)}."
    )
    for line in [*breakdown(status), *health_lines(status, with_failure=False)]:
        say(f"  {line}")
    if status.reasons["skipped"].get("trap"):
        for trap in trap_patterns(status.id):
            say(f"  Trap: {trap['pattern']} ({plural(trap['urls'], 'URL')})")
        say(f"  If these are real pages: `{command_line('set', status.id, '--allow-traps')}`")
    if status.options["sitemaps"] and (sitemaps := unreadable_sitemaps(status.id, 3)):
        for sitemap in sitemaps:
            say(f"  Could not read the sitemap {sitemap['url'][:200]}: {sitemap['cause']}")
        if more := sitemaps[0]["total"] - len(sitemaps):
            say(f"  The audit lists {more:,} more.")
    if status.options["rules"]:
        for line in item_lines(item_summaries(status.id)):
            say(f"  {line}")
    if status.stop_reason:
        say(f"  To continue: `{command_line('set', status.id, '--' + status.stop_reason.replace('_', '-'), 'none')}`")
    if status.state == "paused":
        say(f"  To continue: `{command_line('resume', status.id)}`")


def item_lines(summaries: list[ItemSummary]) -> Iterator[str]:
    for each in summaries:
        if not each.pages:
            yield f"Items of {each.kind}: none, since its `match` fits no page that was read"
        else:
            rates = ", ".join(f"{field} {percent(rate)}" for field, rate in each.fill_rates.items())
            found = f"{each.items:,} on {each.pages_with_items:,} of {plural(each.pages, 'page')}"
            yield f"Items of {each.kind}: {found}" + f"; filled: {rates}" * bool(rates)
        yield from (f"Warning: {warning}. Check the rules against the site." for warning in each.warnings)


def breakdown(status: Status) -> list[str]:
    lines = [f"Statuses: {', '.join(f'{count:,} × {code}' for code, count in status.statuses.items())}"] * bool(
        status.statuses
    )
    if status.cache_hits or status.cache_misses:
        lines.append(
            f"Cache: {status.cache_hits:,} reused, {status.cache_misses:,} read anew, {size(status.bytes_saved)} saved"
        )
    for state in ("failed", "skipped"):
        for reason, count in status.reasons[state].items():
            lines.append(
                with_advice(f"{count:,} {state} ({reason}): {REASONS.get(reason, reason)}.", REASON_ADVICE.get(reason))
            )
    return lines


def health_lines(status: Status, *, with_failure: bool = True) -> list[str]:
    """Describes an ended crawl's health. A command whose error will give the cause of a failure leaves it out here."""
    reasons = status.health_reasons if with_failure or status.health != "failed" else []
    lines = [f"Health: {status.health}", *(f"  {reason.message}" for reason in reasons)] if status.health else []
    return [*lines, status.corpus_note] if status.corpus_note else lines


def suggest_next_steps(status: Status) -> None:
    say("Next:")
    say(f"  {command_line('redirects' if status.options['list_mode'] else 'audit', status.id)}")
    say(f"  {command_line('export', status.id, '--output', 'pages.csv')}")
    if status.options["rules"]:
        say(f"  {command_line('items', status.id, '--output', 'items.csv')}")
    say(f'  crawlyard sql "SELECT url, status, title FROM pages WHERE crawl_id = {status.id} LIMIT 10"')
    say("  crawlyard dashboard")


def login_message(status: Status) -> str:
    """Says why a crawl has paused itself, and how to continue."""
    return (
        f"Crawl {status.id} is paused because {status.login_problem}. "
        f"To continue, run `{command_line('resume', status.id)}`."
    )


def require_login(status: Status) -> None:
    """Raises an error if the crawl has paused itself, because it is not logged in or cannot read its secrets."""
    if status.login_problem:
        raise CrawlyardError(login_message(status))
