"""Builds the JSON that a webhook's receiver accepts. Chat services are recognized by their URLs.

A summary quotes the crawl's name and crawled URLs, so each format must stop them from becoming markup or mentions.
"""

import html
import re
from collections.abc import Callable

from crawlyard.crawling.policy.urls import host_of, target_of
from crawlyard.models.database import Record

MAX_SUMMARY_LENGTH = 1900  # Discord has the lowest limit, of 2,000 characters
_SUPPRESS_EMBEDS = 4
_MARKUP = re.compile(r"[<>&@*_~`\[\]|]+")


def payload_for(url: str, report: Record, summary: str) -> Record:
    """Returns what to post to a normalized URL. `report` is the documented JSON, and `summary` is plain text."""
    if len(summary) > MAX_SUMMARY_LENGTH:
        summary = summary[: MAX_SUMMARY_LENGTH - 1] + "…"
    address = host_of(url) + target_of(url)
    build = next((build for pattern, build in _CHAT_SERVICES.items() if re.match(pattern, address)), _generic)
    return build(report, summary)


def _generic(report: Record, summary: str) -> Record:
    """Adds `text`, which many chat servers show. Their ways of escaping differ, so markup is removed."""
    return report | {"text": _MARKUP.sub(" ", summary)}


def _slack(_report: Record, summary: str) -> Record:
    return {"text": html.escape(summary, quote=False), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def _discord(_report: Record, summary: str) -> Record:
    return {"content": _code_block(summary), "allowed_mentions": {"parse": []}, "flags": _SUPPRESS_EMBEDS}


def _google_chat(_report: Record, summary: str) -> Record:
    """Returns only `text`, because Chat rejects unknown fields. It has no escape for mentions such as <users/all>."""
    return {"text": _code_block(summary.replace("<", "‹").replace(">", "›"))}


def _teams(report: Record, summary: str) -> Record:
    """Adds an Adaptive Card. The report stays, because flows that do not post to Teams have the same kind of URL."""
    # A TextRun ignores Markdown, but still expands {{DATE(...)}}.
    runs = [{"type": "TextRun", "text": re.sub(r"\{(?=\{)", "{ ", line)} for line in summary.split("\n")]
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [run]} for run in runs],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return _generic(report, summary) | {"type": "message", "attachments": [attachment]}


def _code_block(text: str) -> str:
    return "```\n" + text.replace("`", "'") + "\n```"


# Each pattern matches the start of a URL's host and path.
_CHAT_SERVICES: dict[str, Callable[[Record, str], Record]] = {
    r"hooks\.slack(-gov)?\.com/services/": _slack,
    r"(\w+\.)?discord(app)?\.com/api/(v\d+/)?webhooks/\d+/[^/?]+/?(\?|$)": _discord,
    r"chat\.googleapis\.com/": _google_chat,
    r"[^/]+\.(logic\.azure\.(com|us)|api\.powerplatform\.com)/": _teams,
}
