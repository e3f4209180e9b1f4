"""Rewords advice for the dashboard, so that it names buttons and form fields instead of commands and flags."""

from crawlyard.crawling.options.labels import without_flags
from crawlyard.runtime.advice import Advice, with_advice
from crawlyard.runtime.errors import CrawlyardError

SCREEN_WORDING = {
    "accept": "If the site really has changed this much, accept the crawl on its Overview tab.",
    "add_segments": "Define them on its Segments tab.",
    "add_url": "",  # The search screen has a button for this.
    "add_urls": "The new start URLs in {file} were not added. Use “Add URLs” under Settings for that.",
    "change_pattern": "Enter a simpler pattern under Settings.",
    "check_parser": "Check the parser against the site. If the change is intended, accept the crawl on its Overview tab.",
    "edit_schedule": "The schedule {name} keeps its own options. To change them, edit it under Schedules.",
    "fix_parser": "Fix the parser, and choose “Crawl again”.",
    "list_crawls": "The Crawls screen lists all crawls.",
    "list_schedules": "The Schedules screen lists all schedules.",
    "lower_delay": "Pause that crawl, or lower its --delay to {delay:g} under Settings.",
    "lower_timeout": "Check the site, or lower the --timeout under Settings to give up on it sooner.",
    "recrawl_config": "Choose “Crawl again”, and give the file there.",
    "recrawl": "Choose “Crawl again” first.",
    "recrawl_with": "Choose “Crawl again”, with {flag}.",
    "resume_run": "Resume or cancel that crawl.",
    "retry": "To try again, choose “Retry failed”.",
    "see_status": "The Overview tab shows the cause.",
    "split_list": "Split it, and start a crawl for each part.",
    "start_crawl": "Start one on the Crawls screen.",
    "start_workers": "Check on the Workers screen that they are running, and read their log.",
    "turn_off": "",  # Both fields are on the form.
}


def on_screen(words: str | Advice | None) -> str:
    """Returns the dashboard's wording of advice or a message, with each flag replaced by its form label."""
    if isinstance(words, Advice):
        words = SCREEN_WORDING[words.code].format_map(words.params)
    return without_flags(words or "")


def error_on_screen(error: CrawlyardError) -> str:
    return with_advice(error.message, on_screen(error.advice))
