"""Finds a page's login form, and fills it in as a browser would."""

from collections.abc import Mapping
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlyard.crawling.http.addresses import domain_of
from crawlyard.crawling.policy.urls import host_of, resolve


class LoginError(Exception):
    """The site does not let us in, and asking again would not help. The message holds no secret."""


class Submission(NamedTuple):
    url: str
    fields: list[tuple[str, str]]


def fill_in(page: LexborHTMLParser, url: str, given: Mapping[str, str]) -> Submission:
    """Return what to post: the fields of the form that has the given names, with the given values."""
    forms = [(form, _controls(page, form)) for form in page.css("form")]
    fitting = [(form, controls) for form, controls in forms if given.keys() <= _names(controls)]
    if not fitting:
        raise LoginError(_no_form(forms, url))
    form, controls = min(fitting, key=lambda pair: len(pair[1]))  # a form to sign up has the same fields and more
    base = page.css_first("base[href]")
    base_url = (base and resolve(url, base.attributes["href"] or "")) or url
    action = resolve(base_url, reference) if (reference := form.attributes.get("action")) else url
    if action is None:
        raise LoginError("the form is sent by a script; log in with a browser, and give --cookie-file")
    if domain_of(host_of(action)) != domain_of(host_of(url)) or (url.startswith("https") > action.startswith("https")):
        raise LoginError(f"the form would send the password to {action.partition('?')[0]}, on another or a plain site")
    buttons = [control for control in controls if _kind(control) == "submit"]
    fields = [(control.attributes.get("name") or "", _value(control)) for control in controls]
    fields += [(button.attributes.get("name") or "", button.attributes.get("value") or "") for button in buttons[:1]]
    kept = [(name, value) for name, value in fields if name and value is not None and name not in given]
    return Submission(action, [*kept, *given.items()])


def has_form_with(page: LexborHTMLParser, given: Mapping[str, str]) -> bool:
    """Tell whether a page has a form with all the given fields."""
    return any(given.keys() <= _names(_controls(page, form)) for form in page.css("form"))


def _controls(page: LexborHTMLParser, form: LexborNode) -> list[LexborNode]:
    """List a form's enabled controls, also those that stand outside it and name it."""
    inside = form.css("input, select, textarea, button")
    outside = [node for node in page.css("[form]") if form.id and node.attributes["form"] == form.id]
    return [
        node for node in inside + [node for node in outside if node not in inside] if "disabled" not in node.attributes
    ]


def _names(controls: list[LexborNode]) -> set[str]:
    return {name for control in controls if (name := control.attributes.get("name"))}


def _kind(control: LexborNode) -> str:
    default = "submit" if control.tag == "button" else "text"
    return (control.attributes.get("type") or default).lower()


def _value(control: LexborNode) -> str | None:
    """Return what a browser sends for a control that nobody has touched, or None if it sends nothing."""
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
    """Explain that no form fits, by the names that the page has. A given name may be a mistyped password."""
    page = url.partition("?")[0]
    for _, controls in forms:
        if any(_kind(control) == "password" for control in controls):
            names = _names([control for control in controls if _kind(control) not in ("hidden", "submit")])
            return f"the form at {page} has the fields {', '.join(sorted(names))}; use those names in --login-field"
    return f"{page} has no login form; if a script draws it, log in with a browser and give --cookie-file"
