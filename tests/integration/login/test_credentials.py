"""Credentials are sent only to their own origin, and crawls skip URLs that look like actions."""

import json
import ssl

import pytest
import trustme

from crawlyard.services import control
from crawlyard.services.crawl_requests.storage import request_of
from crawlyard.services.lists.seed_list import Seeds, typed_seeds
from crawlyard.services.start import start_crawl
from tests.support.crawls import Crawl, execute, sql
from tests.support.members import Members
from tests.support.processes import run, wait_until
from tests.support.site import Reply, basic_login, page, redirect


def logins(*sites):
    """Returns the passwords that each site has received since the last call."""
    found = [{basic_login(request) for request in site.requests} for site in sites]
    for site in sites:
        site.requests.clear()
    return found


def with_password(site, login):
    return site.url.replace("//", f"//{login}@")


def named(site, host):
    return site.origin.replace(site.host, host)


def run_on_a_schedule(cli, name):
    cli("schedule", "add", name, "--cron", "0 3 1 1 *")
    execute("UPDATE schedules SET next_at = now() WHERE name = %s", name)
    query = "SELECT c.id FROM crawls c JOIN schedules s ON s.id = schedule_id WHERE s.name = %s"
    Crawl(wait_until(lambda: sql(query, name))[0]["id"]).wait()
    cli("schedule", "remove", name)


def test_a_password_in_a_url_goes_only_to_its_origin(serve, cli, tmp_path):
    typed, listed, public, added = sites = [serve({"/": page()}) for _ in range(4)]
    (tmp_path / "seeds.txt").write_text(with_password(listed, "bob:or%2Fchid") + "\n")
    cli(
        "crawl", with_password(typed, "ann:tulip"), public.url, "--seeds", "seeds.txt", "--name", "urls", "--delay", "0"
    )
    cli("add", "urls", with_password(added, "cy:fern"))
    expected = [{"ann:tulip"}, {"bob:or/chid"}, {None}, {"cy:fern"}]
    assert logins(*sites) == expected
    cli("recrawl", "urls")
    assert logins(*sites) == expected
    run_on_a_schedule(cli, "urls")
    assert logins(*sites) == expected
    assert "several passwords" in cli("recrawl", "urls", "--auth", "di:new", status=2).stderr


def test_a_wrong_password_in_a_url_can_be_corrected(serve, cli):
    def home(request):
        return page() if basic_login(request) == "ann:tulip" else Reply(status=401)

    site = serve({"/": home})
    stderr = cli("crawl", with_password(site, "ann:typo"), "--name", "typo", "--delay", "0", status=1).stderr
    assert "returns 401 Unauthorized. Add the URL to the crawl again, with the right USER:PASSWORD@" in stderr
    cli("add", "typo", with_password(site, "ann:tulip"))
    assert json.loads(cli("resume", "typo", "--json").stdout)["statuses"] == {"200": 1}


def test_an_added_origin_gets_no_credentials_even_in_later_runs(serve, cli):
    site, added = serve({"/": page(), "/more": page()}), serve({"/": page()})
    secrets = ["--auth", "ann:tulip", "--cookie", "sid=1", "--header", "X-Key: 1"]
    cli("crawl", site.url, "--name", "added", "--delay", "0", *secrets)
    cli("add", "added", added.url, site.url + "more")
    cli("recrawl", "added", "--cookie", "sid=2")
    run_on_a_schedule(cli, "added")
    assert (site.paths.count("/more"), added.paths.count("/")) == (3, 3)
    assert not any(name in each.headers for each in added.requests for name in ("Authorization", "Cookie", "X-Key"))
    assert logins(site) == [{"ann:tulip"}]


@pytest.mark.parametrize("how", ["cookie", "cookie_file", "logged_in"])
def test_credentials_follow_the_start_url_to_https_and_www(serve, crawl, how):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("shop.test", "www.shop.test").configure_cert(context)

    def home(request):
        if not request.headers["Host"].startswith("www."):
            return redirect(named(secure, "www.shop.test") + "/")
        return page(title=request.headers.get("Cookie"), text="<b class=me></b>" * ("Cookie" in request.headers))

    secure = serve({"/": home}, tls=context)
    plain = serve({"/": redirect(named(secure, "shop.test") + "/")}, host=secure.host)
    credentials = {
        "cookie": {"cookie": ["sid=open"]},
        "cookie_file": {"cookie_file": "shop.test\tFALSE\t/\tFALSE\t0\tsid\topen"},
        "logged_in": {"cookie": ["sid=open"], "logged_in": ".me"},
    }[how]
    pins = [f"{host}:{secure.host}" for host in ("shop.test", "www.shop.test")]
    done = crawl(
        named(plain, "shop.test") + "/", resolve=pins, ca_bundle=authority.cert_pem.bytes().decode(), **credentials
    )
    assert (done.status.state, done.pages[named(secure, "www.shop.test") + "/"]["title"]) == ("finished", "sid=open")


def test_a_start_url_that_redirects_elsewhere_pauses_the_crawl_and_leaks_nothing(serve, cli):
    other = serve({"/": page()})
    site = serve({"/": redirect(other.url)})
    stderr = cli("crawl", site.url, "--auth", "ann:tulip", "--name", "elsewhere", "--delay", "0", status=1).stderr
    assert f"not logged in: {site.url} redirects to {other.origin}," in stderr
    assert other.paths == []
    assert json.loads(cli("resume", "elsewhere", "--json").stdout)["counts"]["fetched"] == 2
    assert logins(other) == [{None}]


def test_a_start_url_that_redirects_to_a_host_outside_its_cookie_file_pauses_the_crawl(serve, start):
    site = serve({"/": lambda _: redirect(named(site, "app.shop.test") + "/home"), "/home": page()})
    pins = [f"{host}:{site.host}" for host in ("shop.test", "app.shop.test")]
    cookie_file = "shop.test\tFALSE\t/\tFALSE\t0\tsid\topen"
    running = start(named(site, "shop.test") + "/", resolve=pins, cookie_file=cookie_file).wait()
    assert (running.status.state, "credentials are not sent there" in running.status.login_problem) == ("paused", True)


def test_an_audit_masks_a_sign_in_link_whose_token_is_in_its_path(serve, cli):
    site = serve({"/m/81b2c7d94e": redirect("/missing", 302)})
    cli("crawl", site.url + "m/81b2c7d94e", "--name", "magic", "--delay", "0", status=1)
    report = cli("audit", "magic", "--format", "json").stdout
    assert (f"{site.origin}/***" in report, "81b2c7d94e" in report) == (True, False)


def test_an_anonymous_crawl_skips_certain_actions_but_no_page(serve, crawl):
    marked = "".join(f"<a href=/posts/{number} data-method=delete>Remove</a>" for number in (1, 2, 3))
    routes = {"/": page("/?add-to-cart=7", "/docs/api/users/delete", "/posts/2", "/later", "/go", text=marked)}
    site = serve(routes | {"/later": page("/posts/3"), "/go": redirect("/orders/17/delete"), "*": page()})
    done = crawl(site, follow_nofollow=True, check_assets=True)
    pages = {"/robots.txt", "/", "/docs/api/users/delete", "/posts/2", "/posts/3", "/later", "/go"}
    assert (set(site.paths), done.status.reasons["skipped"]) == (pages, {"unsafe": 3})
    again = Crawl(start_crawl(request_of(done.id)), done.origin).wait()
    assert (set(site.paths), again.outcomes, again.status.cache_hits) == (pages, done.outcomes, 5)
    control.change_options(done.id, {"allow_unsafe": True})
    assert [done.wait().outcomes[path] for path in ("/posts/1", "/?add-to-cart=7")] == [200, 200]


def test_a_shorter_path_to_a_page_does_not_admit_its_action_links(serve, crawl):
    site = serve({"/": page("/list"), "/list": page(text="<a href=/posts/1 data-method=delete>Remove</a>")})
    done = crawl(site)
    control.add_urls(done.id, Seeds(typed_seeds([site.url + "list"])))
    assert (done.wait().outcomes["/posts/1"], done.pages["/list"]["depth"]) == ("unsafe", 0)


def test_the_scripts_of_an_anonymous_crawl_may_read_but_not_write(serve, crawl, renderer):
    script = """fetch('/items/3', {method: 'DELETE'}); fetch('/?add-to-cart=7');
                fetch('/more', {method: 'POST', body: '_wpnonce=9f2c41d0aa'})"""
    site = serve({"/": page(text=f"Enough text to count as loaded.<script>{script}</script>"), "*": page()})
    done = crawl(site, render="always")
    assert (site.paths, "look like actions" in done.pages["/"]["detail"]) == (["/robots.txt", "/", "/more"], True)


def test_a_sign_in_link_is_a_credential_and_signs_in_again(serve, crawl):
    members, link = Members(serve), "/enter?token=81b2c7d94e"

    def enter(_request):
        members.sessions.add("sid=link")
        return Reply(status=302, headers={"Location": "/start", "Set-Cookie": "sid=link; Path=/"})

    members.site.routes |= {link: enter, "/start": page("/", "/account/delete", "/logout")}
    members.before_page = lambda number: (
        number == 2 and members.site.paths.count(link) == 1 and members.sessions.clear()
    )
    done = crawl(members.site.origin + link)
    assert [done.outcomes[path] for path in ("/account/delete", "/logout")] == ["unsafe"] * 2
    assert ({done.pages[f"/{number}"]["title"] for number in range(1, 5)}, members.site.paths.count(link)) == (
        {"Inside"},
        2,
    )


@pytest.mark.parametrize("set_for", ["command", pytest.param("worker", marks=pytest.mark.slow)])
def test_the_proxy_variables_are_obeyed(serve, cluster, celery_setup, embedded, set_for):
    site, exempt, hook = serve({}), serve({"/": page()}), serve({"*": "ok"})
    proxy = serve({"*": page()})
    variables = {"http_proxy": proxy.origin, "no_proxy": f"other.test,{exempt.host}"}
    if set_for == "worker":
        run("up", "--port", "0", "--flower-port", "0", env=embedded | variables)
    env = embedded if set_for == "worker" else cluster.env | variables
    run("crawl", site.url, exempt.url, "--webhook", hook.url, "--delay", "0", env=env)
    assert proxy.paths == [site.url + "robots.txt", site.url, hook.url]
    assert (site.paths, hook.paths, exempt.paths) == ([], [], ["/robots.txt", "/"])


def test_a_socks4_proxy_is_refused_and_the_demo_uses_no_proxy(serve, cluster, celery_setup):
    site, proxy = serve({}), serve({})
    stderr = run(
        "crawl", site.url, env=cluster.env | {"all_proxy": proxy.origin.replace("http", "socks4")}, status=2
    ).stderr
    assert "http, https, socks5 or socks5h" in stderr
    assert "31 fetched" in run("demo", env=cluster.env | {"http_proxy": proxy.origin}).stderr
    assert site.paths == proxy.paths == []
