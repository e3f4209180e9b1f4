"""Reads the TOML file that sets an audit's thresholds and severities, and accepts known findings."""

import hashlib
import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal

import msgspec

from crawlyard.runtime import toml_files
from crawlyard.runtime.errors import UsageError

from .check import SEVERITIES, Check, Severity
from .checks import CHECKS_BY_NAME
from .thresholds import Thresholds


class Acceptance(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Accepts the findings of a check, or of all with `*`, on the URLs in which a regular expression is found."""

    check: str
    url: str = ""
    reason: str = ""  # for the file's readers


class AuditConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How to audit."""

    thresholds: Thresholds = Thresholds()
    severities: dict[str, Literal["error", "warning", "notice", "off"]] = {}
    accept: list[Acceptance] = []

    @property
    def profile(self) -> str:
        """The name under which this configuration's findings are stored. The default's is empty."""
        return "" if self == DEFAULT else hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]

    def severity_of(self, check: Check) -> Severity | None:
        """Returns a check's severity, or None if it is turned off."""
        severity = self.severities.get(check.name, check.severity)
        return None if severity == "off" else severity


DEFAULT = AuditConfig()


def require_checks(names: Iterable[str]) -> None:
    """Raises UsageError for a name that no check has."""
    for name in names:
        if name not in CHECKS_BY_NAME:
            guess = "".join(f"did you mean {each}? " for each in get_close_matches(name[:50], CHECKS_BY_NAME, 1))
            raise UsageError(f"There is no check {name[:50]!r}: {guess}`crawlyard audit --coverage` lists them all.")


def read_config(path: str | None) -> AuditConfig:
    """Reads and validates a configuration file. With none, it returns the default."""
    if path is None:
        return DEFAULT
    try:
        content = toml_files.parse(toml_files.read_text(path), path)
        _check_severities(path, content.get("severities"))
        config = msgspec.convert(content, AuditConfig)
    except msgspec.ValidationError as error:
        known = f"[thresholds] ({', '.join(Thresholds.__struct_fields__)}), [severities] and [[accept]] (check, url, reason)"
        raise UsageError(f"{path} is not valid ({str(error)[:200]}): it may hold {known}.") from None
    require_checks([*config.severities, *(each.check for each in config.accept if each.check != "*")])
    for field in ("title", "description"):
        least, most = (getattr(config.thresholds, f"{field}_{end}_characters") for end in ("min", "max"))
        if least > most:
            raise UsageError(f"In {path}, {field}_min_characters ({least}) is above the maximum ({most}): lower it.")
    for each in config.accept:
        try:
            re.compile(each.url)
        except (re.error, RecursionError, OverflowError) as error:
            raise UsageError(f"In {path}, {each.url[:100]!r} is no regular expression ({error}): correct it.") from None
    return config


def _check_severities(path: str, given: object) -> None:
    for name, severity in given.items() if isinstance(given, dict) else ():
        if severity not in (*SEVERITIES, "off"):
            raise UsageError(f"In {path}, {name[:50]} is {severity!r:.50}: write error, warning, notice or off.")
