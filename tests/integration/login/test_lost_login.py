"""Without --logged-in, a lost login is detected when pages turn into a login form."""

import pytest

from crawlyard.services import control
from crawlyard.services.corpus.sync import update_corpus_of
from crawlyard.services.crawl_requests.storage import request_of
from crawlyard.services.start import start_crawl
from tests.support.audit_site import prose
from tests.support.crawls import Crawl, sql
from tests.support.members import FORM, Members
from tests.support.site import Reply, page, redirect, robots

SIGN_IN = page(title="Sign in", text=FORM)
LOGGED_OUT = {
    "form": SIGN_IN,
    "long form": page(title="Welcome back", text=FORM + prose("terms", 300)),
    "redirect": redirect("/login?next=/", 302),
    "redirect to any name": redirect("/door", 302),
    "redirect to another site": lambda serve: redirect(serve({}).url + "sso/start", 302),
    "401": Reply(status=401),
    "403": Reply(SIGN_IN, status=403),
    "404": Reply(status=404),
    "redirect to a page without a form": redirect("/welcome", 302),
    "meta refresh": '<meta http-equiv=refresh content="0; url=/login">',
}


class Documents:
    """A site whose session cookie stops working after `requests_left` requests for private pages."""

    def __init__(self, serve, logged_out, links=None, public=()):
        self.cookie, self.requests_left = "sid=first", 10**6
        self._logged_out = logged_out(serve) if callable(logged_out) else logged_out
        self._links = links or {"/": [f"/{number}" for number in range(8)]}
        routes = {path: page(*self._links.get(path, ()), title=f"Document {path}") for path in public}
        self.site = serve(
            routes
            | {"/login": SIGN_IN, "/login?next=/": SIGN_IN, "/door": SIGN_IN, "/welcome": page(), "*": self._private}
        )

    def _private(self, request):
        self.requests_left -= 1
        if self.requests_left < 0 or request.headers.get("Cookie") != self.cookie:
            return self._logged_out
        return page(*self._links.get(request.path, ()), title=f"Document {request.path}")


def corpus(crawl):
    update_corpus_of(crawl.id)
    rows = sql("SELECT url, title FROM current_pages WHERE name = %s", crawl.status.name)
    return {crawl.path(row["url"]): row["title"] for row in rows}


def recrawl(crawl):
    corpus(crawl)
    return Crawl(start_crawl(request_of(crawl.id)), crawl.origin).wait()


@pytest.mark.parametrize("kind", LOGGED_OUT)
def test_a_first_crawl_pauses_and_finishes_with_a_new_cookie(serve, start, kind):
    documents = Documents(serve, LOGGED_OUT[kind])
    documents.requests_left = 4
    running = start(documents.site, cookie=[documents.cookie]).wait()
    assert (running.status.state, running.status.counts["fetched"]) == ("paused", 4)
    assert running.status.login_problem.startswith("it is not logged in: ")
    documents.cookie, documents.requests_left = "sid=second", 10**6
    control.change_options(running.id, {"cookie": [documents.cookie]})
    control.resume(running.id)
    assert corpus(running.wait().check_books()) == {
        path: f"Document {path}" for path in ("/", *(f"/{n}" for n in range(8)))
    }


@pytest.mark.parametrize("kind", ["form", "long form", "redirect to any name"])
@pytest.mark.parametrize(
    ("links", "public"),
    [(None, []), (None, ["/"]), ({"/": ["/members"], "/members": ["/0", "/1"]}, ["/"])],
    ids=["private site", "public home page", "one link to the private part"],
)
def test_a_recrawl_with_an_expired_cookie_changes_nothing_in_the_corpus(serve, crawl, kind, links, public):
    documents = Documents(serve, LOGGED_OUT[kind], links, public)
    first = crawl(documents.site, cookie=[documents.cookie])
    before, documents.requests_left = corpus(first), 0
    again = recrawl(first)
    assert (again.status.state, again.status.counts["fetched"]) == ("paused", len(public))
    control.cancel(again.id)
    assert corpus(again) == before


def test_pages_that_turn_into_a_login_form_under_basic_authentication_fail_alone(serve, crawl):
    site = serve({"/": page("/0", "/1", "/2"), "*": page()})
    first = crawl(site, auth="ann:tulip", max_retries=0)
    site.routes["*"] = SIGN_IN
    again = recrawl(first)
    assert (again.status.state, again.status.reasons["failed"]) == ("finished", {"logged_out": 3})


def test_a_recrawl_pauses_if_its_sign_in_link_has_expired(serve, crawl):
    link = "/enter?token=81b2c7d94e"
    site = serve({link: Reply(status=302, headers={"Location": "/", "Set-Cookie": "sid=1"}), "/": page()})
    first = crawl(site.origin + link)
    site.routes[link] = page(title="This link has expired")
    assert "the sign-in link no longer works" in recrawl(first).status.login_problem


def test_a_site_with_one_title_for_all_its_pages(serve, crawl):
    paths = [f"/{number}" for number in range(4)]
    site = serve({"/": page(*paths, title="Acme"), "*": page(title="Acme")})
    first = crawl(site, cookie=["sid=1"])
    site.routes["*"] = page(title="Acme", text=FORM)
    again = recrawl(first)
    assert (again.status.state, again.status.counts["fetched"]) == ("paused", 1)


def test_a_login_box_on_every_page_stops_nothing_and_costs_few_requests(serve, crawl):
    text = FORM + prose("news", 300)
    site = serve({"/": page(*(f"/{number}" for number in range(20)), text=text), "*": page(text=text)})
    first = crawl(site, cookie=["consent=1"])
    assert (first.status.counts["fetched"], len(site.paths) < 30) == (21, True)
    site.routes["*"] = page(title="Renamed", text=text)
    assert recrawl(first).status.counts["fetched"] == 21


def test_the_commands_exit_with_1_and_keep_the_last_export(serve, cli, tmp_path):
    documents = Documents(serve, SIGN_IN)
    cli(
        "crawl",
        documents.site.url,
        "--cookie",
        documents.cookie,
        "--name",
        "expiring",
        "--delay",
        "0",
        "--output",
        "a.csv",
    )
    before, documents.requests_left = (tmp_path / "a.csv").read_bytes(), 3
    assert (
        "shows a login form. Give the crawl a new --cookie"
        in cli("recrawl", "expiring", "--output", "a.csv", status=1).stderr
    )
    assert "not logged in" in cli("status", "expiring", "--wait", status=1).stderr
    assert (tmp_path / "a.csv").read_bytes() == before


def test_a_lost_login_is_detected_when_a_public_page_loses_its_logout_link(serve, start):
    def home(_request):
        return page("/private", *["/logout"] * (site.paths.count("/") == 1))

    site = serve({"/": home, "/private": SIGN_IN})
    running = start(site, cookie=["sid=1"]).wait()
    assert "no longer has a logout link" in running.status.login_problem
    assert running.pages["/private"]["state"] == "queued"


def test_login_needs_no_selector_and_is_repeated_when_the_session_ends(serve, crawl):
    members = Members(serve)
    members.site.routes["/robots.txt"] = Reply(headers={"Set-Cookie": "visit=1"})
    members.before_page = lambda number: number == 2 and len(members.posts) == 1 and members.sessions.clear()
    done = crawl(members.site, **members.options | {"logged_in": None})
    assert ({record["title"] for record in done.pages.values()}, len(members.posts)) == ({"Inside", "Plain"}, 2)


def test_a_wrong_password_is_posted_once_without_a_selector_too(serve, start):
    members = Members(serve)
    members.password = "other"
    running = start(members.site, **members.options | {"logged_in": None}).wait()
    assert ("asked for the password again" in running.status.login_problem, len(members.posts)) == (True, 1)


def test_forms_that_a_logged_in_user_sees_are_pages_like_any_other(serve, crawl):
    documents = Documents(serve, SIGN_IN, {"/": ["/login", "/admin", "/confirm", "/0", "/moved"]})
    documents.site.routes |= {
        "/admin": redirect("/login"),
        "/confirm": page(title="Confirm", text=FORM),
        "/moved": redirect("/0"),
    }
    first = crawl(documents.site, cookie=[documents.cookie])
    expected = {"/": 200, "/login": 200, "/admin": 301, "/confirm": 200, "/0": 200, "/moved": 301}
    assert (first.outcomes, recrawl(first).outcomes) == (expected, expected)


def test_one_page_that_now_needs_more_rights_fails_alone_and_keeps_its_copy(serve, crawl):
    documents = Documents(serve, SIGN_IN)
    first = crawl(documents.site, cookie=[documents.cookie], max_retries=1)
    before, documents.site.routes["/3"] = corpus(first), redirect("/login")
    again = recrawl(first)
    assert (again.status.state, again.outcomes["/3"], corpus(again)) == ("finished", "logged_out", before)


def test_checking_a_redirect_for_a_login_form_obeys_the_crawls_rules(serve, crawl):
    other = serve({})
    targets = ["/banned", "/excluded", "/orders/17/delete", other.url]
    routes = {f"/{number}": redirect(target) for number, target in enumerate(targets)}
    site = serve(routes | {"/": page(*routes), "/robots.txt": robots("User-agent: *\nDisallow: /banned")})
    crawl(site, cookie=["sid=1"], exclude=["excluded"])
    assert (sorted(set(site.paths)), other.paths) == (["/", *routes, "/robots.txt"], [])


def test_a_login_form_rendered_by_scripts_is_detected(serve, crawl, renderer):
    script = (
        "fetch('/view').then(reply => reply.json()).then(view => ([document.title, document.body.innerHTML] = view))"
    )
    site = serve(
        {"/": page(text=f"<script>{script}</script>"), "/view": '["Inside", "Enough text to count as loaded."]'}
    )
    first = crawl(site, cookie=["sid=1"], render="always")
    site.routes["/view"] = '["Sign in", "Enough text to count as loaded. <input type=password>"]'
    again = recrawl(first)
    assert (corpus(first), again.status.state, again.status.counts["fetched"]) == ({"/": "Inside"}, "paused", 0)


def test_a_first_crawl_stores_no_login_form_rendered_by_scripts(serve, start, renderer):
    form = page(
        text="<script>document.body.innerHTML = 'Enough text to count as loaded. <input type=password>'</script>"
    )
    site = serve({"/": page("/0", "/1", "/2", "/3", text="Enough text to count as loaded."), "*": form})
    running = start(site, cookie=["sid=1"], render="always").wait()
    assert (running.status.state, running.status.counts["fetched"]) == ("paused", 1)
