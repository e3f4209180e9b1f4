"""Builds a form field for each crawl option."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from crawlyard.crawling.options.declaration import Option
from crawlyard.crawling.options.fields import CREDENTIALS, OPTIONS

Kind = Literal["text", "password", "lines", "tick", "ticks", "choice", "file"]

# The name suffixes of the extra inputs that a field can have.
UPLOAD = "_upload"  # a file to use instead of the text
WAS = "_was"  # the value when the form was shown, so that saving does not undo someone else's change
REMOVE = "_remove"  # a checkbox that deletes a stored secret


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Kind
    hint: str
    example: str
    default: Any
    choices: dict[str, str]

    @property
    def is_hidden_once_saved(self) -> bool:
        """Whether the stored value is never shown. Leaving such a field empty keeps the stored value."""
        return self.name in CREDENTIALS or self.name == "ca_bundle"

    def text_of(self, value: Any) -> str:
        if isinstance(value, bool):
            return "on" if value else ""
        if isinstance(value, list | tuple):
            return "\n".join(value)
        if isinstance(value, float):
            return str(value).removesuffix(".0")
        return "" if value is None else str(value)


def _kind_of(option: Option) -> Kind:
    if isinstance(option.default, bool):
        return "tick"
    if option.choices:
        return "ticks" if option.default == () else "choice"
    if option.default == ():
        return "lines"
    return "file" if option.metavar == "FILE" else "password" if option.metavar == "USER:PASSWORD" else "text"


def _field(name: str, option: Option) -> Field:
    choices = ({"": "Never"} if option.choices and option.default is None else {}) | option.choices
    hint = option.help if option.hint is None else option.hint
    return Field(name, option.label, _kind_of(option), hint, option.example or "", option.default, choices)


FIELDS = {name: _field(name, option) for name, option in OPTIONS.items()}


def groups_of(names: Collection[str]) -> dict[str, list[Field]]:
    groups: dict[str, list[Field]] = {}
    for name in filter(names.__contains__, FIELDS):
        groups.setdefault(OPTIONS[name].group, []).append(FIELDS[name])
    return groups


def filled_in(options: dict[str, Any]) -> dict[str, str]:
    """Returns the text of each form field for these options, except for the fields that are hidden once saved.

    Each text is repeated under `name + WAS`, so that edits can be detected when the form is submitted.
    """
    texts = {name: field.text_of(options[name]) for name, field in FIELDS.items() if not field.is_hidden_once_saved}
    return texts | {name + WAS: text for name, text in texts.items()}
