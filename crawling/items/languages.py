"""How a page's language writes numbers and dates, according to the Unicode CLDR data in Babel."""

from functools import lru_cache

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol


@lru_cache(maxsize=200)
def locale_of(language: str | None) -> Locale | None:
    """Returns the locale for a language tag such as `de-CH`, or None if the tag names no known language."""
    tag = (language or "")[:20].replace("-", "_")
    for name in (tag, tag.partition("_")[0]):
        try:
            return Locale.parse(name)
        except (ValueError, UnknownLocaleError):
            continue
    return None


def decimal_marks(language: str | None) -> str:
    """Returns the language's decimal mark, both marks if that depends on the country, or "" if it is unknown."""
    if not (locale := locale_of(language)):
        return ""
    # Spain writes 1,5 and Mexico writes 1.5, and pages from both often say only `es`.
    return ".," if locale.language == "es" and not locale.territory else get_decimal_symbol(locale)


def puts_day_first(language: str | None) -> bool:
    """Checks whether 03/04/2026 is certainly in April. English alone proves nothing, since templates default to it."""
    if not (locale := locale_of(language)):
        return False
    return str(locale.date_formats["short"].pattern).startswith("d")
