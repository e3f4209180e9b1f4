"""Which responses ask a visitor to log in."""

import pytest

from crawlyard.crawling.login.prompt_session import form_prompt_in
from crawlyard.crawling.login.prompts import KnownPage, Prompt, is_login_url, looks_like_login_redirect
from tests.support.audit_site import prose

FORM = "<form><input name=user><input type=password name=pw></form>"
ARTICLE = f"<p>{prose('article', 300)}</p>"


@pytest.mark.parametrize(
    ("html", "is_prompt"),
    [
        (f"<title>Acme</title>{FORM}", True),
        (f"<title>Acme</title><nav>{ARTICLE}</nav>{FORM}<footer>{ARTICLE}</footer>", True),
        (f"<title>Log In ‹ Acme — WordPress</title>{ARTICLE}{FORM}", True),
        ("<title>Acme</title><h1>Sign in to continue</h1><form><input type=email name=email></form>", True),
        ("<title>Login required - Acme Wiki</title><p>Please log in to view other pages.", True),
        (f"<title>News</title>{ARTICLE}{FORM}", False),
        (f"<title>Gallery</title><header>{FORM}</header><div class=modal>{FORM}</div><p>A photo", False),
        ("<title>Profile</title><form><input type=password name=old><input type=password name=new></form>", False),
        (f"<title>Login</title>{ARTICLE}", False),
        ("<title>How to log in from abroad</title><p>Use the app.", False),
    ],
)
def test_login_forms(html, is_prompt):
    assert (form_prompt_in(html.encode(), "text/html; charset=utf-8") is not None) is is_prompt


@pytest.mark.parametrize(
    ("target", "is_login"),
    [
        ("http://h/users/sign_in", True),
        ("http://h/index.php?title=Special:UserLogin", True),
        ("https://sso.other.test/start", True),
        ("https://other.test/oauth2/authorize?client_id=1", True),
        ("http://h/door?next=%2Freports%2F3", True),
        ("http://h/design-in-practice", False),
        ("http://h/catalog-online?author=cas", False),
        ("https://www.h/reports/3", False),
    ],
)
def test_redirects_to_a_login(target, is_login):
    assert looks_like_login_redirect("http://h/reports/3", target) is is_login


def test_only_the_end_of_a_url_makes_it_a_login_page():
    assert [is_login_url(f"http://h{path}") for path in ("/wp-login.php", "/login/", "/login/help")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("title", "is_replaced"), [("Report", True), (None, True), ("Members only", False), ("Sign in | Acme", False)]
)
def test_a_page_that_was_a_login_form_all_along_is_not_replaced(title, is_replaced):
    assert KnownPage("http://h/", title).is_replaced_by(Prompt("shows a login form", "Members only")) is is_replaced
