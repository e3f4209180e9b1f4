"""A small site whose pages all differ, and the ways in which it can go wrong."""

import secrets

from tests.support.site import Reply, page, redirect

NOTICE = page(title="Back soon", text="We are updating the site.")
SHELL = page(text="<div id=root></div><script src=/app.js></script>")
FORBIDDEN = {"*": Reply(status=403)}


def articles(count=12, folder="/a"):
    paths = [f"{folder}{number}" for number in range(count)]
    return {"/": page(*paths, title="Home")} | {
        path: page("/", title=path, text=f"Part {path} on bicycles") for path in paths
    }


def behind_the_home_page(reply):
    return {"/": articles()["/"], "*": reply}


def notice_with_request_id(_):
    return page(title="One moment", text=f"Your request id is {secrets.token_hex(4)}.")


def redirect_to_login(request):
    return page(title="Log in") if request.path.startswith("/login") else redirect(f"/login?next={request.path}", 302)
