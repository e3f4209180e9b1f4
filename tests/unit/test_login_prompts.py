"""Which responses ask a visitor to log in."""

import pytest

from crawlyard.crawling.login.prompts import (
    KnownPage,
    is_login_url,
    login_form_prompt,
    looks_like_login_redirect,
    redirect_in_page,
)
from tests.support.audit_site import prose

FORM = "<form><input name=user><input type=password name=pw></form>"
ARTICLE = f"<p>{prose('article', 300)}</p>"


def prompt_in(html):
    return login_form_prompt(html.encode(), "text/html; charset=utf-8")


@pytest.mark.parametrize(
    ("html", "is_prompt"),
    [
        (f"<title>Acme</title>{FORM}", True),
        (f"<title>Acme</title><nav>{ARTICLE}</nav>{FORM}<footer>{ARTICLE}</footer>", True),
        (f"<title>Log In ‹ Acme — WordPress</title>{ARTICLE}{FORM}", True),
        ("<title>Acme</title><h1>Sign in to continue</h1><form><input type=email name=email></form>", True),
        ("<title>Login required - Acme Wiki</title><p>Please log in to view other pages.", True),
        ("<form method=post action=//id.test><input type=hidden name=SAMLRequest value=1></form>", True),
        (f"<title>News</title>{ARTICLE}{FORM}", False),
        (f"<title>Gallery</title><header>{FORM}</header><div class=modal>{FORM}</div><p>A photo", False),
        ("<title>Profile</title><form><input type=password name=old><input type=password name=new></form>", False),
        (f"<title>Login</title>{ARTICLE}", False),
        ("<title>How to log in from abroad</title><p>Use the app.", False),
    ],
)
def test_login_forms(html, is_prompt):
    prompt = prompt_in(html)
    assert (prompt is not None and not prompt.is_doubtful) is is_prompt


@pytest.mark.parametrize(
    ("target", "is_login"),
    [
        ("http://h/users/sign_in", True),
        ("http://h/index.php?title=Special:UserLogin", True),
        ("https://sso.other.test/start", True),
        ("https://other.test/oauth2/authorize?client_id=1", True),
        ("http://h/door?next=%2Freports%2F3", True),
        ("https://id.other.test/?service=http%3A%2F%2Fh%2Freports%2F3", True),
        ("http://h/design-in-practice", False),
        ("http://h/catalog-online?author=cas", False),
        ("https://www.h/reports/3", False),
    ],
)
def test_redirects_to_a_login(target, is_login):
    assert looks_like_login_redirect("http://h/reports/3", target) is is_login


@pytest.mark.parametrize(
    ("html", "target"),
    [
        ('<meta http-equiv="refresh" content="0; url=/login?a=1&amp;b=2">', "http://h/login?a=1&b=2"),
        ("<script>window.location.href = '/login'</script>", "http://h/login"),
        ('<script>location.replace("/login")</script>', "http://h/login"),
        ('<meta http-equiv="refresh" content="1800; url=/login">', None),
        ("<script>if (!user) location.href = '/login'</script>", None),
    ],
)
def test_pages_that_only_redirect(html, target):
    assert redirect_in_page("http://h/reports", html.encode()) == target


def test_only_the_end_of_a_url_makes_it_a_login_page():
    assert [is_login_url(f"http://h{path}") for path in ("/wp-login.php", "/login/", "/login/help")] == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("title", "h1", "had_password_field", "html", "is_replaced"),
    [
        ("Report", None, None, f"<title>Members</title>{FORM}", True),
        (None, None, None, f"<title>Members</title>{FORM}", True),
        ("Members", None, None, f"<title>Members</title>{FORM}", False),
        ("Members", "A B", True, f"<title>Members</title><h1>A<br>B<b hidden>C</b></h1>{FORM}", False),
        ("Sign in | Acme", None, True, f"<title>Members</title>{FORM}", False),
        ("Acme", "Report", False, "<title>Acme</title><h1>Sign in</h1><input type=email>", True),
        ("Acme", "Acme", False, f"<title>Acme</title><h1>Acme</h1>{FORM}", True),
        ("Report", None, False, f"<title>Welcome back</title>{ARTICLE}{FORM}", True),
        ("Report", None, False, f"<title>Report</title>{ARTICLE}{FORM}", False),
        ("Report", None, True, f"<title>Annual report</title>{ARTICLE}{FORM}", False),
    ],
)
def test_whether_a_page_has_turned_into_a_login_form(title, h1, had_password_field, html, is_replaced):
    assert KnownPage("http://h/", title, h1, had_password_field).is_replaced_by(prompt_in(html)) is is_replaced
