"""Stand-ins for chat services. Each checks a payload by its service's documented rules, and returns the text shown."""

import html
import json
import re

from tests.support.site import Reply


def _in_code_block(text):
    shown = re.fullmatch(r"```\n([^`]+)\n```", text)
    assert shown, "Markdown applies outside a code block"
    return shown[1]


def slack(payload):
    text = payload["text"]
    assert 0 < len(text) <= 40_000
    assert not re.search(r"[<>]|&(?!amp;|lt;|gt;)", text), "these start mentions and links"
    assert payload.get("mrkdwn") is False
    assert not payload.get("link_names")
    return html.unescape(text)


def discord(payload):
    assert 0 < len(payload["content"]) <= 2000
    assert payload["allowed_mentions"] == {"parse": []}, "@everyone would notify the channel"
    return _in_code_block(payload["content"])


def google_chat(payload):
    assert payload.keys() <= {"text", "thread", "cardsV2"}, "Cannot find field"
    assert len(payload["text"]) <= 4096
    assert len(payload["text"].encode()) <= 32_000
    assert not re.search(r"<(users/|https?:)", payload["text"]), "these start mentions and links"
    return _in_code_block(payload["text"])


def teams(payload):
    (attachment,) = payload["attachments"]
    card = attachment["content"]
    assert (payload["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert (card["type"], "1.2" <= card["version"] <= "1.5") == ("AdaptiveCard", True)
    assert len(json.dumps(card, ensure_ascii=False).encode("utf-16")) <= 28_000
    assert {block["type"] for block in card["body"]} == {"RichTextBlock"}, "a TextBlock reads Markdown"
    text = "\n".join(run["text"] for block in card["body"] for run in block["inlines"])
    assert not re.search(r"\{\{(DATE|TIME)\(", text)
    return text


# These URLs are never requested.
SERVICES = {
    "https://hooks.slack.com/services/T0/B0/secret": slack,
    "https://discord.com/api/webhooks/17/se-cr_et": discord,
    "https://discordapp.com/api/v10/webhooks/17/secret?thread_id=3": discord,
    "https://chat.googleapis.com/v1/spaces/A/messages?key=k&token=secret": google_chat,
    "https://prod-1.westus.logic.azure.com/workflows/1/triggers/manual/paths/invoke?sig=secret": teams,
    "https://default1.2.environment.api.powerplatform.com/powerautomate/automations/direct/workflows/1?sig=secret": teams,
}


def receiver(url, shown):
    """Returns a route that answers as the service at `url` would, and adds the text of each message to `shown`."""

    def receive(request):
        try:
            shown.append(SERVICES[url](json.loads(request.body)))
        except (AssertionError, KeyError) as error:
            return Reply(repr(error), 400)
        return "ok"

    return receive
