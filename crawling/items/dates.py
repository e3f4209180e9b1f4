"""Reads a date from text. Its day, month and year must stand together, so that no other number is taken for one."""

import re
import unicodedata
from collections import defaultdict
from datetime import date, datetime
from functools import lru_cache

from babel import Locale

from .languages import locale_of, puts_day_first

_MAX_LENGTH = 1000  # how much of a text is searched
_YEARS = range(1600, 2200)  # The Islamic, Persian and Thai calendars are outside this range.
# A month's name is looked up in these languages if neither the page's language nor English has it.
_COMMON_LANGUAGES = (
    "ar", "bg", "ca", "cs", "da", "de", "de_AT", "el", "es", "et", "fi", "fr", "he", "hr", "hu", "id", "it", "lt", "lv",
    "nb", "nl", "pl", "pt", "ro", "ru", "sk", "sl", "sr", "sr_Latn", "sv", "tr", "uk",
)  # fmt: skip

_START = r"(?<!\d)(?<!\d[-–/.:])"  # not the rest of a number, of a time, or of a range of days
_DAY = r"(?P<day>\d\d?)(?: ?(?:st|nd|rd|th|er)\b|[o°])?"
_MONTH = r"(?<![^\W\d])(?P<name>[^\W\d]{3,15})"
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_GAP = r"[-./,]? ?(?:(?:of|del?) |d['’])?"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?<!\d){_YEAR} ?[-/.年년] ?(?P<month>\d\d?) ?[-/.月월] ?(?P<day>\d\d?)(?!\d)",
        r"^(?P<year>[12]\d{3})(?P<month>\d\d)(?P<day>\d\d)(?:t|$)",
        rf"{_START}(?P<day>\d\d?) ?thang (?P<month>\d\d?)(?:,| nam)? {_YEAR}",  # Vietnamese
        rf"{_START}(?P<first>\d\d?) ?(?P<mark>[-/.]) ?(?P<second>\d\d?) ?(?P=mark) ?{_YEAR}",
        rf"{_START}(?P<first>\d\d?)(?P<mark>[-/])(?P<second>\d\d?)(?P=mark)(?P<year>\d\d)(?![-/.]?\d)",
        rf"{_START}(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<year>\d\d)(?![-/.]?\d)",  # not a version, such as 3.13.11
        rf"{_START}(?<!\d [-–] ){_DAY}(?!,){_GAP}{_MONTH}\.?{_GAP}{_YEAR}",
        rf"{_START}(?P<day>\d\d?)-{_MONTH}-(?P<year>\d\d)(?!\d)",
        rf"{_MONTH}{_GAP}{_DAY}(?!\d) ?{_GAP}(?:\d\d:\d\d:\d\d (?:\S+ )?)?{_YEAR}",
        rf"(?<!\d){_YEAR}(?:\. | m\. |[-/]){_MONTH}\.?[-/ ](?P<day>\d\d?)(?![\d:])",
    )
]


def read_date(text: str, pattern: str | None = None, language: str | None = None) -> str | None:
    """Returns the first date in a text as YYYY-MM-DD, or None if it is incomplete, ambiguous or impossible."""
    try:
        found = datetime.strptime(text, pattern).date() if pattern else _first_date(text, language)
    except ValueError:
        return None
    return found.isoformat() if found and found.year in _YEARS else None


def has_date(text: str) -> bool:
    """Checks whether a text has a date in digits, which may be ambiguous."""
    return bool(re.search(r"\d([-/.])\d\d?\1\d\d", text[:_MAX_LENGTH]))


def _first_date(text: str, language: str | None) -> date | None:
    text = _folded(text[:_MAX_LENGTH])
    for found in sorted((each for form in _FORMS for each in form.finditer(text)), key=re.Match.start):
        parts = found.groupdict()
        if "first" in parts:
            readings = _days_and_months(parts, language)
        else:
            months = _months_named(parts["name"], language) if "name" in parts else {int(parts["month"])}
            if not months:  # The word is not a month.
                continue
            readings = {(int(parts["day"]), month) for month in months}
        if len(readings) != 1:
            return None
        (day, month), year = readings.pop(), parts["year"]
        return date(int(year) if len(year) == 4 else datetime.strptime(year, "%y").year, month, day)
    return None


def _days_and_months(parts: dict[str, str], language: str | None) -> set[tuple[int, int]]:
    """Returns the possible readings of a date such as 03/04/2026."""
    first, second = int(parts["first"]), int(parts["second"])
    if puts_day_first(language) and second <= 12:
        return {(first, second)}
    locale = locale_of(language)
    if len(parts["year"]) == 2 and locale and locale.date_formats["short"].pattern.startswith("y"):
        return set()  # The first number may be the year.
    return {(day, month) for day, month in ((first, second), (second, first)) if month <= 12}


def _months_named(name: str, language: str | None) -> set[int]:
    """Returns the months that a word can mean. "Listopad" is November in Czech, but October in Croatian."""
    own = (str(locale_of(language) or "en"), "en")
    for languages in (own, _COMMON_LANGUAGES):
        if months := _month_names(languages).get(name):
            return months
    return set()


@lru_cache(maxsize=50)
def _month_names(languages: tuple[str, ...]) -> dict[str, set[int]]:
    names = defaultdict(set, sept={9})
    for language in languages:
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for month, name in Locale.parse(language).months[context][width].items():
                    names[re.sub(r"^de |^d’|\.$", "", _folded(name))].add(month)
    return dict(names)


def _folded(text: str) -> str:
    """Returns the text in lowercase, without accents, which people often leave out, and without invisible marks."""
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    letters = (each for each in decomposed if unicodedata.category(each) not in ("Mn", "Cf"))
    return unicodedata.normalize("NFC", "".join(letters))
