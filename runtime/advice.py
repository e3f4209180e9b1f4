"""Advice on what to do next, as a code with parameters, so that each front end can phrase it in its own terms."""

from typing import Any

from msgspec import Struct

# The wording for the command and the Python API. The dashboard has its own in `dashboard/advice.py`.
COMMAND_WORDING = {
    "accept": "If the site really has changed this much, run `crawlyard accept {crawl}`.",
    "add_segments": "Add [segments] to its config file, and apply it with `crawlyard set --config`.",
    "add_url": "To crawl it, run `crawlyard add {crawl} URL`.",
    "add_urls": "The new start URLs in {file} were not added. Use `crawlyard add` for that.",
    "change_pattern": "Use `crawlyard set {crawl}` to give a simpler pattern.",
    "check_parser": (
        "Check the parser against the site. If the change is intended, as after renaming a field or the function, "
        "run `crawlyard accept {crawl}`."
    ),
    "edit_schedule": "The schedule {name} keeps its own options. To change them, use `crawlyard schedule set`.",
    "fix_parser": "Fix the parser, and run `crawlyard recrawl {crawl}`.",
    "list_crawls": "Run `crawlyard list` to see all crawls.",
    "list_schedules": "Run `crawlyard schedule list` to see all schedules.",
    "lower_delay": "Pause that crawl, or run `crawlyard set {crawl} --delay {delay:g}`.",
    "lower_timeout": "Check the site, or give up on it sooner with `crawlyard set {crawl} --timeout SECONDS`.",
    "recrawl_config": "Use `crawlyard recrawl --config` instead.",
    "recrawl": "Give two crawls to compare, or run `crawlyard recrawl {crawl}` first.",
    "recrawl_with": "Run `crawlyard recrawl {crawl} {flag}` first.",
    "resume_run": "Run `crawlyard resume {crawl}` or `crawlyard cancel {crawl}`.",
    "retry": "To try again, run `crawlyard retry {crawl}`.",
    "see_status": "Run `crawlyard status {crawl}` to see the cause.",
    "split_list": "Split it, and add the other parts with `crawlyard add CRAWL --seeds FILE`.",
    "start_crawl": "Start one with `crawlyard crawl URL`.",
    "start_workers": "Check that the workers are running, and read their log. `crawlyard up` starts the embedded ones.",
    "turn_off": "To turn it off instead, use {flag}.",
}


class Advice(Struct, frozen=True):
    """Something that the user can do about a problem. `str()` gives its wording for the command line."""

    code: str
    params: dict[str, Any] = {}

    def __str__(self) -> str:
        return COMMAND_WORDING[self.code].format_map(self.params)


def with_advice(message: str, advice: object) -> str:
    """Appends advice to a message, if there is any."""
    return f"{message} {advice}" if advice else message
