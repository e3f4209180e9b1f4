"""Choices that a login makes where a browser would leave them to the user or to a script."""

import pytest

from crawlyard.crawling.login.forms import LoginError, Page, fill_in

PASSWORD = "<input type=password name=pw>"


def body(markup, **more):
    return fill_in(Page("http://shop.test/", 200, markup, "utf-8"), {"pw": "x", **more}).body.decode()


@pytest.mark.parametrize(
    ("given", "expected"),
    [({"do": "b"}, "pw=x&do=b"), ({"other": "1"}, "pw=x&other=1"), ({"picture": ""}, "pw=x&picture.x=0&picture.y=0")],
)
def test_the_user_can_name_the_button(given, expected):
    buttons = (
        "<button name=do value=a formmethod=get></button><button name=do value=b></button><button name=other></button>"
    )
    assert body(f"<form method=post>{PASSWORD}{buttons}<input type=image name=picture>", **given) == expected


def test_a_given_value_replaces_all_those_of_its_name():
    boxes = "<input type=hidden name=stay value=0><input type=checkbox name=stay value=1>"
    assert body(f"<form method=post>{boxes}{PASSWORD}", stay="1") == "stay=1&pw=x"


def test_a_disabled_fieldset_is_used_only_if_the_login_needs_it():
    waiting = f"<form method=post><fieldset disabled><input name=csrf value=1>{PASSWORD}</fieldset></form>"
    assert body(waiting) == "csrf=1&pw=x"
    assert body(f"{waiting}<form method=post><input name=a><input name=b>{PASSWORD}") == "a=&b=&pw=x"


@pytest.mark.parametrize("attribute", ["action=javascript:go()", "method=dialog"])
def test_a_form_that_only_a_script_can_submit(attribute):
    with pytest.raises(LoginError, match="submitted by JavaScript"):
        body(f"<form {attribute}>{PASSWORD}")


@pytest.mark.parametrize(
    "markup",
    [
        "<form action=/in>{pw}<button disabled>Log in</button><button formaction=/reset>Reset password</button>",
        "<form action=/in>{pw}<button formaction=/sso>Sign in with Google</button><button>Submit</button>",
        "<form action=/new>{pw}<button>Register</button></form><form action=/in>{pw}<input type=checkbox name=stay><button>Go",
        "<form action=/new>{pw}<button>Weiter</button></form><form action=/in>{pw}<input name=code><button>Anmelden",
    ],
)
def test_the_password_goes_to_the_login_and_not_to_another_action(markup):
    page = Page("http://shop.test/", 200, markup.format(pw=PASSWORD), "utf-8")
    assert fill_in(page, {"pw": "x"}).url.startswith("http://shop.test/in?")
