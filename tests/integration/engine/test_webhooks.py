"""What a webhook posts, and what happens when it fails. The tests act as the worker."""

import json
import socket
import ssl
from urllib.parse import quote

import pytest
import requests.utils
import trustme
from structlog.testing import capture_logs

from crawlyard.cli.output.watch import breakdown
from crawlyard.crawling.http.post import post
from crawlyard.reports.export.encoding import to_json
from crawlyard.services import control
from crawlyard.services.outbox import runner
from crawlyard.services.outbox.delivery import deliver
from tests.support.chat_services import SERVICES, receiver
from tests.support.crawls import Crawl, execute, sql
from tests.support.site import Reply, redirect

pytestmark = pytest.mark.usefixtures("no_workers")


def ended_crawl(**options):
    crawl = Crawl.start("http://127.0.0.1:9/", **options)  # never requested
    control.cancel(crawl.id)
    return crawl


def attempt(crawl):
    """Tries the webhook once. Returns the log's records, and the seconds until the next attempt or None."""
    with capture_logs() as logs:
        runner.run_due(["webhook"], crawl.id)
    query = "SELECT extract(epoch FROM due_at - now()) AS wait FROM outbox WHERE kind = 'webhook' AND crawl_id = %s"
    return logs, next((row["wait"] for row in sql(query, crawl.id)), None)


@pytest.mark.parametrize("with_audit", [False, True])
@pytest.mark.parametrize("url", SERVICES)
def test_each_chat_service_accepts_the_notification(serve, monkeypatch, url, with_audit):
    shown = []
    stand_in = serve({"/": receiver(url, shown)})
    monkeypatch.setattr(runner, "deliver", lambda _url, body, seconds, _: deliver(stand_in.url, body, seconds, None))
    crawl = ended_crawl(name="<!channel> *shop*", webhook=url, webhook_audit=with_audit)
    assert attempt(crawl) == ([], None)
    (text,) = shown
    assert f"*shop*, crawl {crawl.id}, was cancelled" in text
    assert ("The audit found" in text) is with_audit


def test_any_other_receiver_gets_the_status_and_a_summary_without_tokens(serve):
    hook = serve({"/": "ok"})
    crawl = ended_crawl(name="shop?a=1&access_token=tulip", webhook=hook.url)
    attempt(crawl)
    posted = json.loads(hook.requests[0].body)
    assert posted.keys() == {*json.loads(to_json(crawl.status)), "text"}
    assert "0 pages fetched, 0 failed" in posted["text"]
    assert b"tulip" not in hook.requests[0].body


@pytest.mark.parametrize(
    ("status", "is_retried"),
    [(400, False), (401, False), (404, False), (410, False), (408, True), (429, True), (500, True), (503, True)],
)
def test_only_a_temporary_failure_is_retried(serve, status, is_retried):
    hook = serve({"/": Reply("channel_is_archived\n", status)})
    (logged,), wait = attempt(ended_crawl(webhook=hook.url, backoff=60))
    assert logged["cause"] == f"the receiver returned {status}: channel_is_archived"
    assert (wait is not None, "will be retried" in logged["event"]) == (is_retried, is_retried)


def test_a_redirect_is_not_followed_or_retried(serve):
    hook = serve({"/": redirect("//[bad", 302)})
    (logged,), wait = attempt(ended_crawl(webhook=hook.url))
    assert ("final URL" in logged["cause"], wait, hook.paths) == (True, None, ["/"])


def test_retry_after_is_obeyed_until_the_attempts_run_out(serve):
    crawl = ended_crawl(webhook=serve({"/": Reply(status=429, headers={"Retry-After": "800"})}).url)
    assert attempt(crawl)[1] > 500
    execute("UPDATE outbox SET due_at = now(), attempts = %s WHERE kind = 'webhook'", runner.WEBHOOK_TRIES - 1)
    (logged,), wait = attempt(crawl)
    assert (logged["log_level"], wait) == ("error", None)


def test_the_log_hides_a_url_that_the_error_page_quotes(serve):
    def echo(request):
        return Reply(f"Cannot POST {request.path} {quote(request.path, '')} {request.headers['Authorization']}", 404)

    url = serve({"*": echo}).origin.replace("//", "//ann:tulip@") + "/hook/orchid-Zq9?key=Xy7%2Fthistle"
    (logged,), _ = attempt(ended_crawl(webhook=url))
    assert "404: Cannot POST" in logged["cause"]
    assert [word for word in ("orchid", "Zq9", "Xy7", "thistle", "YW5uOnR1bGlw") if word in str(logged)] == []


def test_a_refused_connection_is_logged_without_the_url():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        crawl = ended_crawl(webhook=f"http://127.0.0.1:{closed.getsockname()[1]}/orchid", backoff=60)
        (logged,), wait = attempt(crawl)
    assert (logged["cause"], wait is not None) == ("Connection refused", True)


def test_the_status_is_logged_even_if_the_body_is_broken(serve):
    hook = serve({"/": Reply("not gzip", 404, {"Content-Encoding": "gzip"})})
    (logged,), wait = attempt(ended_crawl(webhook=hook.url))
    assert (logged["cause"], wait) == ("the receiver returned 404", None)


def test_the_systems_proxy_settings_are_never_looked_up(serve, monkeypatch):
    for name in ("getproxies", "proxy_bypass"):
        monkeypatch.setattr(requests.utils, name, None)
    assert post(serve({"/": "ok"}).url, b"{}", {}, 60).status == 200


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_private_certificate_authority_is_trusted_only_if_a_variable_names_it(serve, monkeypatch, tmp_path, variable):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.2.0.9").configure_cert(context)
    hook = serve({"/": "ok"}, host="127.2.0.9", tls=context)
    (logged,), _ = attempt(ended_crawl(webhook=hook.url, backoff=60))
    assert ("certificate" in logged["cause"], "--insecure" in logged["cause"], hook.paths) == (True, False, [])
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
    assert (attempt(ended_crawl(webhook=hook.url)), hook.paths) == (([], None), ["/"])


def test_a_refused_webhook_is_shown_in_the_status(serve):
    crawl = ended_crawl(webhook=serve({"/": Reply("no_service", 404)}).url)
    attempt(crawl)
    assert "The webhook was not delivered: the receiver returned 404: no_service." in breakdown(crawl.status)
