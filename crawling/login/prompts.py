"""Recognizes the responses that ask a visitor to log in."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from selectolax.lexbor import LexborHTMLParser

from crawlyard.crawling.parsing.html import one_line
from crawlyard.crawling.parsing.text import count_words

MAX_WORDS = 150  # a longer page has content of its own, unless its heading says that it is for logging in
_LOG_IN = r"(?:log|sign)[-_ ]?(?:in|on)"
_LOGIN_HEADING = re.compile(
    rf"(?:please |user |member |account )?{_LOG_IN}(?: required| to .*| or .*| page)?|anmeld(?:en|ung)|connexion"
    r"|se connecter|iniciar sesión|inloggen",
    re.I,
)
_TITLE_SEPARATOR = re.compile(r"\s*[|·•‹›«»:–—]\s*|\s+-\s+")
_LOGIN_WORD = re.compile(rf"(?<![a-z])(?:user)?{_LOG_IN}(?![a-z])", re.I)
_SIGN_ON_WORD = re.compile(r"(?<![a-z])(?:sso|saml2?|oauth2?|auth|authorize|cas)(?![a-z])", re.I)
_RETURN_PARAMETER = re.compile(r"next|continue|destination|came_from|(?:return|redirect)\w*", re.I)
_LOGOUT_LINK = re.compile(rb"""(?:href|action)=["']?[^"'\s<>]{0,300}?(?:log|sign)[-_]?(?:out|off)\b""", re.I)
# Every login page has one of these, so other pages need not be parsed.
_HINT = re.compile(
    rf"""type=["']?password|<(?:title|h1)[^<>]{{0,200}}>[^<]{{0,200}}?(?:{_LOG_IN}|anmeld|conne|iniciar|inloggen)""".encode(),
    re.I,
)
# Many sites have a login box in one of these on every page.
_AROUND_THE_CONTENT = (
    "script, style, noscript, template, header, nav, footer, aside, dialog:not([open]), [hidden], [aria-hidden=true],"
    "[role=dialog], [role=navigation], [role=banner], .modal, .dropdown-menu, .sidebar, #sidebar"
)


class Prompt(NamedTuple):
    """A response that asks the visitor to log in."""

    description: str  # completes a sentence that starts with the URL
    title: str | None = None  # of the login form, if that is the response itself


class KnownPage(NamedTuple):
    """A page as it was seen earlier. Its title is None if it is known not to be a login form."""

    url: str
    title: str | None = None
    has_logout_link: bool = False

    def is_replaced_by(self, prompt: Prompt | None) -> bool:
        """Tells whether the page has turned into this prompt, rather than having been one all along."""
        if prompt is None or self.title is None:
            return prompt is not None
        return self.title != prompt.title and not _is_login_heading(self.title)


def may_be_login_form(body: bytes) -> bool:
    return _HINT.search(body) is not None


def login_form_prompt(page: LexborHTMLParser) -> Prompt | None:
    """Returns a prompt if the page is there for logging in. It removes everything but the content from the page."""
    title = one_line(node.text() if (node := page.css_first("title")) else None) or ""
    for node in reversed(page.css(_AROUND_THE_CONTENT)):
        node.decompose()
    headings = [title, *(one_line(node.text()) or "" for node in page.css("h1"))]
    is_short = count_words(page.body.text(separator=" ") if page.body else "") <= MAX_WORDS
    passwords = len(page.css("input[type=password]"))
    if any(map(_is_login_heading, headings)):
        is_login_form = is_short or passwords > 0
    else:  # a form with several password fields changes the password
        is_login_form = is_short and any(len(form.css("input[type=password]")) == 1 for form in page.css("form, body"))
    return Prompt("shows a login form", title) if is_login_form else None


def is_login_url(url: str) -> bool:
    """Tells whether a URL's last segment or its query names logging in."""
    parts = urlsplit(url)
    return bool(_LOGIN_WORD.search(f"{parts.path.rstrip('/').rpartition('/')[2]}?{parts.query}"))


def looks_like_login_redirect(source: str, target: str) -> bool:
    """Tells from the two URLs alone whether a redirect leads to a login page."""
    old, new = urlsplit(source), urlsplit(target)
    new_parts = (new.netloc if new.netloc != old.netloc else "") + (new.path if new.path != old.path else "")
    if is_login_url(target) or _LOGIN_WORD.search(new_parts) or _SIGN_ON_WORD.search(new_parts):
        return True
    return any(_RETURN_PARAMETER.fullmatch(name) and old.path in value for name, value in parse_qsl(new.query))


def has_logout_link(body: bytes) -> bool:
    return _LOGOUT_LINK.search(body) is not None


def _is_login_heading(text: str) -> bool:
    return any(map(_LOGIN_HEADING.fullmatch, _TITLE_SEPARATOR.split(text[:300])))
