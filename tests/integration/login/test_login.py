"""Crawls behind a login. They log in, stay logged in, and change nothing on the site."""

import json
import shutil
import subprocess
from dataclasses import replace
from urllib.parse import quote

import pytest

from crawlyard.frontier import domains
from crawlyard.models.database import transaction
from crawlyard.services import control
from crawlyard.services.crawl_requests.storage import request_of
from crawlyard.services.start import start_crawl
from tests.support.crawls import Crawl, sql
from tests.support.members import FORM, PASSWORD, Members
from tests.support.processes import run
from tests.support.site import Reply, in_turn, page, redirect


def titles(done):
    return {path: record["title"] for path, record in done.pages.items()}


EVERY_PAGE = {"/": "Inside", "/plain": "Plain"} | {f"/{number}": "Inside" for number in range(1, 5)}


def test_a_crawl_logs_in_once_and_a_recrawl_logs_in_again(serve, crawl):
    members = Members(serve)
    done = crawl(members.site, **members.options)
    assert (titles(done), len(members.posts)) == (EVERY_PAGE, 1)
    members.sessions.clear()
    again = Crawl(start_crawl(request_of(done.id)), done.origin).wait()
    assert (titles(again), len(members.posts)) == (EVERY_PAGE, 2)


def test_login_requests_obey_the_delay(serve, crawl):
    members = Members(serve, pages=1)
    crawl(members.site, **members.options, delay=0.2)
    assert min(members.site.gaps()) > 0.17


def test_a_lost_login_is_renewed_and_no_login_page_is_stored(serve, crawl):
    members = Members(serve)
    members.before_page = lambda number: number == 2 and len(members.posts) == 1 and members.sessions.clear()
    assert (titles(crawl(members.site, **members.options)), len(members.posts)) == (EVERY_PAGE, 2)


def test_a_login_that_cannot_be_renewed_pauses_until_there_is_a_new_password(serve, start):
    members = Members(serve)

    def change_password(number):
        if number == 2 and members.password == PASSWORD:
            members.password = "new"
            members.sessions.clear()

    members.before_page = change_password
    running = start(members.site, **members.options).wait()
    assert (running.status.state, len(members.posts)) == ("paused", 2)
    assert "asked for the password again" in running.status.login_problem
    control.change_options(running.id, {"login_field": ["user=editor", "pw=new"]})
    control.resume(running.id)
    assert titles(running.wait().check_books()) == EVERY_PAGE


@pytest.mark.parametrize(
    ("field", "cause"), [("pw=wrong-one", "password again"), ("pass=wrong-one", "fields pw, stay, user")]
)
def test_a_failed_login_exits_with_1_and_hides_the_password(serve, cli, field, cause):
    site = Members(serve).site
    flags = ["--login", site.origin + "/login", "--logged-in", ".me", "--login-field", "user=editor"]
    done = cli("crawl", site.url, "--delay", "0", *flags, "--login-field", field, status=1)
    assert (cause in done.stderr, "wrong-one" in done.stdout + done.stderr) == (True, False)


def test_a_wrong_password_is_posted_once_however_many_domains_there_are(serve, start):
    members = Members(serve)
    members.password = "other"
    running = start(members.site, *(serve({"/": page()}) for _ in range(3)), **members.options).wait()
    assert (running.status.state, len(members.posts)) == ("paused", 1)


@pytest.mark.parametrize("landing", ["/welcome", "/items/3/delete"])
def test_a_landing_page_that_shows_once_or_is_an_action_does_no_harm(serve, crawl, landing):
    members = Members(serve)
    log_in = members.site.routes["/login"]

    def log_in_and_land(request):
        reply = log_in(request)
        return replace(reply, headers=reply.headers | {"Location": landing}) if request.body else reply

    members.site.routes |= {"/login": log_in_and_land, "/welcome": in_turn("<b class=me></b>", Reply(status=410))}
    assert (titles(crawl(members.site, **members.options)), len(members.posts)) == (EVERY_PAGE, 1)
    assert "/items/3/delete" not in members.site.paths


FIELDS = "<input name=user><input type=password name=pw>"


def log_in_to(site):
    return {"login": site.url + "login", "login_field": ["user=editor", "pw=tulip 7"]}


@pytest.mark.parametrize(
    "markup",
    [
        "<form method=post action={other}>{fields}</form>",
        "<form action={other}>{fields}</form>",
        "<form method=post>{fields}<button formaction={other}>Go</button></form>",
        "<form id=f method=post>{fields}</form><button form=f formaction={other}>Go</button>",
        "<base href={other}><form method=post action=in>{fields}</form>",
    ],
)
def test_a_form_cannot_send_the_password_to_another_site(serve, start, markup):
    site, other = serve({"/": page()}), serve({"*": page()})
    site.routes["/login"] = markup.format(other=other.url, fields=FIELDS)
    problem = start(site, **log_in_to(site)).wait().status.login_problem
    assert (f"would send the password to {other.origin}," in problem, "tulip" in problem, other.paths) == (
        True,
        False,
        [],
    )


def test_the_login_url_may_redirect_to_a_sign_on_server(serve, crawl):
    members = Members(serve, pages=1)
    site = serve({"/": page(), "/login": redirect(members.options["login"], 302)})
    options = {"login": site.url + "login", "login_field": members.options["login_field"]}
    assert crawl(site, **options).outcomes["/"] == 200
    assert members.sessions


@pytest.mark.parametrize("method", ["get", "post"])
@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_does_not_take_the_password_to_another_origin(serve, start, method, status):
    other = serve({"*": page()})
    site = serve({"/": page(), "/login": f"<form method={method} action=/in>{FIELDS}</form>"})
    site.routes["*"] = lambda request: redirect(f"{other.url}?from={quote(request.path, '')}", status)
    start(site, **log_in_to(site)).wait()
    assert any(path.startswith("/in") for path in site.paths)
    assert not any("tulip" in f"{request.path}{request.headers}{request.body}" for request in other.requests)


def test_a_form_is_posted_again_after_a_307(serve, crawl):
    members = Members(serve)
    members.site.routes |= {"/form": Reply(FORM.replace("=/login", "=/moved"), headers={"Set-Cookie": "csrf=k7"})}
    members.site.routes["/moved"] = redirect("/login", 307)
    assert titles(crawl(members.site, **members.options | {"login": members.site.url + "form"})) == EVERY_PAGE


@pytest.mark.parametrize(
    "reply", [page(), Reply(status=500), Reply("x" * 6000), Reply(status=403)], ids=["ok", "500", "too large", "403"]
)
def test_a_password_in_a_query_is_not_stored_or_logged(serve, start, cluster, reply):
    site = serve({"/": page(), "/login": f"<form action=/in>{FIELDS}</form>", "*": reply})
    done = start(site, **log_in_to(site), max_bytes=5000).wait()
    assert site.paths.count("/in?user=editor&pw=tulip+7") == 1
    stored = sql("SELECT * FROM urls WHERE crawl_id = %s", done.id)
    assert "tulip" not in f"{done.status}{stored}{done.pages}{cluster.workers[0].logs()}"


def test_an_application_below_a_public_home_page(serve, crawl):
    site = serve({"/": page(), "/app/": page("/app/a", text="<b class=me></b>"), "/app/a": page()})
    assert crawl(site.url + "app/", cookie=["sid=1"], logged_in=".me").outcomes == {"/app/": 200, "/app/a": 200}


def test_a_browsers_cookie_file_gives_only_the_sites_own_cookies(serve, crawl, tmp_path):
    members = Members(serve)
    members.sessions.add("sid=saved")
    lines = ["# Netscape HTTP Cookie File", "", f"#HttpOnly_{members.site.host}\tFALSE\t/\tFALSE\t0\tsid\tsaved"]
    lines += [".bank.example\tTRUE\t/\tTRUE\t0\tkey\tof-the-bank"]
    (tmp_path / "cookies.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    done = crawl(members.site, cookie_file=str(tmp_path / "cookies.txt"), logged_in=".me")
    assert titles(done) == EVERY_PAGE
    assert "of-the-bank" not in request_of(done.id).options.cookie_file


@pytest.mark.parametrize(
    "command", ["wget -q -O- --no-proxy --keep-session-cookies --save-cookies", "curl -s --noproxy * --cookie-jar"]
)
def test_the_cookie_files_of_wget_and_curl(serve, crawl, tmp_path, command):
    if not shutil.which(command.split()[0]):
        pytest.skip("the program is not installed")
    cookies = ["sid=1", "empty=", 'quoted="a b,c"']
    headers = "".join(f"Set-Cookie: {cookie}; HttpOnly\r\n" for cookie in cookies)
    site = serve({"/": page(), "/in": f"HTTP/1.1 200 OK\r\n{headers}Content-Length: 0\r\n\r\n".encode()})
    subprocess.run([*command.split(), tmp_path / "cookies.txt", site.url + "in"], check=True)
    crawl(site, cookie_file=str(tmp_path / "cookies.txt"))
    assert set(site.requests[-1].headers["Cookie"].split("; ")) == set(cookies)


def test_a_crawl_pauses_when_its_cookies_expire_and_accepts_new_ones(serve, start):
    members = Members(serve)
    members.sessions.add("sid=old")
    members.before_page = lambda number: number == 2 and members.sessions.discard("sid=old")
    line = f"{members.site.host}\tFALSE\t/\tFALSE\t0\tsid\t"
    running = start(members.site, cookie_file=line + "old", logged_in=".me").wait()
    assert "Give the crawl new cookies" in running.status.login_problem
    members.sessions.add("sid=new")
    control.change_options(running.id, {"cookie_file": line + "new"})
    control.resume(running.id)
    assert titles(running.wait()) == EVERY_PAGE


def test_a_late_save_does_not_bring_back_the_replaced_cookies(serve, start):
    members = Members(serve)
    paused = start(members.site, cookie=["sid=old"], logged_in=".me").wait()
    control.change_options(paused.id, {"cookie": ["sid=new"]})
    crawl_domain_id = sql("SELECT id FROM crawl_domains WHERE crawl_id = %s", paused.id)[0]["id"]
    late = domains.CrawlDomainState(crawl_domain_id, retry_round=0, failures=0, held_for=0, cookies=[{"value": "old"}])
    with transaction() as db:
        domains.save(db, "a worker", domains.Snapshot(crawl_domains={crawl_domain_id: late}))
    assert sql("SELECT cookies FROM crawl_domains WHERE id = %s", crawl_domain_id) == [{"cookies": []}]


def test_secrets_are_encrypted_with_a_key_and_useless_without_it(serve, embedded):
    members = Members(serve)
    env = embedded | {"CRAWLYARD_SECRET_KEY": "a key", "CRAWLYARD_CRAWL_LOGIN_FIELD": f"user=editor\npw={PASSWORD}"}
    flags = ["--login", members.options["login"], "--logged-in", ".me", "--delay", "0", "--json"]
    assert json.loads(run("crawl", members.site.url, *flags, env=env).stdout)["counts"]["fetched"] == 6
    run("schedule", "add", "1", "--cron", "0 3 1 1 *", env=env)
    query = "SELECT concat(c, s, d) AS row FROM credentials c, schedules s, crawl_domains d"
    stored = run("sql", query, "--format", "jsonl", env=env).stdout
    assert stored.count("encrypted") == 3
    assert not any(secret in stored for secret in ("editor", *(session[4:] for session in members.sessions)))
    assert "CRAWLYARD_SECRET_KEY" in run("recrawl", "1", env=embedded, status=1).stderr


def test_actions_are_not_requested_however_they_are_reached(serve, crawl):
    markup = '<a href=/posts/3 data-method=delete>x</a><img src="/pixel?_wpnonce=1"><a href=#top data-confirm=y>x</a>'
    other = serve({})
    links = ["/logout", "/go", "/blog/how-to-delete-your-account", "/later", other.origin + "/unsubscribe"]
    routes = {"/": page(*links, text=markup), "/go": redirect("/orders/17/delete"), "/later": page("/posts/3")}
    site = serve(routes | {"/robots.txt": redirect("/logout"), "*": page()})
    done = crawl(site, cookie=["sid=1"], check_assets=True, check_external=True)
    harmless = {"/robots.txt", "/", "/go", "/blog/how-to-delete-your-account", "/later"}
    assert (set(site.paths), other.paths, done.status.reasons["skipped"]) == (harmless, [], {"unsafe": 3})
    Crawl(start_crawl(request_of(done.id))).wait()  # it reuses the pages, including which links are actions
    assert set(site.paths) == harmless
    control.change_options(done.id, {"allow_unsafe": True})
    assert [done.wait().outcomes[path] for path in ("/logout", "/posts/3", "/orders/17/delete")] == [200] * 3
