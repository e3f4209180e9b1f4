"""Reads true or false from a word, from a product's availability, or from an HTML boolean attribute."""

import re

# In HTML, these are true if they are present, whatever their value.
BOOLEAN_ATTRIBUTES = frozenset({
    "allowfullscreen", "async", "autofocus", "autoplay", "checked", "controls", "default", "defer", "disabled",
    "formnovalidate", "hidden", "inert", "ismap", "itemscope", "loop", "multiple", "muted", "nomodule", "novalidate",
    "open", "playsinline", "readonly", "required", "reversed", "selected",
})  # fmt: skip

# PreOrder, BackOrder and the like are in neither set, because such a product can be ordered but is not in stock.
_TRUE = {
    "true", "yes", "y", "on", "1", "✓", "✔", "✅", "ja", "oui", "sí", "sì", "si", "sim", "да",
    "instock", "available", "limitedavailability", "onlineonly", "instoreonly",
}  # fmt: skip
_FALSE = {
    "false", "no", "n", "off", "0", "✗", "✘", "❌", "nein", "nee", "nej", "nei", "non", "não", "нет",
    "outofstock", "unavailable", "notavailable", "notinstock", "soldout", "discontinued",
}  # fmt: skip
# The address of schema.org, the marks between words, final punctuation, and the mark that makes a sign an emoji.
_IGNORED = re.compile(r"^(?:https?://(?:www\.)?schema\.org/|schema:)|(?<=[a-z])[ _-](?=[a-z])|[.!]+$|\ufe0f")


def read_boolean(text: str) -> bool | None:
    """Reads a text that says only yes or no. Any further word could reverse the meaning, as in "available soon"."""
    word = _IGNORED.sub("", text.lower())
    return True if word in _TRUE else False if word in _FALSE else None
