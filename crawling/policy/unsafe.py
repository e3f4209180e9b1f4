"""Guesses from a URL or a link's markup whether requesting it would change something on the site."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, unquote

# fmt: off
_CHANGES = {
    "activate", "addtocart", "addtowishlist", "approve", "ban", "block", "cancel", "clear", "close", "deactivate",
    "del", "delete", "destroy", "disable", "disconnect", "dismiss", "drop", "duplicate", "empty", "enable", "erase",
    "flush", "follow", "impersonate", "leave", "like", "lock", "markread", "markallread", "markasread", "publish",
    "purge", "reject", "remove", "reopen", "reset", "restore", "revert", "revoke", "rollback", "spam", "subscribe",
    "suspend", "toggle", "trash", "truncate", "unapprove", "unban", "unblock", "unfollow", "uninstall", "unlike",
    "unlink", "unlock", "unpublish", "unspam", "unsubscribe", "untrash", "unwatch", "upvote", "downvote", "vote",
    "loeschen", "löschen", "entfernen", "supprimer", "eliminar", "borrar", "excluir", "verwijderen",
}
_LOGOUTS = {
    "logout", "logoff", "signout", "signoff", "endsession", "abmelden", "ausloggen", "deconnexion", "déconnexion",
    "cerrarsesion", "salir", "sair", "uitloggen", "afmelden", "wyloguj",
}
# Parameters whose value says what to do.
_COMMAND_PARAMETERS = {
    "a", "act", "action", "action2", "bulkaction", "cmd", "command", "controller", "do", "event", "func", "function",
    "handler", "method", "mode", "op", "operation", "r", "route", "sa", "subaction", "task",
}
# fmt: on
# These are also common nouns and topics, so in a path they count only beside an id: /users/7/block, not /wiki/Block.
_NEED_AN_ID = {"ban", "block", "clear", "close", "del", "drop", "duplicate", "empty", "like", "lock", "spam", "vote"}
_ROUTE_PARAMETERS = {"q", "title", "page", "path"}  # a value with / or : is a path: Drupal's q, MediaWiki's title
_FILLERS = {"do", "confirm", "confirmed", "all", "now", "me", "my", "bulk", "mass", "ajax"}
_LOGOUT_FILLERS = _FILLERS | {"user", "account", "customer", "member", "session", "auth", "sso", "saml", "special"}
_TOKEN_NAME = re.compile(
    r"csrf|xsrf|nonce|antiforgery|^(authenticity|atl|form|requestverification|security|xf)?token$"
    r"|^(formkey|formhash|sesskey|sectok|crumb|jenkinscrumb|logouthash|mypostkey|pauth)$"
)
_SCRIPT = re.compile(r"\.(php\d?|aspx?|ashx|jspa?|do|action|cgi|pl|cfm)$", re.I)
_EXTENSION = re.compile(r"\.(html?|json|xml)$", re.I)
_FILE = re.compile(r"\.(png|jpe?g|gif|svg|webp|avif|ico|css|m?js|woff2?|ttf|mp[34]|pdf)$", re.I)
_ID = re.compile(r"\d+|[0-9a-f-]{8,}", re.I)
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method", "data-ajax-method")
_ACTION_ATTRIBUTES = ("data-confirm", "data-turbo-confirm", "data-ajax-confirm", "hx-confirm", "hx-post", "hx-delete")
_TELLING_ATTRIBUTES = frozenset({*_METHOD_ATTRIBUTES, *_ACTION_ATTRIBUTES, "onclick"})


def is_action_link(attributes: Mapping[str, str | None]) -> bool:
    """Tell whether a link's markup gives it another method than GET, or asks the reader to confirm."""
    return not _TELLING_ATTRIBUTES.isdisjoint(attributes) and (
        any((attributes.get(name) or "get").lower() != "get" for name in _METHOD_ATTRIBUTES)
        or any(name in attributes for name in _ACTION_ATTRIBUTES)
        or "confirm" in (attributes.get("onclick") or "").lower()
    )


def unsafe_rule(url: str) -> str | None:
    """Say why a normalised URL looks like an action, or return None. It never quotes a token."""
    address, _, query = url.partition("?")
    path = unquote(address.split("/", 3)[-1])
    # Some forums part their parameters with semicolons.
    parameters = parse_qsl(query.replace(";", "&"), keep_blank_values=True)
    names_an_object = any(_ID.fullmatch(value) for _, value in parameters)
    return _path_rule(path, names_an_object) or next(
        filter(None, (_parameter_rule(*pair) for pair in parameters)), None
    )


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD_BREAK.split(text) if word]


def _runs(words: list[str], names: set[str]) -> list[tuple[str, list[str]]]:
    """Find the runs of words that spell one of the names, as `sign`, `out` do. Each comes with the other words."""
    spans = [(start, end) for start in range(len(words)) for end in range(start + 1, min(start + 3, len(words)) + 1)]
    runs = [("".join(words[start:end]), words[:start] + words[end:]) for start, end in spans]
    return [(name, others) for name, others in runs if name in names]


def _path_rule(path: str, names_an_object: bool) -> str | None:
    segments = [segment.partition(";")[0] for segment in path.split("/") if segment]
    if not segments or _FILE.search(segments[-1]):
        return None
    if "form_key" in segments:
        return "its path carries the anti-forgery token form_key"
    for index, segment in enumerate(segments):
        is_last = index == len(segments) - 1
        id_follows = names_an_object if is_last else bool(_ID.fullmatch(segments[index + 1]))
        id_precedes = index > 0 and bool(_ID.fullmatch(segments[index - 1]))
        is_script = bool(_SCRIPT.search(segment))
        words = _words(_EXTENSION.sub("", _SCRIPT.sub("", segment)))
        if len(words) > 4:  # the title of an article
            continue
        if any(_LOGOUT_FILLERS.issuperset(others) or is_script for _, others in _runs(words, _LOGOUTS)):
            return f"its path segment {segment[:50]!r} names a logout"
        for verb, others in _runs(words, _CHANGES):
            stands_alone = _FILLERS.issuperset(others) and (verb not in _NEED_AN_ID or id_follows or id_precedes)
            has_an_object = len(others) <= 1 and (id_follows or is_script)  # /deleteComment/5, /remove_user.php
            if stands_alone or has_an_object:
                return f"its path segment {segment[:50]!r} names a change"
    return None


def _parameter_rule(name: str, value: str) -> str | None:
    words = _words(name)
    plain = "".join(words)
    # Joomla's token is the name itself; XenForo's is a time and a hash; phpBB's is eight digits named `hash`.
    is_unnamed_token = re.fullmatch(r"[0-9a-f]{32}=1|t=\d{10},[0-9a-f]{32}|hash=[0-9a-f]{8}", f"{name}={value}")
    if is_unnamed_token or (value and _TOKEN_NAME.search(plain)):
        return "it carries an anti-forgery token" + ("" if is_unnamed_token else f" in {name[:50]!r}")
    for verb, others in _runs(words[:4], _CHANGES | _LOGOUTS):
        if not others or (len(others) == 1 and words[0] == verb and verb not in _NEED_AN_ID):  # remove_item=3
            return f"its parameter {name[:50]!r} names a change"
    is_command = plain in _COMMAND_PARAMETERS and _names_a_change(value)
    if is_command or (plain in _ROUTE_PARAMETERS and re.search(r"\w[/:]\w", value) and _path_rule(value, False)):
        return f"its parameter {name[:50]}={value[:50]!r} names a change"
    return None


def _names_a_change(command: str) -> bool:
    """Tell whether a command holds a verb of change, also run together with its object, as in `trashcomment`."""
    words = _words(command)[:8]
    long_verbs = tuple(verb for verb in _CHANGES | _LOGOUTS if len(verb) > 4)
    return bool(_runs(words, _CHANGES | _LOGOUTS)) or any(word.startswith(long_verbs) for word in words)
