"""Finds a page's login form, and fills it in as a browser would."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from crawlyard.crawling.policy.urls import resolve

from .controls import Control, Form, read_forms
from .form_encoding import Entry, encode_body, form_charset, url_encoded
from .prompts import is_login_heading

_TYPED_KINDS = ("text", "search", "email", "tel", "url", "number", "password", "textarea")
_OTHER_PURPOSE = re.compile(
    r"regist|sign ?up|create|join|reset|forgot|cancel|with (?:google|apple|facebook|microsoft|github|sso)", re.I
)


class LoginError(Exception):
    """The login failed, and retrying would not help. The message contains no secrets."""


@dataclass(frozen=True)
class Page:
    url: str
    status: int
    markup: str
    charset: str

    @cached_property
    def tree(self) -> LexborHTMLParser:
        return LexborHTMLParser(self.markup)


class Submission(NamedTuple):
    """The request that submits a form. A GET request has no body, and its URL contains the password."""

    url: str
    body: bytes | None
    content_type: str | None
    passwords: list[str]  # each as NAME=VALUE, encoded as in a query


def fill_in(page: Page, given: Mapping[str, str]) -> Submission:
    """Finds the form that has the given field names, and returns the request that submits it with their values."""
    forms = read_forms(page.markup)
    if not (fitting := [form for form in forms if _has_fields(form, given)]):
        raise LoginError(_no_form(forms, page.url))
    form = min(fitting, key=partial(_distance_from_login_form, given=given))
    enabled = _fieldsets_to_enable(form, given)
    controls = [control for control in form.controls if control.disabled_by <= enabled]
    button = _login_button(controls, given)

    def setting(name: str) -> str:
        return (button.attributes if button else {}).get(f"form{name}", form.attributes.get(name, ""))

    action, method = _action_url(page, setting("action")), setting("method").lower()
    if action is None or method == "dialog":
        raise LoginError("the login form is submitted by JavaScript. Log in with a browser, and use --cookie-file")
    charset = form_charset(form.attributes.get("accept-charset", ""), page.charset)
    entries = list(_entries(controls, button, given, charset))
    secret_names = given.keys() & {each.name for each in controls if each.kind == "password"} or given.keys()
    passwords = [url_encoded([Entry(name, given[name])], charset) for name in secret_names]
    if method == "post":
        return Submission(action, *encode_body(entries, setting("enctype").lower(), charset), passwords)
    return Submission(f"{action.partition('?')[0]}?{url_encoded(entries, charset)}", None, None, passwords)


def has_form_with(page: Page, given: Mapping[str, str]) -> bool:
    return any(_has_fields(form, given) for form in read_forms(page.markup))


def _has_fields(form: Form, given: Mapping[str, str]) -> bool:
    return given.keys() <= {control.name for control in form.controls}


def _distance_from_login_form(form: Form, given: Mapping[str, str]) -> tuple[int, ...]:
    """Ranks the forms that have the given fields. A sign-up form has the same ones as a login form, and more."""
    others = _other_fields(form.controls, given)
    other_passwords = sum(each.kind == "password" for each in others)
    button = _login_button(form.controls, given)
    purpose = _purpose(button) if button else 0
    return -purpose, bool(_fieldsets_to_enable(form, given)), other_passwords, len(others), len(form.controls)


def _purpose(button: Control) -> int:
    """Returns 1 if a button's label says that it logs in, -1 if it says something else, and 0 if it is not known."""
    if any(map(is_login_heading, button.labels)):
        return 1
    return -1 if any(map(_OTHER_PURPOSE.search, button.labels)) else 0


def _other_fields(controls: list[Control], given: Mapping[str, str]) -> list[Control]:
    """Lists the text fields that the user does not fill in."""
    return [control for control in controls if control.kind in _TYPED_KINDS and control.name not in given]


def _fieldsets_to_enable(form: Form, given: Mapping[str, str]) -> set[int]:
    """Returns the disabled fieldsets that the user must type into. The page's scripts would have enabled them."""
    missing = given.keys() - {control.name for control in form.controls if not control.disabled_by}
    return {fieldset for control in form.controls if control.name in missing for fieldset in control.disabled_by}


def _action_url(page: Page, action: str) -> str | None:
    if not action.strip():
        return page.url
    base = page.tree.css_first("base[href]")
    base_url = (base and resolve(page.url, base.attributes["href"] or "", page.charset)) or page.url
    return resolve(base_url, action, page.charset)


def _login_button(controls: list[Control], given: Mapping[str, str]) -> Control | None:
    """Returns the button that the user named, or else the one that belongs to the password field.

    Some sites put a whole page in one form, and act on the button that was sent. Its first button may be for searching.
    """
    buttons = [(index, control) for index, control in enumerate(controls) if control.is_submit_button]
    fields = [(index, each) for index, each in enumerate(controls) if each.name in given and not each.is_submit_button]
    named = [button for _, button in buttons if button.name in given.keys() - {each.name for _, each in fields}]
    if named:
        return min(named, key=lambda button: button.attributes.get("value") != given[button.name])
    if not (buttons and fields):
        return buttons[0][1] if buttons else None
    password_index, _ = max(fields, key=lambda field: (field[1].kind == "password", field[0]))
    around_login = frozenset.intersection(*(field.ancestors for _, field in fields))
    around_others = {node for each in _other_fields(controls, given) for node in each.ancestors}
    around_others.difference_update(*(field.ancestors for _, field in fields))
    closest = max(len(button.ancestors & around_login) for _, button in buttons)

    def rank(pair: tuple[int, Control]) -> tuple[bool, ...]:
        index, button = pair
        is_after, is_closest = index > password_index, len(button.ancestors & around_login) == closest
        purpose = _purpose(button)
        return (
            button.ancestors.isdisjoint(around_others),
            purpose > 0 and (is_after or is_closest),
            purpose >= 0,
            "formnovalidate" not in button.attributes,  # this marks a button such as Cancel
            is_after,
            "disabled" not in button.attributes,
        )

    return max(buttons, key=rank)[1]


def _entries(
    controls: list[Control], button: Control | None, given: Mapping[str, str], charset: str
) -> Iterator[Entry]:
    """Constructs the form's entry list. A given value is sent once, in place of all the values of its name."""
    unsent = dict(given)
    for control in controls:
        name = control.name
        if control is button and control.kind == "image":
            yield from (Entry(f"{name}.{axis}" if name else axis, "0") for axis in "xy")
        elif not name or (control.is_submit_button and control is not button):
            continue
        elif name in given:
            if name in unsent:
                yield Entry(name, unsent.pop(name))
        elif control is button:
            yield Entry(name, control.attributes.get("value", ""))
        elif control.kind == "hidden" and name.lower() == "_charset_":
            yield Entry(name, charset.upper() if charset == "utf-8" else charset)
        else:
            yield from (Entry(name, value, control.kind == "file") for value in control.values)
        if control.kind in _TYPED_KINDS and (dirname := control.attributes.get("dirname")):
            yield Entry(dirname, "rtl" if control.attributes.get("dir", "").lower() == "rtl" else "ltr")


def _no_form(forms: list[Form], url: str) -> str:
    """Explains that no form matches. It never quotes the user's field names, as one may be a mistyped password."""
    page = url.partition("?")[0]
    for _, controls in forms:
        if any(control.kind == "password" for control in controls):
            names = {
                each.name for each in controls if each.name and each.kind != "hidden" and not each.is_submit_button
            }
            return f"the form at {page} has the fields {', '.join(sorted(names))}. Use those names in --login-field"
    return f"{page} has no login form. If JavaScript creates the form, log in with a browser and use --cookie-file"
