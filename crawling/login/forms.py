"""Finds a page's login form, and fills it in as a browser would."""

from collections.abc import Mapping
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.urls import host_of, resolve


class LoginError(Exception):
    """The login failed, and retrying would not help. The message contains no secrets."""


class Submission(NamedTuple):
    url: str
    fields: list[tuple[str, str]]


def fill_in(page: LexborHTMLParser, url: str, given: Mapping[str, str]) -> Submission:
    """Finds the form that has the given field names, and returns what to post with the given values filled in."""
    forms = [(form, _controls(page, form)) for form in page.css("form")]
    fitting = [(form, controls) for form, controls in forms if given.keys() <= _names(controls)]
    if not fitting:
        raise LoginError(_no_form(forms, url))
    form, controls = min(fitting, key=lambda pair: len(pair[1]))  # a sign-up form has the same fields, and more
    base = page.css_first("base[href]")
    base_url = (base and resolve(url, base.attributes["href"] or "")) or url
    action = resolve(base_url, reference) if (reference := form.attributes.get("action")) else url
    if action is None:
        raise LoginError("the login form is submitted by JavaScript. Log in with a browser, and use --cookie-file")
    is_downgrade = url.startswith("https") and not action.startswith("https")
    if is_downgrade or domain_of(host_of(action)) != domain_of(host_of(url)):
        target = action.partition("?")[0]
        raise LoginError(f"the login form would send the password to {target}, which is another site or is not HTTPS")
    buttons = [control for control in controls if _kind(control) == "submit"]
    fields = [(control.attributes.get("name") or "", _value(control)) for control in controls]
    fields += [(button.attributes.get("name") or "", button.attributes.get("value") or "") for button in buttons[:1]]
    kept = [(name, value) for name, value in fields if name and value is not None and name not in given]
    return Submission(action, [*kept, *given.items()])


def has_form_with(page: LexborHTMLParser, given: Mapping[str, str]) -> bool:
    return any(given.keys() <= _names(_controls(page, form)) for form in page.css("form"))


def _controls(page: LexborHTMLParser, form: LexborNode) -> list[LexborNode]:
    """Lists a form's enabled controls, including those outside it that refer to it with a `form` attribute."""
    controls = form.css("input, select, textarea, button")
    if form.id:
        controls += [node for node in page.css("[form]") if node.attributes["form"] == form.id and node not in controls]
    return [node for node in controls if "disabled" not in node.attributes]


def _names(controls: list[LexborNode]) -> set[str]:
    return {name for control in controls if (name := control.attributes.get("name"))}


def _kind(control: LexborNode) -> str:
    default = "submit" if control.tag == "button" else "text"
    return (control.attributes.get("type") or default).lower()


def _value(control: LexborNode) -> str | None:
    """Returns the value that a browser sends for an untouched control, or None if it sends nothing."""
    if control.tag == "textarea":
        return control.text()
    if control.tag == "select":
        option = control.css_first("option[selected]") or control.css_first("option")
        return option.attributes.get("value", option.text().strip()) if option else None
    if _kind(control) in ("checkbox", "radio"):
        return (control.attributes.get("value") or "on") if "checked" in control.attributes else None
    if _kind(control) in ("submit", "button", "reset", "image", "file"):
        return None
    return control.attributes.get("value") or ""


def _no_form(forms: list[tuple[LexborNode, list[LexborNode]]], url: str) -> str:
    """Explains that no form matches. It never quotes the user's field names, as one may be a mistyped password."""
    page = url.partition("?")[0]
    for _, controls in forms:
        if any(_kind(control) == "password" for control in controls):
            names = _names([control for control in controls if _kind(control) not in ("hidden", "submit")])
            return f"the form at {page} has the fields {', '.join(sorted(names))}. Use those names in --login-field"
    return f"{page} has no login form. If JavaScript creates the form, log in with a browser and use --cookie-file"
