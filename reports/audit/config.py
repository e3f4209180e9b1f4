"""Reads the TOML file that sets an audit's thresholds and severities, and accepts known findings."""

import hashlib
import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal

import msgspec

from crawlyard.runtime import toml_files
from crawlyard.runtime.errors import UsageError

from .check import SEVERITIES, Check, Severity, Thresholds
from .checks import CHECKS_BY_NAME


class Acceptance(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A rule that hides the known findings of one check, or of all with `*`, on the URLs that match a regex."""

    check: str
    url: str = ""
    reason: str = ""  # only documentation


class AuditConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    thresholds: Thresholds = Thresholds()
    severities: dict[str, Literal["error", "warning", "notice", "off"]] = {}
    accept: list[Acceptance] = []

    @property
    def profile(self) -> str:
        """The key under which this configuration's findings are stored. It is empty for the default."""
        return "" if self == DEFAULT else hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]

    def severity_of(self, check: Check) -> Severity | None:
        """Returns a check's severity, or None if it is turned off."""
        severity = self.severities.get(check.name, check.severity)
        return None if severity == "off" else severity


DEFAULT = AuditConfig()


def require_checks(names: Iterable[str]) -> None:
    for name in names:
        if name not in CHECKS_BY_NAME:
            guess = "".join(f"Did you mean {each}? " for each in get_close_matches(name[:50], CHECKS_BY_NAME, 1))
            raise UsageError(f"Unknown check {name[:50]!r}. {guess}Run `crawlyard audit --coverage` to list them all.")


def read_config(path: str | None) -> AuditConfig:
    """Reads and validates a configuration file, or returns the default if `path` is None."""
    if path is None:
        return DEFAULT
    try:
        content = toml_files.parse(toml_files.read_text(path), path)
        _check_severities(path, content.get("severities"))
        config = msgspec.convert(content, AuditConfig)
    except msgspec.ValidationError as error:
        known = f"[thresholds] ({', '.join(Thresholds.__struct_fields__)}), [severities] and [[accept]] (check, url, reason)"
        raise UsageError(f"{path} is not valid ({str(error)[:200]}). It can contain {known}.") from None
    require_checks([*config.severities, *(each.check for each in config.accept if each.check != "*")])
    for field in ("title", "description"):
        least, most = (getattr(config.thresholds, f"{field}_{end}_characters") for end in ("min", "max"))
        if least > most:
            raise UsageError(f"In {path}, {field}_min_characters ({least}) must not exceed the maximum ({most}).")
    for each in config.accept:
        try:
            re.compile(each.url)
        except (re.error, RecursionError, OverflowError) as error:
            raise UsageError(f"In {path}, {each.url[:100]!r} is not a valid regular expression ({error}).") from None
    return config


def _check_severities(path: str, given: object) -> None:
    for name, severity in given.items() if isinstance(given, dict) else ():
        if severity not in (*SEVERITIES, "off"):
            raise UsageError(
                f"In {path}, {name[:50]} has severity {severity!r:.50}. Use error, warning, notice or off."
            )
