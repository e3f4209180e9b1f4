"""The dashboard's wording of advice, URLs and differences."""

import pytest

from crawlyard.crawling.options.fields import FLAGS
from crawlyard.crawling.reasons import REASONS
from crawlyard.dashboard.advice import SCREEN_WORDING, on_screen
from crawlyard.dashboard.differences import differences
from crawlyard.dashboard.forms.fields import FIELDS
from crawlyard.dashboard.templating import templates
from crawlyard.dashboard.wording import decoded
from crawlyard.reports.audit.check import Need
from crawlyard.reports.audit.checks import CHECKS
from crawlyard.reports.audit.summary import NOT_CHECKED
from crawlyard.runtime.advice import COMMAND_WORDING


def test_every_option_has_a_field():
    assert set(FIELDS) == set(FLAGS)


def test_all_advice_is_worded_for_both_front_ends():
    assert set(SCREEN_WORDING) == set(COMMAND_WORDING)


def test_no_advice_names_a_flag_or_a_command():
    advice = [
        *SCREEN_WORDING.values(),
        *REASONS.values(),
        *(need.otherwise for need in Need),
        *(remedy for _, remedy in NOT_CHECKED.values()),
        *(text for check in CHECKS for text in (check.why, check.fix)),
        *(field.hint for field in FIELDS.values()),
    ]
    assert [text for text in map(on_screen, advice) if "--" in text or "`crawlyard" in text] == []


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://a.test/caf%C3%A9%20noir", "http://a.test/café noir"),
        ("http://xn--mnchen-3ya.test/", "http://münchen.test/"),
        ("http://a.test/a%2Fb%3F", "http://a.test/a%2Fb%3F"),
        ("http://a.test/%E9", "http://a.test/%E9"),
        ("http://a.test/%E2%80%AEfdp.exe", "http://a.test/%E2%80%AEfdp.exe"),
    ],
)
def test_urls_are_decoded_unless_that_would_mislead(url, shown):
    assert decoded(url) == shown


def test_a_difference_is_marked_by_whole_words():
    assert differences("Red kettles", "Blue kettles") == (
        [("Red", True), (" kettles", False)],
        [("Blue", True), (" kettles", False)],
    )


def test_a_difference_far_into_a_long_text_is_still_shown():
    same = "word " * 20_000
    (head, changed, tail), _ = differences(f"{same}old {same}", f"{same}new {same}")
    assert (changed, len(head[0]) < 600, "…" in tail[0]) == (("old", True), True, True)


def test_a_url_in_advice_is_left_alone():
    assert on_screen("https://a.test/wish--list?x=--depth") == "https://a.test/wish--list?x=--depth"


def test_only_our_own_marks_become_html():
    shown = templates.from_string("{{ text | advice }} {{ text | marked }}").render(text="`a` «b» <i>")
    assert shown == "<code>a</code> «b» &lt;i&gt; `a` <mark>b</mark> &lt;i&gt;"
