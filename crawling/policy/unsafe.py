"""Guesses from a URL or a link's markup whether requesting it would change something on the site."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, unquote

# fmt: off
# Verbs that are seldom anything else. They count with any object: /delete-post, ?deleteid=3.
_CHANGES = {
    "addtocart", "addtowishlist", "deactivate", "delete", "destroy", "erase", "impersonate", "markallasread",
    "markallread", "markasread", "markread", "purge", "remove", "revoke", "unapprove", "unban", "unblock", "unfollow",
    "unlike", "unpublish", "unspam", "unsubscribe", "untrash", "unwatch", "upvote", "downvote",
    "loeschen", "löschen", "entfernen", "supprimer", "eliminar", "borrar", "excluir", "verwijderen",
}
# Verbs that are also nouns and topics. They count only alone or beside an id: /cart/empty, not /drop-shipping.
_AMBIGUOUS = {
    "activate", "approve", "ban", "block", "cancel", "clear", "close", "del", "disable", "disconnect", "dismiss",
    "drop", "duplicate", "empty", "enable", "flush", "follow", "leave", "like", "lock", "publish", "reject", "reopen",
    "reset", "restore", "revert", "rollback", "spam", "subscribe", "suspend", "toggle", "trash", "truncate",
    "uninstall", "unlink", "unlock", "vote",
}
_LOGOUTS = {
    "logout", "logoff", "signout", "signoff", "endsession", "abmelden", "ausloggen", "deconnexion", "déconnexion",
    "cerrarsesion", "salir", "sair", "uitloggen", "afmelden", "wyloguj",
}
# Parameters whose value says what to do. So do those whose name ends in `action`.
_COMMAND_PARAMETERS = {
    "a", "act", "action2", "cmd", "command", "controller", "do", "event", "func", "function", "handler", "method",
    "mode", "op", "operation", "r", "route", "sa", "task",
}
# Below these folders, a segment is the title of a page.
_READING_FOLDERS = {
    "blog", "category", "doc", "docs", "documentation", "faq", "guide", "guides", "help", "kb", "manual", "reference",
    "tag", "wiki",
}
# fmt: on
_VERBS = _CHANGES | _AMBIGUOUS | _LOGOUTS
_ROUTE_PARAMETERS = {"q", "title", "path"}  # a value with / or : is a path: Drupal's q, MediaWiki's title
_SCREEN_PARAMETERS = {"page", "p", "view", "screen", "module"}
_FILLERS = {"do", "confirm", "confirmed", "all", "now", "me", "my", "bulk", "mass", "ajax"}
_LOGOUT_FILLERS = _FILLERS | {"user", "account", "customer", "member", "session", "auth", "sso", "saml", "special"}
_RUN_TOGETHER = re.compile(  # deleteuser, trashcomment and userlogout, but not deleted or published
    f"({'|'.join(_CHANGES)})(?!(?:d|s|r|rs|ed|ing|l|ls)$)(.+)|({'|'.join(_AMBIGUOUS)})(comment|post|user|item|cart|cache|all)s?"
    f"|({'|'.join(_LOGOUT_FILLERS)})({'|'.join(_LOGOUTS)})"
)
_TOKEN_NAME = re.compile(
    r"csrf|xsrf|antiforgery|(?<!an)nonce$|^(authenticity|atl|form|requestverification|security|xf)?token$"
    r"|^(formkey|formhash|sesskey|sectok|crumb|jenkinscrumb|logouthash|mypostkey|pauth)$"
)
# Joomla's token is the name itself; XenForo's is a time and a hash; phpBB's is eight digits named `hash`.
_UNNAMED_TOKEN = re.compile(r"[0-9a-f]{32}=1|t=\d{10},[0-9a-f]{32}|hash=[0-9a-f]{8}")
_SCRIPT = re.compile(r"\.(php\d?|aspx?|ashx|jspa?|do|action|cgi|pl|cfm)$", re.I)
_EXTENSION = re.compile(r"\.(html?|json|xml)$", re.I)
_FILE = re.compile(r"\.(png|jpe?g|gif|svg|webp|avif|ico|css|m?js|woff2?|ttf|mp[34])$", re.I)
_ID = re.compile(r"\d+|[0-9a-f-]{8,}", re.I)
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method", "data-ajax-method")
_ACTION_ATTRIBUTES = (
    "data-confirm",
    "data-turbo-confirm",
    "data-ajax-confirm",
    *(f"{prefix}hx-{name}" for prefix in ("", "data-") for name in ("confirm", "post", "put", "patch", "delete")),
)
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
    return change_named_by(url) or _token_in(url)


def change_named_by(url: str) -> str | None:
    """Say which part of a URL names a change or a logout, or return None."""
    parameters = _parameters(url)
    has_an_id = any(_ID.fullmatch(value) and name.lower() not in _SCREEN_PARAMETERS for name, value in parameters)
    path = unquote(url.partition("?")[0].split("/", 3)[-1])
    return _path_rule(path, has_an_id) or next(filter(None, (_parameter_rule(*pair) for pair in parameters)), None)


def _token_in(url: str) -> str | None:
    for name, value in _parameters(url):
        if value and _TOKEN_NAME.search("".join(_WORD_BREAK.split(name)).lower()):
            return f"it carries an anti-forgery token in {name[:50]!r}"
        if _UNNAMED_TOKEN.fullmatch(f"{name}={value}"):
            return "it carries an anti-forgery token"
    return "its path carries the anti-forgery token form_key" if "/form_key/" in url else None


def _parameters(url: str) -> list[tuple[str, str]]:
    return parse_qsl(url.partition("?")[2].replace(";", "&"), keep_blank_values=True)  # some forums write semicolons


def _verbs_in(text: str) -> list[tuple[str, list[str]]]:
    """Find the verbs in a name, however it is spelt: `sign_out`, `SignOut`. Each comes with the name's other words."""
    words: list[str] = []
    for word in filter(None, map(str.lower, _WORD_BREAK.split(text[:100]))):
        parts = word not in _VERBS and _RUN_TOGETHER.fullmatch(word)
        words += filter(None, parts.groups()) if parts else [word]
    spans = [(start, end) for start in range(len(words)) for end in range(start + 1, min(start + 4, len(words)) + 1)]
    runs = [("".join(words[start:end]), words[:start] + words[end:]) for start, end in spans]
    return [(verb, others) for verb, others in runs if verb in _VERBS]


def _path_rule(path: str, query_has_an_id: bool) -> str | None:
    segments = [segment.partition(";")[0] for segment in path.split("/") if segment]
    is_id = [bool(_ID.fullmatch(segment)) for segment in segments] + [query_has_an_id]
    for index, segment in enumerate(segments):
        if _FILE.search(segment):  # /icons/delete.png
            continue
        is_script = bool(_SCRIPT.search(segment))
        is_title = not (is_script or _READING_FOLDERS.isdisjoint(segments[:index]) or any(is_id[index - 1 : index + 2]))
        for verb, others in _verbs_in(_EXTENSION.sub("", _SCRIPT.sub("", segment))):
            stands_alone = _FILLERS.issuperset(others)
            if verb in _LOGOUTS:
                if _LOGOUT_FILLERS.issuperset(others) or is_script:
                    return f"its path segment {segment[:50]!r} names a logout"
                continue
            if verb in _CHANGES:
                is_change = stands_alone or len(others) == 1
            else:
                is_last = index == len(segments) - 1
                is_change = len(others) <= 1 if is_id[index + 1] else stands_alone and is_last
            if is_change and not is_title:
                return f"its path segment {segment[:50]!r} names a change"
    return None


def _parameter_rule(name: str, value: str) -> str | None:
    plain = name.lower()
    for verb, others in _verbs_in(name):
        if not others or (len(others) == 1 and (verb not in _AMBIGUOUS or others == ["id"])):
            return f"its parameter {name[:50]!r} names a change"
    if plain in _COMMAND_PARAMETERS or plain.endswith("action"):
        is_change = bool(_verbs_in(value))
    elif plain in _SCREEN_PARAMETERS:
        is_change = any(verb not in _AMBIGUOUS and len(others) <= 1 for verb, others in _verbs_in(value))
    else:
        route = value if plain in _ROUTE_PARAMETERS else "" if value else name  # CodeIgniter writes ?/user/logout
        is_change = bool(re.search(r"\w[/:]\w", route) and _path_rule(route, False))
    return f"its parameter {f'{name}={value}'[:100]!r} names a change" if is_change else None
