"""Recognises the column headings that SEO tools, redirect plugins and people write."""

import re
import unicodedata
from collections.abc import Iterable
from enum import Enum, auto


class Role(Enum):
    """What a heading says about the URLs below it."""

    URL = auto()  # "Address" or "Current URL": the old or the new URL, depending on the other columns.
    OLD = auto()
    SOURCE = auto()  # Either the old URL of a redirect, or the page that a link is on.
    REFERRER = auto()
    EXPECTED = auto()
    NEW = auto()
    TARGET = auto()  # Either the new URL of a redirect, or the page that a link points to.
    REDIRECT = auto()
    RELATED = auto()  # A URL that describes the page, such as its canonical URL or its image.


# The words are in lower case and have no accents. They cover English, German, French, Spanish, Portuguese, Italian,
# Dutch, Polish, Swedish, Russian, Japanese and Chinese.
_NOUNS = (
    "url urls uri address addresses loc location link links page pages path seed seeds website site domain permalink "
    "slug adresse adressen seite seiten webseite pfad lien chemin direccion pagina paginas enlace ruta endereco "
    "indirizzo adres strona adress sida адрес ссылка страница アドレス ページ 网址 链接 地址"
)
_FILLERS = "the of on de du d la le da do di del der auf zu"
# If a heading has words of several roles, as "Redirect from" does, the first role in this table applies.
_QUALIFIERS = {
    Role.RELATED: "canonical encoded image thumbnail logo hreflang alternate amphtml rel element next prev sitemap",
    Role.REFERRER: "referring referrer referer ref linking backlink found verweisende verlinkende referente referencia",
    Role.EXPECTED: "expected erwartete erwartet attendue esperada",
    Role.OLD: (
        "old original legacy previous former before alt alte alter bisherige vorher ancien ancienne antigua antiguo "
        "anterior antiga antigo vecchio vecchia oud oude stary stara gammal старыи старая 旧"
    ),
    Role.SOURCE: "source from origin request quelle quell von origine origen origem bron van zrodło kalla источник",
    Role.NEW: "new after neu neue neuer nachher nouveau nouvel nouvelle nueva nuevo nova novo nuova nuovo nieuw nieuwe "
    "nowy nowa ny новыи новая 新",
    Role.TARGET: "target destination dest to ziel nach cible vers destino destinazione doel naar docelowy цель",
    Role.REDIRECT: (
        "redirect redirected redirection final weiterleitung weiterleitungs umleitung redireccion "
        "redirecionamento reindirizzamento przekierowanie редирект"
    ),
    Role.URL: "current existing live top landing full start web aktuelle haufigste die actuelle actual atual huidige",
}
_NOUN_WORDS = frozenset(_NOUNS.split())
_ROLES = {word: role for role, words in _QUALIFIERS.items() for word in words.split()}
_KNOWN_WORDS = _NOUN_WORDS | _ROLES.keys() | set(_FILLERS.split())
_COMPOUND = re.compile("({0})({0})({0})?".format("|".join(sorted(_NOUN_WORDS | _ROLES.keys()))))

_LINK_EXPORT = re.compile(
    r"anchor|anker|(?:no|do)follow|source(?:title|trustflow|citationflow)|spamscore|pageascore|linktype|linkposition"
)
_REDIRECT_EXPORT = re.compile(r"redirect|weiterleitung|regex|^(?:code|statuscode|matching|format)$")


def role_of(heading: str) -> Role | None:
    """Returns the role that a heading gives its column, or None if the heading is not recognised."""
    if len(heading) > 100:
        return None
    # Brackets usually hold a remark, as in "Old URL (live)", but in "URL (old)" they hold the role.
    role = _role_of_words(_words(re.sub(r"[(\[].*?[)\]]", " ", heading)))
    if role is Role.URL:
        return _role_of_words(_words(heading)) or role
    return role


def mentions_url(heading: str) -> bool:
    """Returns whether a heading has a word for a URL, as "Old page" does and "Old" does not."""
    return not _NOUN_WORDS.isdisjoint(_words(heading))


def simplified(heading: str) -> str:
    """Returns a form of a heading that ignores case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", heading.casefold())))


def suggest_links(headings: Iterable[str]) -> bool:
    """Returns whether any heading is typical of an export of links, such as "Anchor text"."""
    return any(_LINK_EXPORT.search(simplified(heading)) for heading in headings)


def suggest_redirects(headings: Iterable[str]) -> bool:
    """Returns whether any heading is typical of a redirect plugin's export, such as "Regex"."""
    return any(_REDIRECT_EXPORT.search(simplified(heading)) for heading in headings)


def _words(heading: str) -> list[str]:
    """Splits a heading into words, including compounds such as "TargetURL" and "Zielseite"."""
    plain = "".join(each for each in unicodedata.normalize("NFD", heading) if not "\u0300" <= each <= "\u036f")
    words = re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", plain).casefold())
    return [part for word in words for part in _parts(word)]


def _parts(word: str) -> tuple[str, ...]:
    compound = _COMPOUND.fullmatch(word)
    return tuple(filter(None, compound.groups())) if compound and word not in _KNOWN_WORDS else (word,)


def _role_of_words(words: list[str]) -> Role | None:
    if not _KNOWN_WORDS.issuperset(words):
        return None
    roles = {_ROLES[word] for word in words if word in _ROLES}
    if _NOUN_WORDS.intersection(words):
        roles.add(Role.URL)
    return next((role for role in _QUALIFIERS if role in roles), None)
