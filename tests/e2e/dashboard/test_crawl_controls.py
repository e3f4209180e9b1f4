"""Crawls are started, changed, repeated and deleted through the screens."""

import ssl

import requests
import trustme
from playwright.sync_api import expect

from crawlyard.dashboard.tokens import sign_in_link
from crawlyard.services import control
from tests.support.crawls import sql
from tests.support.dashboard import serving
from tests.support.members import PASSWORD, Members
from tests.support.site import Reply, fan, page, redirect

from .steps import button, downloaded_column, expand, field, fill_in, link, opened_crawl, upload


def test_a_crawl_is_started_watched_slowed_paused_and_cancelled(tab, serve):
    fill_in(tab, serve(fan(1500)).url, "Speed")
    field(tab, "Delay between requests").fill("0.05")
    tab.keyboard.press("Enter")
    crawl, fetched = opened_crawl(tab), tab.locator("#fetched")
    expect(tab.get_by_role("img", name="Chart: Pages per second").locator("canvas").first).to_be_visible()
    expect(fetched).not_to_have_text(fetched.inner_text())
    link(tab, "Settings").click()
    field(tab, "Delay between requests").fill("0.1")
    button(tab, "Save").click()
    expect(tab.get_by_text("limited by “Delay between requests” (0.1 s)")).to_be_visible()
    button(tab, "Pause").click()
    expect(tab.locator("h1")).to_contain_text("paused")
    button(tab, "Resume").click()
    expect(tab.locator("h1")).to_contain_text("running")
    tab.once("dialog", lambda dialog: dialog.accept())
    button(tab, "Cancel").click()
    expect(tab.locator("h1")).to_contain_text("cancelled")
    assert crawl.status.options["delay"] == 0.1


def test_the_form_shows_all_errors_at_once_and_keeps_the_chosen_file(tab, serve):
    site = serve({"*": page()})
    fill_in(tab, site.url.replace("http", "ftp"), "Limits", "Speed", "Scope", "List of URLs")
    upload(tab, "List", f"\ufeffurl;note\r\n{site.url}listed;x\r\n".encode())
    wrong = {"Name": "12", "Maximum pages": "abc", "Delay between requests": "-1", "Exclude URLs": "("}
    for label, text in wrong.items():
        field(tab, label).fill(text)
    button(tab, "Start crawl").click()
    expect(tab.get_by_role("alert")).to_contain_text("5 marked fields")
    expect(field(tab, "Site to crawl")).to_be_focused()
    expect(tab.locator("#max_pages-problem")).to_have_text(
        "It must be a whole number with no separators, such as 1000."
    )
    expect(tab.locator("#name-problem")).to_have_text(
        "“Name” cannot be 12, which would be mistaken for a crawl id. Add a letter."
    )
    for label, text in wrong.items():
        expect(field(tab, label)).to_have_value(text)
        expect(field(tab, label)).to_have_attribute("aria-invalid", "true")
        field(tab, label).fill("")
    field(tab, "Site to crawl").fill(f"{site.url} {site.url}a b {site.url.removeprefix('http://')}c")
    button(tab, "Start crawl").click()
    assert opened_crawl(tab, site.origin).wait().outcomes == {"/": 200, "/a%20b": 200, "/c": 200, "/listed": 200}


def test_a_double_click_starts_one_crawl(open_tab, base, serve):
    for has_scripts in (True, False):
        tab, site = open_tab(base, java_script_enabled=has_scripts), serve(fan(1))
        fill_in(tab, site.url)
        button(tab, "Start crawl").dblclick()
        opened_crawl(tab).wait()
        assert len(sql("SELECT id FROM crawls WHERE name = %s", site.host)) == 1
    for _ in range(2):
        requests.post(base, {"urls": site.url, "name": "sent twice"})
    assert len(sql("SELECT id FROM crawls WHERE name = 'sent twice'")) == 1


def test_saved_credentials_are_hidden_and_reused_by_the_next_crawl(tab, serve):
    members = Members(serve, pages=1)
    fill_in(tab, members.site.url, "Login")
    field(tab, "Login page").fill(members.options["login"])
    field(tab, "Login fields").fill("\n".join(members.options["login_field"]))
    field(tab, "Logged-in selector").fill(".me")
    button(tab, "Start crawl").click()
    first = opened_crawl(tab, members.site.origin).wait()
    link(tab, "Crawl again").click()
    assert PASSWORD.split()[-1] not in tab.content()
    button(tab, "Start crawl").click()
    second = opened_crawl(tab, members.site.origin).wait()
    assert (second.id > first.id, second.pages["/1"]["title"]) == (True, "Inside")
    assert second.status.options == first.status.options
    link(tab, "Crawl again").click()
    expand(tab, "Login")
    field(tab, "Login page").fill(members.site.url + "elsewhere")
    button(tab, "Start crawl").click()
    expect(tab.locator("#login_field-problem")).to_contain_text("Give the login fields again")
    for label in ("Login page", "Logged-in selector"):
        field(tab, label).fill("")
    for label in ("Login page", "Login fields"):
        field(tab, f"Remove the saved “{label}”").check()
    button(tab, "Start crawl").click()
    assert opened_crawl(tab, members.site.origin).wait().pages["/"]["title"] == "Sign in"


def test_checking_a_pasted_list_shows_a_verdict_for_each_url(tab, serve):
    site = serve({"/old": redirect("/new"), "/lost": redirect("/gone"), "/new": page()})
    tab.goto("/")
    field(tab, "Check redirects").check()
    expect(field(tab, "Site to crawl")).to_be_hidden()
    field(tab, "List").fill(f"url\texpected\n{site.url}old\t{site.url}new\n{site.url}lost\t{site.url}gone")
    button(tab, "Start crawl").click()
    link(tab, "See where each URL redirects").click()
    link(tab, "Target broken 1").click()
    assert downloaded_column(tab, "url") == [site.url + "lost"]
    found = requests.get(tab.url.replace("/crawls", "/api/crawls")).json()["items"]
    assert [row["verdict"] for row in found] == ["ok", "target_broken"]


def test_extracted_items_and_markdown_are_shown(tab, serve):
    site = serve(
        {"/": page(text="<main><h1>Kettle</h1><p>It boils <b>water</b> for your tea.</p><i>€ 12,50</i></main>")}
    )
    fill_in(tab, site.url, "Content")
    upload(tab, "Item rules", b'\xef\xbb\xbf[items.product]\r\nfields.price = { css = "i", type = "price" }\r\n')
    field(tab, "Keep main content as Markdown").check()
    button(tab, "Start crawl").click()
    opened_crawl(tab).wait()
    link(tab, "Items").click()
    expect(tab.get_by_role("cell", name="12.5")).to_be_visible()
    assert downloaded_column(tab, "price") == ["12.5"]
    tab.locator("tbody a").click()
    link(tab, "Markdown").click()
    expect(tab.locator("pre")).to_contain_text("It boils **water**")


def test_raising_a_limit_or_adding_urls_continues_a_crawl(tab, serve, crawl):
    site = serve(fan(4) | {"/unlinked": page()})
    capped = crawl(site, max_pages=2)
    tab.goto(f"/crawls/{capped.id}")
    expect(tab.locator("h1")).to_contain_text("partial")
    link(tab, "Settings").last.click()
    field(tab, "Maximum pages").fill("")
    control.change_options(capped.id, {"timeout": 7})  # Someone else changes an option while the form is open.
    button(tab, "Save").click()
    expect(tab.locator("#fetched")).to_have_text("5")
    assert capped.status.options["timeout"] == 7
    link(tab, "Settings").click()
    field(tab, "URLs to add").fill(site.url + "unlinked")
    button(tab, "Add URLs").click()
    expect(tab.locator("#fetched")).to_have_text("6")


def test_deleting_needs_confirmation_and_is_reported_in_other_tabs(open_tab, base, serve, start):
    running = start(serve(fan(500)), delay=0.2)
    tab, *others = (open_tab(base) for _ in range(3))
    for each, end in zip((tab, *others), ("", "", "/settings"), strict=True):
        each.goto(f"/crawls/{running.id}{end}")
    link(tab, "Delete").click()
    assert running.status.state == "running"
    button(tab, "Delete permanently").click()
    expect(tab.get_by_text("was deleted")).to_be_visible()
    for other in others:
        expect(other.locator("main")).to_have_text("This crawl has been deleted.Back to crawls")


def test_the_form_refuses_server_file_paths_and_private_addresses(open_tab, locked, serve, tmp_path):
    site = serve({"/": page()})
    (tmp_path / "rules.toml").write_text('[items.a]\nfields.b = "h1"\n')
    tab = open_tab(locked)
    tab.goto(sign_in_link(locked, "sésame"))
    fill_in(tab, site.url, "Content")
    expect(field(tab, "Proxy")).to_have_count(0)
    field(tab, "Item rules").fill(str(tmp_path / "rules.toml"))
    button(tab, "Start crawl").click()
    expect(tab.locator("#urls-problem")).to_contain_text("private address")
    expect(tab.locator("#rules-problem")).to_contain_text("TOML")
    assert site.requests == []


def test_the_dashboard_works_behind_a_tls_proxy_with_a_password(open_tab, cluster, serve):
    with serving(cluster, password="sésame", allow_private="1") as upstream:

        def forward(request):
            response = requests.request(
                request.handler.command, upstream + request.path, headers=dict(request.headers), data=request.body,
                allow_redirects=False,
            )  # fmt: skip
            headers = {name.title(): value for name, value in response.headers.items()}
            return Reply(response.content, response.status_code, headers | {"Transfer-Encoding": None})

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        trustme.CA().issue_cert("proxy.test").configure_cert(context)
        proxy, site = serve({"*": forward}, tls=context), serve(fan(2, Reply(status=404)))
        tab = open_tab(proxy.origin, ignore_https_errors=True)
        tab.goto("/")
        tab.get_by_label("Password").fill("sésame")
        button(tab, "Sign in").click()
        expect(button(tab, "Start crawl")).to_be_visible()
        assert [cookie["secure"] for cookie in tab.context.cookies()] == [True]
        fill_in(tab, site.url)
        button(tab, "Start crawl").click()
        link(tab, "Client errors (4xx)").click()
        assert downloaded_column(tab, "url") == [site.url + "0", site.url + "1"]
        link(tab, "Delete").click()
        button(tab, "Delete permanently").click()
        expect(tab.get_by_text("was deleted")).to_be_visible()
        assert tab.url == proxy.url
        tab.close()  # Close the tab before its server stops.
