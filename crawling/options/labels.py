"""Rewords messages for people who do not use the command line."""

import re

from .fields import OPTIONS

# These say how to read a list of URLs. They are not options of the crawl.
LIST_LABELS = {"url_column": "URL column", "target_column": "Target column", "base_url": "Base URL"}
_OTHER_LABELS = {"name": "Name", "list": "List of URLs", "from_host": "Host in the file", "rank_by": "Rank findings by"}
_LABELS = {name: option.label for name, option in OPTIONS.items()} | LIST_LABELS | _OTHER_LABELS
_FLAG = re.compile(r"(?<![^\s(])--([a-z]+(?:-[a-z]+)*)(?: (\d+(?:\.\d+)?|auto|always)\b(?!\.\w)| FILE\b)?")


def without_flags(message: str) -> str:
    """Replaces each flag in a message with the label of its option."""
    return _FLAG.sub(_label, message)


def _label(flag: re.Match[str]) -> str:
    name, value = flag[1].replace("-", "_"), flag[2]
    if name not in _LABELS:
        return flag[0]
    value = OPTIONS[name].choices.get(value, value) if name in OPTIONS else value
    if value and name in OPTIONS and OPTIONS[name].metavar in ("SECONDS", "DURATION"):
        value += " s"
    return f"“{_LABELS[name]}” ({value})" if value else f"“{_LABELS[name]}”"
