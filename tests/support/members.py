"""A site behind a login form."""

import secrets
from urllib.parse import parse_qsl

from tests.support.site import Reply, page

PASSWORD = "p&ss wörd"
FORM = """<form action=/search><input name=q></form>
          <form method=post action=/login><input type=hidden name=csrf value=k7><input name=user>
          <input type=password name=pw><input type=checkbox name=stay><button name=go value=1>Go</button></form>"""


class Members:
    """A site whose pages each link to the next. Without a session, they return the login form with status 200."""

    def __init__(self, serve, pages=4):
        self.sessions, self.password, self.posts, self.pages = set(), PASSWORD, [], pages
        self.before_page = lambda _: None
        self.site = serve({"/login": self._login, "/plain": page(title="Plain"), "*": self._private})
        fields = ["user=editor", f"pw={PASSWORD}"]
        self.options = {"login": self.site.origin + "/login", "login_field": fields, "logged_in": ".me"}

    def _login(self, request):
        if not request.body:
            return Reply(FORM, headers={"Set-Cookie": "csrf=k7"})
        self.posts.append(fields := dict(parse_qsl(request.body.decode())))
        is_right = fields == {"csrf": "k7", "user": "editor", "pw": self.password, "go": "1"}
        if not is_right or "csrf=k7" not in request.headers.get("Cookie", ""):
            return FORM
        self.sessions.add(session := f"sid={secrets.token_hex(4)}")
        return Reply(status=303, headers={"Location": "/", "Set-Cookie": f"{session}; Path=/; HttpOnly"})

    def _private(self, request):
        number = int(request.path[1:] or 0)
        self.before_page(number)
        if not self.sessions & set(request.headers.get("Cookie", "").split("; ")):
            return page(title="Sign in", text=FORM)
        return page(f"/{min(number + 1, self.pages)}", "/plain", title="Inside", text="<b class=me>editor</b>")
