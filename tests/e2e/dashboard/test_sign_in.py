"""The dashboard and Flower need a password, unless they are started with --no-password."""

import json
import re
import stat
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from crawlyard.dashboard.tokens import Tokens
from tests.support.dashboard import dashboard_client
from tests.support.manual import matches, steps_of
from tests.support.processes import CRAWLYARD, LocalProcess, run, wait_until

from .steps import GUIDE, button

ANY_PORTS = ["--port", "0", "--flower-port", "0"]


@pytest.fixture
def foreground(tmp_path):
    """Starts a web server command, and returns its process and the link that it prints."""
    processes = []

    def start(*arguments, env):
        processes.append(
            process := LocalProcess("server", [*CRAWLYARD, *arguments], tmp_path / f"{len(processes)}.log", env)
        )
        return process, wait_until(
            lambda: re.search(r"(?:dashboard|Flower) is at (\S+)", process.logs()), what=process.logs
        )[1]

    yield start
    for process in processes:
        process.teardown()


def test_up_generates_a_password_and_its_link_signs_the_browser_in(embedded, browser):
    stack = json.loads(run("up", "--json", *ANY_PORTS, env=embedded).stdout)
    file = Path(embedded["CRAWLYARD_HOME"], "password")
    assert (file.read_text().strip(), stat.S_IMODE(file.stat().st_mode)) == (stack["password"], 0o600)
    for url in (stack["dashboard"] + "api/crawls", stack["dashboard"] + "metrics", stack["flower"] + "api/tasks"):
        refused = requests.get(url)
        assert (refused.status_code, refused.headers["WWW-Authenticate"].split()[0]) == (401, "Basic")
        assert requests.get(url, auth=("crawlyard", stack["password"])).ok
    assert [requests.get(stack["dashboard"] + probe).text for probe in ("healthz", "readyz")] == ["ok", "ok"]

    assert stack["password"] not in stack["sign_in_link"]
    with browser.new_context() as context:
        tab = context.new_page()
        tab.goto(stack["flower"])
        expect(tab.get_by_text(f"crawlyard sign-in {stack['flower']}")).to_be_visible()
        tab.goto(stack["sign_in_link"])
        expect(button(tab, "Start crawl")).to_be_visible()
        assert (tab.url, tab.goto(stack["flower"]).status) == (stack["dashboard"], 200)

    again = json.loads(run("sign-in", "--json", env=embedded).stdout)
    assert (again["password"], requests.get(again["link"]).url) == (stack["password"], stack["dashboard"])
    run("down", env=embedded)
    started = run("up", *ANY_PORTS, env=embedded).stdout
    links = re.findall(r"http\S+token=\S+", started)
    shown = {step.line: step.shown for step in steps_of(GUIDE.read_text())}
    for command, real in {"crawlyard up": started, "crawlyard sign-in": run("sign-in", env=embedded).stdout}.items():
        assert matches(re.sub(r":\d+/", ":.../", shown[command]), real), real
    assert ([requests.get(link).status_code for link in links], file.read_text().strip()) == (
        [200, 200],
        stack["password"],
    )


def test_the_form_accepts_a_non_ascii_password_and_returns_to_the_requested_page(open_tab, locked):
    tab = open_tab(locked)
    tab.goto("/schedules?page=1")
    for password in ("wrong", "sésame"):
        tab.get_by_label("Password").fill(password)
        button(tab, "Sign in").click()
        expect(tab.get_by_text("The password is incorrect.")).to_have_count(int(password == "wrong"))
    expect(tab).to_have_url(f"{locked}/schedules?page=1")


@pytest.mark.parametrize("target", ["//other.test/", "/\\other.test", "https://other.test/", "/\r\nX: y"])
def test_signing_in_never_redirects_to_another_site(target):
    form = {"password": "sésame", "next": target}
    reply = dashboard_client("sésame").post("/sign-in", data=form, follow_redirects=False)
    assert (reply.status_code, reply.headers["Location"]) == (303, "/")


def test_only_an_unexpired_token_for_this_password_signs_in(cluster):
    tokens = Tokens("sésame")
    valid = tokens.new("link", 60)
    others = [tokens.new("link", -1), Tokens("other").new("link", 60), "9" + valid, "", "é"]
    statuses = [
        dashboard_client("sésame").get("/sign-in", params={"token": token}).status_code for token in (valid, *others)
    ]
    assert statuses == [200] + [401] * len(others)
    assert dashboard_client("sésame").get("/", headers={"Cookie": f"{tokens.cookie_name}={valid}"}).status_code == 401


@pytest.mark.parametrize("command", [["dashboard", "--port", "0"], ["flower", "--port", "0"], ["demo", "--dashboard"]])
def test_a_foreground_server_has_a_password_and_stops_with_the_stack(embedded, foreground, command):
    process, link = foreground(*command, env=embedded)
    assert (requests.get(link.partition("sign-in")[0]).status_code, requests.get(link).status_code) == (401, 200)
    run("down", env=embedded)
    assert (process.process.wait(10), "Postgres and Redis were stopped" in process.logs()) == (0, True)


def test_no_sign_in_link_is_logged_when_the_password_is_configured(cluster, foreground):
    _, address = foreground("dashboard", "--port", "0", env=cluster.env | {"CRAWLYARD_PASSWORD": "chosen"})
    assert ("token" in address, requests.get(address).status_code) == (False, 401)


def test_a_running_stack_refuses_a_different_password_setting(embedded, foreground):
    _, link = foreground("flower", "--port", "0", "--no-password", env=embedded)
    assert requests.get(link + "api/tasks").ok
    assert "already running without a password" in run("up", *ANY_PORTS, env=embedded, status=1).stderr
    assert json.loads(run("up", "--json", "--no-password", *ANY_PORTS, env=embedded).stdout)["password"] is None
    run("down", env=embedded)

    run("up", *ANY_PORTS, env=embedded)
    assert (
        "already running with a password"
        in run("flower", "--port", "0", "--no-password", env=embedded, status=1).stderr
    )
    run("down", env=embedded)

    run("up", *ANY_PORTS, env=embedded | {"CRAWLYARD_PASSWORD": "chosen"})
    for command in (["flower", "--port", "0"], ["dashboard", "--port", "0", "--no-password"], ["sign-in"]):
        assert "a different CRAWLYARD_PASSWORD" in run(*command, env=embedded, status=1).stderr
