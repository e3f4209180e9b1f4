"""Detects actions: URLs and links that would change something on the site if they were requested.

Every crawl skips the URLs that are certain to be actions. A crawl with credentials can do more harm, so it also skips
those that might be.
"""

import re
from collections.abc import Mapping
from enum import Enum, auto
from urllib.parse import parse_qsl, unquote

# fmt: off
# Verbs that almost always mean an action. They match with any object: /delete-post, ?deleteid=3.
_CHANGES = {
    "addtocart", "addtowishlist", "deactivate", "delete", "destroy", "erase", "impersonate", "markallasread",
    "markallread", "markasread", "markread", "purge", "remove", "revoke", "unapprove", "unban", "unblock", "unfollow",
    "unlike", "unpublish", "unspam", "unsubscribe", "untrash", "unwatch", "upvote", "downvote",
    "loeschen", "löschen", "entfernen", "supprimer", "eliminar", "borrar", "excluir", "verwijderen",
}
# Verbs that are also nouns and topics. They match only alone or next to an id: /cart/empty, but not /drop-shipping.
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
# Below these folders, a segment is the title of a page. In a manual, a number before it is a version.
_MANUAL_FOLDERS = {"doc", "docs", "documentation", "guide", "guides", "manual", "reference"}
_READING_FOLDERS = _MANUAL_FOLDERS | {"blog", "category", "faq", "help", "kb", "tag", "wiki"}
# fmt: on
_VERBS = _CHANGES | _AMBIGUOUS | _LOGOUTS
_ROUTE_PARAMETERS = {"q", "title", "path"}  # a value with / or : is a path: Drupal's q, MediaWiki's title
_SCREEN_PARAMETERS = {"page", "p", "view", "screen", "module"}
_FILLERS = {"do", "confirm", "confirmed", "all", "now", "me", "my", "bulk", "mass", "ajax"}
_LOGOUT_FILLERS = _FILLERS | {"user", "account", "customer", "member", "session", "auth", "sso", "saml", "special"}
_JOINED_WORDS = re.compile(  # deleteuser, trashcomment and userlogout, but not deleted or published
    f"({'|'.join(_CHANGES)})(?!(?:d|s|r|rs|ed|ing|l|ls)$)(.+)|({'|'.join(_AMBIGUOUS)})(comment|post|user|item|cart|cache|all)s?"
    f"|({'|'.join(_LOGOUT_FILLERS)})({'|'.join(_LOGOUTS)})"
)
_ANTI_FORGERY_NAME = re.compile(
    r"csrf|xsrf|antiforgery|wpnonce$|^(authenticity|atl|form|requestverification|xf)token$"
    r"|^(formkey|formhash|sesskey|sectok|jenkinscrumb|logouthash|mypostkey|pauth)$"
)
_VAGUE_TOKEN_NAME = re.compile(r"(?<!an)nonce$|^(security)?token$|^crumb$")  # downloads and shared pages have these too
# Joomla's token is the name itself; XenForo's is a time and a hash; phpBB's is eight digits named `hash`.
_UNNAMED_TOKEN = re.compile(r"[0-9a-f]{32}=1|t=\d{10},[0-9a-f]{32}|hash=[0-9a-f]{8}")
# Changes to a shopping cart or list: ?add-to-cart=7, ?action=add_to_wishlist, /cart/add/7.
_LIST = "(?:cart|basket|wishlist|compare)"
_SHOPPING = re.compile(f"(?:addto|removefrom){_LIST}|{_LIST}(?:add|remove|delete|clear|empty|change)|buynow")
_ACTION_PARAMETERS = {"action", "act", "cmd", "do", "op", "task"}
_ITEM_PARAMETER = re.compile(r"id|.*_id|item|key|token|email", re.I)
# A cheap prefilter that matches nearly every certain action, so most URLs in an anonymous crawl need no other test.
_ACTION_HINT = re.compile("|".join([*_CHANGES, "cart", "basket", "wishlist", "compare", "formkey", "[?%]"]))
_DATED_PATH = re.compile(r"(?:^|/)(?:19|20)\d\d/\d\d?/")
_SCRIPT = re.compile(r"\.(php\d?|aspx?|ashx|jspa?|do|action|cgi|pl|cfm)$", re.I)
_EXTENSION = re.compile(r"\.(html?|json|xml)$", re.I)
_FILE = re.compile(r"\.(png|jpe?g|gif|svg|webp|avif|ico|css|m?js|woff2?|ttf|mp[34])$", re.I)
_ID = re.compile(r"\d+|[0-9a-f-]{8,}", re.I)
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method", "data-ajax-method")
_WRITING_METHODS = ("post", "put", "patch", "delete")
_HTMX_REQUESTS = [f"{prefix}hx-{method}" for prefix in ("", "data-") for method in _WRITING_METHODS]
_CONFIRM_ATTRIBUTES = ("data-confirm", "data-turbo-confirm", "data-ajax-confirm", "hx-confirm", "data-hx-confirm")
_ACTION_ATTRIBUTES = (*_CONFIRM_ATTRIBUTES, *_HTMX_REQUESTS)
_RELEVANT_ATTRIBUTES = frozenset({*_METHOD_ATTRIBUTES, *_ACTION_ATTRIBUTES, "onclick"})


def is_action_link(attributes: Mapping[str, str | None]) -> bool:
    """Checks whether a link's markup uses a method other than GET, or asks for confirmation."""
    return not _RELEVANT_ATTRIBUTES.isdisjoint(attributes) and (
        any((attributes.get(name) or "get").lower() != "get" for name in _METHOD_ATTRIBUTES)
        or any(name in attributes for name in _ACTION_ATTRIBUTES)
        or "confirm" in (attributes.get("onclick") or "").lower()
    )


def is_certain_action_link(attributes: Mapping[str, str | None]) -> bool:
    """Checks whether a link's markup sends a POST, PUT, PATCH or DELETE to the link's own URL."""
    return any((attributes.get(name) or "").lower() in _WRITING_METHODS for name in _METHOD_ATTRIBUTES) or any(
        name in attributes and attributes[name] in (None, "", attributes.get("href")) for name in _HTMX_REQUESTS
    )


class ActionRules(Enum):
    """Decides which normalized URLs to skip as actions, such as delete links. Its messages never quote a CSRF token."""

    NONE = auto()
    CERTAIN = auto()
    ALL = auto()

    def reason_to_skip(self, url: str) -> str | None:
        """Returns the reason to skip a URL that may change the site or has an anti-forgery token, or else None."""
        if self is ActionRules.NONE:
            return None
        if self is ActionRules.CERTAIN and not _ACTION_HINT.search(url.lower().replace("-", "").replace("_", "")):
            return None
        return self.change_named_by(url) or _token_in(url, counts_vague_names=self is ActionRules.ALL)

    def change_named_by(self, url: str) -> str | None:
        """Returns why a URL's path or parameters suggest an action, or None. Anti-forgery tokens are not considered."""
        if self is ActionRules.NONE:
            return None
        path, parameters = unquote(url.partition("?")[0].split("/", 3)[-1]), _parameters(url)
        possible = _possible_change(path, parameters) if self is ActionRules.ALL else None
        return possible or _certain_change(path, parameters)


def has_anti_forgery_token(url: str) -> bool:
    return _token_in(url, counts_vague_names=False) is not None


def _possible_change(path: str, parameters: list[tuple[str, str]]) -> str | None:
    has_an_id = any(_ID.fullmatch(value) and name.lower() not in _SCREEN_PARAMETERS for name, value in parameters)
    return _path_rule(path, has_an_id) or next(filter(None, (_parameter_rule(*pair) for pair in parameters)), None)


def _certain_change(path: str, parameters: list[tuple[str, str]]) -> str | None:
    """Returns why a URL is certainly an action, or None. It must name an item, as a verb alone may be a page title."""
    plain_path = _without_separators(path)
    for name, value in parameters:
        is_shopping = value and _SHOPPING.fullmatch(plain_path + _without_separators(name))  # /cart?add=1
        if is_shopping or _is_certain_parameter(name, value):
            return f"the parameter {name[:50]!r} suggests a change to the site"
    names_an_item = any(value and _ITEM_PARAMETER.fullmatch(name) for name, value in parameters)
    segment = _certain_segment(path, names_an_item)
    return f"the path segment {segment[:50]!r} suggests a change to the site" if segment else None


def _certain_segment(path: str, query_names_an_item: bool) -> str | None:
    """Returns the path segment that names an action on a specific item, such as `delete` in /posts/17/delete."""
    segments = [_SCRIPT.sub("", segment) for segment in path.lower().split("/") if segment]
    if not _MANUAL_FOLDERS.isdisjoint(segments) or _DATED_PATH.search(path):
        return None
    may_be_a_title = not _READING_FOLDERS.isdisjoint(segments)
    for index, segment in enumerate(segments):
        before, word, after = segments[index - 1 : index], _without_separators(segment), segments[index + 1 :]
        # /questions/17/delete may be a question called "Delete", but such pages are far rarer than the action.
        has_an_item = any(map(_ID.fullmatch, before))
        if not may_be_a_title:  # /tag/delete/2 is the second page of a list
            has_an_item = has_an_item or query_names_an_item or any(map(_ID.fullmatch, after[:1]))
        if before and _SHOPPING.fullmatch(before[0] + word):
            # /api/cart/add may be documentation, but /cart/clear and /checkout/cart/add/product/7 are not.
            is_action = has_an_item or len(segments) == 2 or any(map(_ID.fullmatch, after))
        elif word in _CHANGES:
            is_action = has_an_item and len(after) <= 1
        elif _SHOPPING.fullmatch(word):
            is_action = has_an_item
        else:  # /deleteItem?id=3
            is_action = has_an_item and query_names_an_item and not after and _is_change_to_one_thing(segment)
        if is_action:
            return segment
    return None


def _is_certain_parameter(name: str, value: str) -> bool:
    if name == "route":  # OpenCart's ?route=checkout/cart/add
        return bool(_SHOPPING.fullmatch(_without_separators(value.removeprefix("checkout/"))))
    if name.lower() in _ACTION_PARAMETERS or name.lower().endswith("_action"):
        return bool(_SHOPPING.fullmatch(_without_separators(value))) or _is_change_to_one_thing(value)
    return bool(
        _SHOPPING.fullmatch(_without_separators(name)) or (_ID.fullmatch(value) and _is_change_to_one_thing(name))
    )


def _is_change_to_one_thing(text: str) -> bool:
    """Checks whether a name is a verb from `_CHANGES` and at most one other word, as in `remove_item`.

    A name such as `remove_filter` does not count, because it only changes what the page shows.
    """
    return any(verb in _CHANGES and len(others) <= 1 and "filter" not in others for verb, others in _verbs_in(text))


def _token_in(url: str, *, counts_vague_names: bool) -> str | None:
    for name, value in _parameters(url):
        plain = _without_separators(name)
        if value and (_ANTI_FORGERY_NAME.search(plain) or (counts_vague_names and _VAGUE_TOKEN_NAME.search(plain))):
            return f"the parameter {name[:50]!r} is an anti-forgery token"
        if counts_vague_names and _UNNAMED_TOKEN.fullmatch(f"{name}={value}"):
            return "the query contains an anti-forgery token"
    return "the path contains the anti-forgery token form_key" if "/form_key/" in url else None


def _without_separators(text: str) -> str:
    """Reduces `add_to_cart`, `Add-To-Cart` and `addToCart` to the same string."""
    return "".join(_WORD_BREAK.split(text[:100])).lower()


def _parameters(url: str) -> list[tuple[str, str]]:
    return parse_qsl(url.partition("?")[2].replace(";", "&"), keep_blank_values=True)  # some forums write semicolons


def _verbs_in(text: str) -> list[tuple[str, list[str]]]:
    """Finds the verbs in a name such as `sign_out` or `SignOut`. Each is returned with the name's other words."""
    words: list[str] = []
    for word in filter(None, map(str.lower, _WORD_BREAK.split(text[:100]))):
        parts = word not in _VERBS and _JOINED_WORDS.fullmatch(word)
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
                    return f"the path segment {segment[:50]!r} suggests a logout"
                continue
            if verb in _CHANGES:
                is_change = stands_alone or len(others) == 1
            else:
                is_last = index == len(segments) - 1
                is_change = len(others) <= 1 if is_id[index + 1] else stands_alone and is_last
            if is_change and not is_title:
                return f"the path segment {segment[:50]!r} suggests a change to the site"
    return None


def _parameter_rule(name: str, value: str) -> str | None:
    plain = name.lower()
    for verb, others in _verbs_in(name):
        if not others or (len(others) == 1 and (verb not in _AMBIGUOUS or others == ["id"])):
            return f"the parameter {name[:50]!r} suggests a change to the site"
    if plain in _COMMAND_PARAMETERS or plain.endswith("action"):
        is_change = bool(_verbs_in(value))
    elif plain in _SCREEN_PARAMETERS:
        is_change = any(verb not in _AMBIGUOUS and len(others) <= 1 for verb, others in _verbs_in(value))
    else:
        route = value if plain in _ROUTE_PARAMETERS else "" if value else name  # CodeIgniter writes ?/user/logout
        is_change = bool(re.search(r"\w[/:]\w", route) and _path_rule(route, False))
    return f"the parameter {f'{name}={value}'[:100]!r} suggests a change to the site" if is_change else None
