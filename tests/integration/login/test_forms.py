"""Login forms are submitted as Chromium submits them."""

import contextlib
import re

import pytest
from playwright.sync_api import sync_playwright

from crawlyard.crawling.browser.chromium import chromium_on_path
from crawlyard.crawling.http.client import Client
from crawlyard.crawling.http.cookies import Cookies
from crawlyard.crawling.login.prompt_session import PromptSession
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.policy.unsafe import ActionRules
from crawlyard.crawling.records import Job
from tests.support.site import Reply

GIVEN = {"user": "zoë", "pw": "a&b +~*ł€語"}
FIELDS = "<input name=user><input type=password name=pw>"
GO = "<input type=submit id=press name=go value=Go>"
POST = "<form method=post action=/in>"
SEARCH = "<input name=q><input type=submit name=find value=Search>"
ODD_VALUES = (
    """<input type=hidden name='a"\nb' value='1\n2&#13;'><input type=file name=f><textarea name=t>\n\nx\ny</textarea>"""
)


def form(more="", attributes="method=post action=/in", button=GO):
    return f"<form {attributes}>{FIELDS}{more}{button}</form>"


# In each page, a person would press the element with the id `press`, or else Enter in the password field.
PAGES = {
    "plain": form("<input type=hidden name=csrf value=k7><input value=nameless>"),
    "in a table": f"<table>{POST}<tr><td>{FIELDS}<tr><td><input type=hidden name=t value=1>{GO}</form></table><input name=z>",
    "two in a table": f"<table><form><tr><td>{SEARCH}</td></tr></form>{POST}<tr><td>{FIELDS}{GO}</td></tr></form></table>",
    "moved out of a table": f"<table><tr><td><input name=z></td></tr>{POST}{FIELDS}<input type=hidden name=h>{GO}</form></table>",
    "stray end tag": f"<div>{POST}</div>{FIELDS}{GO}</form><input name=z>",
    "early form end tag": f"{POST}<div>{FIELDS}</form><input name=inside>{GO}</div><input name=z>",
    "misnested formatting": f"<b>{POST}<input name=a></b>{FIELDS}{GO}</form>",
    "nested": f"{POST}{FIELDS}<form action=/inner><input name=a>{GO}</form><input name=z></form>",
    "never closed": f"<P><FORM METHOD=POST ACTION=/in></P><div>{FIELDS}</div><INPUT/NAME=a>{GO}",
    "end tags that are text": f"<div>{POST}</div><!-- </form> --><script>'</form>'</script><template></form><input name=z>"
    f"</template><textarea name=t></form><input></textarea><input name=v value='</form><input >'>{FIELDS}{GO}",
    "form attribute": f"<input name=a form=f><form id=f method=post>{FIELDS}<input name=b form=g><input name=c form=''>"
    "</form><form id=g><button form=f id=press name=go>Go</button></form>",
    "form attribute of a duplicate id": "<p id=f></p><input name=a form=f>" + form(attributes="id=f method=post"),
    "noscript": form("<noscript><input name=nojs value=1></noscript>"),
    "datalist": form("<datalist><input name=a value=1></datalist>"),
    "disabled": form(
        "<input name=a disabled><fieldset disabled><legend><input name=b></legend><legend><input name=c></legend>"
        "<fieldset><legend><input name=d></legend></fieldset><button name=e>E</button></fieldset>"
    ),
    "boxes": form(
        "<input type=checkbox name=a checked><input type=checkbox name=b><input type=CheckBox name=c value='' checked>"
        "<input type=radio name=r value=1 checked><input type=radio name=r value=2 checked><input type=radio name=s>"
    ),
    "selects": form(
        "<select name=a><option disabled>x<option> b \n c </select><select name=b><option selected>1<option selected>2</select>"
        "<select name=c multiple><option selected>1<option>2<option selected value>3</select><select name=d size=2><option>1"
        "</select><select name=e><option selected disabled>1<option>2</select><select name=f multiple><option>1</select>"
        "<select name=g><optgroup disabled><option>1</optgroup><option>2</select><select name=h></select>"
    ),
    "values": form(ODD_VALUES + "<input name=s value=' a\nb '><input type=email name=e value=' a@b.c '>"),
    "charset and direction": form("<input type=hidden name=_charset_><input name=a dirname=a.dir>"),
    "other buttons": form("<input type=reset name=a><input type=button name=b><button type=button name=c>C</button>"),
    "no button": f"{POST}<input type=password name=pw></form>",
    "button without a value": form(button="<input type=submit id=press name=go>"),
    "button of an unknown type": form(button="<button type=odd id=press name=go value=1>Go</button>"),
    "image button": form(button="<input type=image id=press name=go alt=Go>"),
    "image button with a value": form(button="<input type=image id=press name=go value=1 alt=Go>"),
    "nameless image button": form(button="<input type=image id=press alt=Go>"),
    "formaction": form(attributes="action=/no", button="<button id=press formaction=/in formmethod=POST>Go</button>"),
    "empty formaction": form(button="<button id=press formaction>Go</button>"),
    "formenctype": form(button="<button id=press formenctype=text/plain>Go</button>"),
    "base": "<base href=/app/>" + form(attributes="method=post action='in?a=é#top'"),
    "base without an action": "<base href=/app/>" + form(attributes="method=post"),
    "blank action": "<base href=/app/>" + form(attributes="method=post action=' '"),
    "get": form(ODD_VALUES, "method=get action=/in?old=1 enctype=text/plain"),
    "no method": form(attributes="action=/in"),
    "unknown method": form(attributes="method=put action=/in"),
    "multipart": form(ODD_VALUES, "method=post enctype=Multipart/Form-Data"),
    "multipart in Latin-1": form("<input name=é>", "method=post enctype=multipart/form-data accept-charset=latin1"),
    "plain text": form(ODD_VALUES, "method=post enctype=text/plain"),
    "unknown enctype": form(attributes="method=post enctype=application/json"),
    "accept-charset": form("<input type=hidden name=_charset_>", "method=post accept-charset='odd latin1 utf-8'"),
    "accept-charset with commas": form(attributes="method=post accept-charset=iso-8859-2,utf-8"),
    "accept-charset of Japanese": form("<input name=a value=①>", "method=post accept-charset=sjis"),
    "accept-charset of UTF-16": form(attributes="method=post accept-charset=utf-16"),
    "Thai page": "<meta charset=tis-620>" + form(attributes="method=post accept-charset=UNKNOWN"),
    "Latin-1 page": "<meta charset=latin1>" + form(attributes="method=post action=/in?a=&eacute;"),
    "sign-up form first": form("<input type=password name=again>", "action=/join", "").replace("name=", "readonly name=")
    + form(),
    "search box first": f"{POST}{SEARCH}{FIELDS}{GO}</form>",
    "search box and newsletter": f"{POST}<p>{SEARCH}<p>{GO}{FIELDS}<p><input name=mail><button name=join>Join</button></form>",
    "menu buttons first": f"{POST}<nav><button name=open>Log in</button></nav><div>{FIELDS}{GO}</div><button>Top</button></form>",
    "login button second": form("<button name=lost>Forgot?</button><button name=sso>Sign in with SSO</button>", button="")
    .replace("</form>", "<button id=press name=go>\n Sign\n in </button></form>"),
    "login button first": f"{POST}<button id=press name=go>Log in</button>{FIELDS}<button name=no>Cancel</button></form>",
    "cancel button first": form("<button name=back formnovalidate>Back</button>"),
}  # fmt: skip


@pytest.fixture(scope="module")
def tab():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium_on_path()) as browser:
        yield browser.new_page(java_script_enabled=False)


def describe(request):
    """Returns the parts of a request that are compared. Call it before the connection is used again."""
    content_type, _, boundary = request.headers.get("Content-Type", "").partition("; boundary=")
    body = request.body.replace(boundary.encode(), b"BOUNDARY") if boundary else request.body
    return (
        request.handler.command,
        request.path,
        content_type,
        request.headers["Origin"],
        request.headers["Referer"],
        body,
    )


@pytest.mark.parametrize("markup", PAGES.values(), ids=PAGES)
def test_a_form_is_submitted_as_in_chromium(serve, tab, markup):
    submitted = []

    def respond(request):
        if (request.handler.command, request.path) == ("GET", "/login?next=1"):
            return Reply(markup, content_type="text/html" if "<meta" in markup else "text/html; charset=utf-8")
        if request.path != "/favicon.ico":
            submitted.append(describe(request))
        return "ok"

    site = serve({"*": respond})
    url, given = site.url + "login?next=1", {name: GIVEN[name] for name in re.findall(r"name=(user|pw)", markup)}
    options = CrawlOptions(
        allow_private=True, login=url, login_field=[f"{name}={value}" for name, value in given.items()]
    )
    with contextlib.closing(Client(options, Cookies([]))) as client:
        PromptSession(client, options, ActionRules.ALL, None, None)._begin(Job(1, site.url), lambda: None)

    tab.goto(url)
    for name, value in given.items():
        tab.fill(f"[name={name}]:not([readonly])", value)
    with tab.expect_navigation():
        tab.press("#press" if "id=press" in markup else "[name=pw]", "Enter")
    ours, chromiums = submitted
    assert ours == chromiums
