"""Reads a submitted form, and collects all its errors so that they can be shown together."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, Request

from crawlyard.crawling.login.cookie_file import cookie_lines
from crawlyard.crawling.options.labels import LIST_LABELS
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.crawling.options.types import certificates_in
from crawlyard.dashboard.advice import error_on_screen
from crawlyard.dashboard.middleware import MAX_UPLOAD_BYTES
from crawlyard.runtime.errors import UsageError
from crawlyard.services.crawl_requests.config import Config, read_uploaded_config
from crawlyard.services.crawl_requests.trust import Trust
from crawlyard.services.lists.options import ListOptions
from crawlyard.services.lists.reader import read_seed_list
from crawlyard.services.lists.seed_list import SeedList

from .fields import FIELDS, REMOVE, UPLOAD, WAS, Field
from .saved_secrets import with_saved_parts

_FLAG_IS_NOT_VALID = re.compile(r"^--[a-z-]+ (?:\S+ )?is not valid: ")


@dataclass
class Form:
    """A form's values and errors, by field name. An error in the form as a whole has the key ""."""

    texts: dict[str, str] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)

    def text(self, name: str) -> str:
        return self.texts.get(name, "").strip()

    def should_expand(self, fields: list[Field], is_saved: bool) -> bool:
        """Checks whether to show a section expanded: one of its fields has an error or, for a new crawl, a value."""
        return any(
            each.name in self.problems or (not is_saved and self.text(each.name) not in ("", each.default))
            for each in fields
        )

    @contextmanager
    def catching_errors(self, name: str = "") -> Iterator[None]:
        """Records a UsageError from the block under the field that the error names, or else under `name`.

        An error in a config always goes under that field, because the one that it names may not be on the form.
        """
        try:
            yield
        except UsageError as error:
            self._record(name if name == "config" else error.field or name, error)

    def _record(self, name: str, error: UsageError) -> None:
        self.problems.setdefault(name, _FLAG_IS_NOT_VALID.sub("", error_on_screen(error)))

    def changes(self, names: Collection[str], saved: CrawlOptions | None) -> dict[str, Any]:
        """Returns the valid changes to the saved options. Pass None if a config file replaces those."""
        changes = self.options(names)
        if saved is None:
            return changes
        # The saved password must never be sent to another login page.
        is_new_login = "login" in changes
        for name in changes.keys() - ({"login_field"} if is_new_login else set()):
            if changes[name] and not self.text(name + REMOVE):
                changes[name] = with_saved_parts(name, changes[name], saved)
        entered = CrawlOptions.from_stored({"login_field": changes.get("login_field", ())}).login_fields
        if entered and self.text("login_field" + REMOVE):
            changes.setdefault("login", saved.login)  # With the login page, the fields replace all the saved ones.
        elif entered and is_new_login and entered.keys() < saved.login_fields.keys():
            self.problems["login_field"] = (
                f"With a new login page, enter all the fields again: {', '.join(saved.login_fields)}."
            )
        self.check_together(changes, saved)
        return changes

    def check_together(self, changes: dict[str, Any], base: CrawlOptions) -> None:
        """Records an error for each option that another one needs, or clashes with."""
        for error in base.conflicts_after(changes):
            self._record(error.field or "", error)

    def config(self, trust: Trust, *, is_required: bool = False) -> Config | None:
        """Returns the config that was pasted or uploaded, if there is a valid one."""
        with self.catching_errors("config"):
            if not (text := self._file_text("config")) and is_required:
                raise UsageError("Paste a config, or choose a file.")
            return read_uploaded_config(text or None, trust)
        return None

    def options(self, names: Collection[str]) -> dict[str, Any]:
        """Returns the valid options that were filled in or changed."""
        given = {}
        for each in map(FIELDS.__getitem__, names):
            with self.catching_errors(each.name):
                text = self._file_text(each.name) if each.kind == "file" else self.texts.get(each.name, "")
                if text.strip() != self.text(each.name + WAS) or self.text(each.name + REMOVE):
                    given[each.name] = _value_of(each, text) if text.strip() else each.default
        self.problems |= CrawlOptions.problems(given)
        return {name: value for name, value in given.items() if name not in self.problems}

    def seed_list(self, name: str, *, with_columns: bool = False) -> SeedList:
        if not (content := self._file(name)):
            return SeedList()
        shown = LIST_LABELS.keys() - (set() if with_columns else {"target_column"})
        options = ListOptions(**{each: self.text(each) or None for each in shown})
        found = read_seed_list(content, "the list", options, with_columns=with_columns)
        if not found.urls:
            raise UsageError("The list has no URLs. Put one on each line, or in a column headed URL.")
        return found

    def _file(self, name: str) -> bytes:
        upload = self.files.get(name + UPLOAD)
        if upload == b"":
            raise UsageError("The file is empty. Choose another file.")
        if upload and self.text(name) not in ("", self.text(name + WAS)):
            raise UsageError("Enter text or choose a file, but not both.")
        return upload or (self.texts[name].encode() if self.text(name) else b"")

    def _file_text(self, name: str) -> str:
        try:
            return self._file(name).decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeError:
            raise UsageError("The file is not UTF-8 text. Save it as UTF-8, and try again.") from None


def _value_of(field: Field, text: str) -> Any:
    """Converts a field's text to its option's value. A file field's text is read as content, never as a server path."""
    try:
        if field.name == "cookie_file":
            return cookie_lines(text)
        if field.name == "ca_bundle":
            return certificates_in(text, "it")
    except ValueError as error:
        raise UsageError(f"{error}.") from None
    if field.kind == "tick":
        return text.strip().lower() not in ("0", "false", "no", "off")
    if field.name == "rules":
        return text + "\n"
    if field.kind in ("lines", "ticks"):
        # A password may start or end with a space.
        return [line if field.name == "login_field" else line.strip() for line in text.split("\n") if line.strip()]
    return text.strip()


async def _posted(request: Request) -> Form:
    form = Form()
    async with request.form(max_part_size=MAX_UPLOAD_BYTES) as sent:
        for control, value in sent.multi_items():
            name = control.removesuffix("_")  # See the macro `lines`.
            if isinstance(value, str):  # Checkboxes that share a name become lines.
                form.texts[name] = "\n".join([*form.texts.get(name, "").splitlines(), value.replace("\r\n", "\n")])
            elif value.filename:
                form.files[name] = await value.read()
    return form


Posted = Annotated[Form, Depends(_posted)]
