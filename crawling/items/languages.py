"""How a page's language writes numbers and dates, and which currency it implies, according to the Unicode CLDR data in Babel."""

from collections.abc import Set
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from babel.core import get_global, parse_locale
from babel.languages import get_official_languages
from babel.numbers import get_decimal_symbol, get_territory_currencies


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


def local_currency(language: str | None, choices: Set[str]) -> str | None:
    """Returns the one of these currencies that a page in this language must mean, if there is one.

    The Swedish `kr` is SEK. But `$` needs a country, as in `en-CA`, since English is spoken in many that use it.
    """
    at_home, anywhere = _currencies_of(language)
    found = anywhere & choices
    return next(iter(found)) if len(found) == 1 and found <= at_home else None


@lru_cache(maxsize=200)
def _currencies_of(language: str | None) -> tuple[set[str], set[str]]:
    """Returns the currencies of a language tag's main country, and those of every country that the tag may refer to."""
    try:
        code, country, *_ = parse_locale((language or "")[:20].replace("-", "_"))
    except ValueError:
        return set(), set()
    if country:
        return set(get_territory_currencies(country)), set(get_territory_currencies(country))
    main = parse_locale(get_global("likely_subtags").get(code, code))[1] or ""
    others = [each for each in get_global("territory_languages") if code in _official_languages(each)]
    anywhere = {currency for each in (main, *others) for currency in get_territory_currencies(each)}
    return set(get_territory_currencies(main)), anywhere


def _official_languages(country: str) -> set[str]:
    return {name.partition("_")[0] for name in get_official_languages(country, de_facto=True)}


def puts_day_first(language: str | None) -> bool:
    """Checks whether 03/04/2026 is certainly in April. English alone proves nothing, since templates default to it."""
    if not (locale := locale_of(language)):
        return False
    return str(locale.date_formats["short"].pattern).startswith("d")
