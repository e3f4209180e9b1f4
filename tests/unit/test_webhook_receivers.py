"""The JSON that each kind of webhook receiver gets."""

import pytest

from crawlyard.services.outbox.receivers import payload_for
from tests.support.chat_services import SERVICES

REPORT = {"id": 7, "state": "finished"}


@pytest.mark.parametrize("url", SERVICES)
def test_a_chat_service_shows_markup_as_it_is(url):
    summary = "my_shop *new* @everyone [a](b) ~x~\nhttps://shop.test/a_b_c?x=1&amp;y=***"
    assert SERVICES[url](payload_for(url, REPORT, summary)) == summary


@pytest.mark.parametrize("url", SERVICES)
@pytest.mark.parametrize("odd", ["<!channel> <users/all> <@1> ``` {{{DATE(2026-01-01T00:00:00Z)}}", "&", "語", "🙂"])
def test_a_long_summary_with_mentions_is_accepted_and_says_that_it_is_truncated(url, odd):
    shown = SERVICES[url](payload_for(url, REPORT, "shop " + odd * 5000))
    assert (shown[:5], shown[-1]) == ("shop ", "…")


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/api/webhooks/17/secret",
        "https://example.com/hooks.slack.com/services/x",
        "https://chat.googleapis.com.example.com/",
        "https://example.com/a.logic.azure.com/",
        "https://hooks.slack.com/triggers/T0/1/secret",
        "https://discord.com/api/webhooks/17/secret/slack",
    ],
)
def test_any_other_receiver_gets_the_report_and_text_without_markup(url):
    assert payload_for(url, REPORT, "a<!channel>b@everyone") == REPORT | {"text": "a !channel b everyone"}


def test_a_power_automate_flow_still_gets_the_report():
    assert payload_for("https://prod-1.westus.logic.azure.com/workflows/1", REPORT, "a").items() > REPORT.items()
