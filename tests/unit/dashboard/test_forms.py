"""Reading the forms' options, and the examples beside their fields."""

import pytest

from crawlyard.crawling.options.fields import OPTIONS
from crawlyard.crawling.options.labels import without_flags
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.dashboard.forms.fields import FIELDS
from crawlyard.dashboard.forms.reading import Form
from crawlyard.dashboard.forms.saved_secrets import saved_secrets

SAVED = CrawlOptions(
    login="https://a.test/login",
    login_field=["user=ann", "pw=old"],
    auth="ann:old",
    cookie=["a=1;tail; b=2"],
    header=["X-Key: old", "Accept-Language: de"],
)


@pytest.mark.parametrize(
    ("texts", "changes"),
    [
        ({"login_field": "pw=new"}, {"login_field": ["user=ann", "pw=new"]}),
        ({"login_field": "otp=1"}, {"login_field": ["user=ann", "pw=old", "otp=1"]}),
        ({"login_field": "name=bo", "login_field_remove": "on"}, {"login_field": ["name=bo"], "login": SAVED.login}),
        (
            {"login_field": "id=bo", "login": "https://b.test/"},
            {"login_field": ["id=bo"], "login": "https://b.test/"},
        ),
        ({"auth": ":new"}, {"auth": "ann:new"}),
        ({"auth": "bo:new"}, {"auth": "bo:new"}),
        ({"cookie": "a=3"}, {"cookie": ["b=2", "a=3"]}),
        ({"header": "x-key: new"}, {"header": ["Accept-Language: de", "x-key: new"]}),
        ({"header_remove": "on"}, {"header": ()}),
    ],
)
def test_a_form_changes_only_the_parts_of_a_secret_that_were_entered(texts, changes):
    form = Form(texts)
    assert (form.changes(FIELDS, SAVED), form.problems) == (changes, {})


def test_a_new_login_page_needs_all_the_fields_again():
    form = Form({"login": "https://b.test/", "login_field": "user=bo"})
    assert form.changes(FIELDS, SAVED)["login_field"] == ["user=bo"]
    assert form.problems == {"login_field": "With a new login page, enter all the fields again: user, pw."}


def test_a_flag_before_a_host_is_replaced_without_part_of_the_host():
    assert without_flags("Use --from-host 127.0.9.2. Or --delay 0.5.") == (
        "Use “Host in the file” 127.0.9.2. Or “Delay between requests” (0.5 s)."
    )


def test_only_the_names_in_a_secret_are_listed():
    assert saved_secrets(SAVED) == {
        "login": [], "login_field": ["user", "pw"], "auth": [], "cookie": ["a", "b"], "header": ["X-Key", "Accept-Language"],
    }  # fmt: skip


@pytest.mark.parametrize(
    "name", [name for name, option in OPTIONS.items() if option.metavar and not option.is_local_only]
)
def test_each_field_with_a_syntax_has_an_example_that_works(name):
    example = FIELDS[name].example
    assert bool(example) == (OPTIONS[name].metavar not in ("N", "SECONDS", "QUEUE") and name != "ca_bundle")
    is_a_choice = OPTIONS[name].metavar in ("DURATION", "SIZE")
    for text in example.replace(" or ", ", ").split(", ") if is_a_choice else filter(None, [example]):
        form = Form({name: text})
        assert (list(form.options([name])), form.problems) == ([name], {})
