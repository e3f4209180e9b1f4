"""Recognizes the responses that ask a visitor to log in."""

import html
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from selectolax.lexbor import LexborNode

from crawlyard.crawling.parsing.audit.facts import has_password_field
from crawlyard.crawling.parsing.charsets import decode
from crawlyard.crawling.parsing.html import one_line
from crawlyard.crawling.parsing.text import collapse_spaces, count_words, remove_invisible
from crawlyard.crawling.parsing.tree import Tree
from crawlyard.crawling.policy.urls import resolve

PASSWORD_FIELD = "input[type=password]"
MAX_WORDS = 150  # a longer page may have real content, unless its heading says that it is a login page
_LOG_IN = r"(?:log|sign)[-_ ]?(?:in|on)"
_LOGIN_HEADING = re.compile(
    rf"(?:please |user |member |account )?{_LOG_IN}(?: required| to .*| or .*| page)?|anmeld(?:en|ung)|connexion"
    r"|se connecter|iniciar sesión|inloggen",
    re.I,
)
_TITLE_SEPARATOR = re.compile(r"\s*[|·•‹›«»:–—]\s*|\s+-\s+")
_LOGIN_WORD = re.compile(rf"(?<![a-z])(?:user)?{_LOG_IN}(?![a-z])", re.I)
_SIGN_ON_WORD = re.compile(r"(?<![a-z])(?:sso|saml2?|oauth2?|auth|authorize|cas)(?![a-z])", re.I)
_RETURN_PARAMETER = re.compile(
    r"next|continue|destination|came_from|service|relaystate|wreply|(?:return|redirect|callback)\w*", re.I
)
_LOGOUT_LINK = re.compile(rb"""(?:href|action)=["']?[^"'\s<>]{0,300}?(?:log|sign)[-_]?(?:out|off)\b""", re.I)
# An immediate meta refresh, or a script that only redirects. Each pattern ends just before the URL.
_META_REFRESH = r"""<meta\s[^<>]{0,100}?content=["']?[0-5]\s*;\s*url=['"]?"""
_LEAVING_SCRIPT = r"""<script[^<>]{0,100}>\s*(?:\w+\.)?location(?:(?:\.href)?\s*=|\.(?:replace|assign)\()\s*["']"""
_REDIRECT_IN_PAGE = re.compile(rf"""(?:{_META_REFRESH}|{_LEAVING_SCRIPT})([^"'<>\s]+)""".encode(), re.I)
_MAX_REDIRECT_PAGE_BYTES = 4000
# Every login page has one of these, so other pages need not be parsed.
_HINT = re.compile(
    rf"""type=["']?password|name=["']?SAMLRequest|<(?:title|h1)[^<>]{{0,200}}>[^<]{{0,200}}?(?:{_LOG_IN}|anmeld|conne|iniciar|inloggen)""".encode(),
    re.I,
)
# Many sites have a login box in one of these on every page.
_BOILERPLATE = (
    "style, header, nav, footer, aside, dialog:not([open]), [aria-hidden=true],"
    "[role=dialog], [role=navigation], [role=banner], .modal, .dropdown-menu, .sidebar, #sidebar"
)


class Prompt(NamedTuple):
    """A response that asks the visitor to log in."""

    description: str  # completes a sentence that starts with the URL
    title: str | None = None  # this and `h1` are None unless the response itself is the login form
    h1: str | None = None
    has_password_field: bool = False
    is_doubtful: bool = False  # logged-in users can get it too: a 404, a plain redirect, a long page with a login box


LOGIN_REDIRECT = Prompt("redirects to a login page")


class KnownPage(NamedTuple):
    """What a page looked like earlier, to compare with a login prompt. `title` is None if it was not a login form."""

    url: str
    title: str | None = None
    h1: str | None = None
    has_password_field: bool | None = None  # None if that was not recorded
    has_logout_link: bool = False
    worked_just_now: bool = False  # it worked in this session, so even an ambiguous prompt is suspicious

    def is_replaced_by(self, prompt: Prompt) -> bool:
        """Checks whether the page has turned into this login prompt, rather than always having been one."""
        if self.title is None:
            return self.worked_just_now or not prompt.is_doubtful
        if self.worked_just_now and prompt.title is None:
            return True
        if is_login_heading(self.title) or is_login_heading(self.h1 or ""):
            return False
        is_renamed = (self.title, self.h1) != (prompt.title, prompt.h1)
        has_gained_a_form = prompt.has_password_field and self.has_password_field is False
        return is_renamed and has_gained_a_form if prompt.is_doubtful else is_renamed or has_gained_a_form


def login_form_prompt(body: bytes | None, content_type: str | None) -> Prompt | None:
    if not (body and _HINT.search(body)):
        return None
    page = Tree(decode(body, content_type)[0])
    title = _first_line(page.tags("title")) or ""
    remove_invisible(page)
    prompt = Prompt("shows a login form", title, _first_line(page.tags("h1")), has_password_field(page))
    if page.css("input[name=SAMLRequest]"):  # the page posts itself to a single sign-on service
        return prompt
    for node in reversed(page.css(_BOILERPLATE)):
        node.decompose()
    headings = [title, *(one_line(node.text()) or "" for node in page.css("h1"))]
    is_short = count_words(collapse_spaces(page.parsed.body.text() if page.parsed.body else "")) <= MAX_WORDS
    if any(map(is_login_heading, headings)):
        return prompt if is_short or page.css(PASSWORD_FIELD) else None
    # A form with several password fields changes the password.
    if any(len(form.css(PASSWORD_FIELD)) == 1 for form in page.css("form, body")):
        return prompt._replace(is_doubtful=not is_short)
    return None


def _first_line(nodes: list[LexborNode]) -> str | None:
    return one_line(nodes[0].text()) if nodes else None


def redirect_in_page(url: str, body: bytes | None) -> str | None:
    """Returns the URL that a small page redirects to with a meta refresh or a script."""
    found = body and len(body) <= _MAX_REDIRECT_PAGE_BYTES and _REDIRECT_IN_PAGE.search(body)
    return resolve(url, html.unescape(found[1].decode(errors="replace"))) if found else None


def is_login_url(url: str) -> bool:
    """Checks whether a URL's last path segment or query contains a word such as "login"."""
    parts = urlsplit(url)
    return bool(_LOGIN_WORD.search(f"{parts.path.rstrip('/').rpartition('/')[2]}?{parts.query}"))


def looks_like_login_redirect(source: str, target: str) -> bool:
    """Checks whether a redirect leads to a login page, judging only by the two URLs."""
    old, new = urlsplit(source), urlsplit(target)
    new_parts = (new.netloc if new.netloc != old.netloc else "") + (new.path if new.path != old.path else "")
    if is_login_url(target) or _LOGIN_WORD.search(new_parts) or _SIGN_ON_WORD.search(new_parts):
        return True
    return any(_RETURN_PARAMETER.fullmatch(name) and old.path in value for name, value in parse_qsl(new.query))


def has_logout_link(body: bytes) -> bool:
    return _LOGOUT_LINK.search(body) is not None


def is_login_heading(text: str) -> bool:
    return any(map(_LOGIN_HEADING.fullmatch, _TITLE_SEPARATOR.split(text[:300])))
