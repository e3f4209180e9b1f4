"""Each check finds its own fault and nothing else."""

import csv
import io
import json
import ssl

import pytest
import trustme

from crawlyard.reports.analysis.refresh import refresh
from crawlyard.reports.audit.checks import CHECKS
from crawlyard.reports.audit.runner import is_language_code
from tests.support.audit_site import PNG, good, healthy_pages, planted_pages, publish
from tests.support.crawls import sql
from tests.support.site import Reply, fan, page, redirect

THOROUGH = {"sitemaps": True, "check_external": True, "check_assets": True, "insecure": True, "max_retries": 0}


@pytest.fixture
def outside(serve):
    return serve(
        {"/fine": page("/x"), "/moved": redirect("/fine"), "/access_blocked": Reply(status=403), "/logo.png": PNG}
    )


@pytest.fixture
def secure_site(serve):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("site.test").configure_cert(context)
    return serve({}, tls=context)


def findings(result):
    refresh(result.id, "audit")
    return sql("SELECT * FROM audit WHERE crawl_id = %s", result.id)


def test_a_clean_site_gives_no_findings(cli, crawl, secure_site, outside):
    publish(secure_site, healthy_pages(outside.url))
    result = crawl(secure_site, **THOROUGH)
    assert findings(result) == []
    assert "no findings" in cli("audit", "--fail-on", "notice").stderr
    assert sorted(outside.paths) == ["/fine", "/moved", "/robots.txt"]
    assert all(path.startswith("/") for path in result.pages)


def test_each_planted_fault_gives_its_own_finding(crawl, secure_site, outside):
    publish(secure_site, healthy_pages(outside.url) | planted_pages(secure_site, outside.url, outside.url))
    found = findings(crawl(secure_site, **THOROUGH))
    expected = {(check.name, check.name) for check in CHECKS}
    expected |= {
        (name, name + "?2")
        for name in ("title_duplicate", "description_duplicate", "duplicate_exact", "duplicate_near")
    }
    assert {(finding["check_name"], finding["url"].rpartition("/")[2]) for finding in found} == expected
    (broken,) = (finding for finding in found if finding["check_name"] == "broken_page")
    assert {"url": secure_site.url, "anchor": "to /broken_page"} in broken["linked_from"]


def test_a_broken_page_behind_a_redirect_names_the_link_to_the_redirect(serve, crawl):
    site = serve({"/": good("home", "/old"), "/old": redirect("/gone")})
    (broken,) = (finding for finding in findings(crawl(site)) if finding["check_name"] == "broken_page")
    assert broken["linked_from"] == [{"url": site.url, "anchor": "to /old"}]


def test_outside_links_are_broken_or_blocked(serve, crawl):
    statuses = {200: "ok", 404: "broken", 500: "broken", 401: "blocked", 403: "blocked", 999: "blocked"}
    other, dead = serve({f"/{status}": Reply(status=status) for status in statuses}), serve({})
    limiting = serve({"*": Reply(status=429, headers={"Retry-After": "0"})})
    dead.close()
    verdicts = {f"{other.url}{status}": verdict for status, verdict in statuses.items()}
    verdicts |= {dead.url: "broken", limiting.url: "blocked"}
    result = crawl(serve({"/": page(*verdicts, *verdicts)}), check_external=True, max_retries=0)
    assert {
        row["url"]: row["verdict"] for row in sql("SELECT * FROM checked_urls WHERE crawl_id = %s", result.id)
    } == verdicts
    assert len(other.paths) == len(statuses) + 1


def test_the_audit_is_a_gate_and_comes_in_several_formats(cli, serve, crawl, tmp_path):
    crawl(serve({"/": good("home", "/a", body='<a href="/gone">=1+1 &lt;script></a>'), "/a": good("a", h1="")}))
    assert "from http://" in cli("audit", "--fail-on", "error", status=1).stdout
    cli("audit", "--fail-on", "error", "--ignore", "broken_page")
    cli("audit", "--fail-on", "warning", "--ignore", "broken_page", status=1)
    assert [(group["check"], group["count"]) for group in json.loads(cli("audit", "--json").stdout)] == [
        ("broken_page", 1),
        ("h1_missing", 1),
    ]
    assert next(csv.DictReader(io.StringIO(cli("audit", "--format", "csv").stdout)))["anchors"] == "'=1+1 <script>"
    cli("audit", "--output", "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "=1+1 &lt;script&gt;" in report
    assert "<script" not in report
    assert "<link" not in report


def test_reports_work_on_a_running_crawl(cli, serve, start):
    running = start(serve(fan(2000)), delay=0.05).until_fetched(3)
    assert "The crawl is running" in cli("audit").stderr
    assert json.loads(cli("rank", "--json").stdout)[0]["rank"] > 0
    assert json.loads(cli("duplicates", "--json").stdout)[0]["kind"] == "exact"
    assert running.status.state == "running"


@pytest.mark.parametrize(
    ("code", "is_valid"),
    [
        ("en", True),
        ("zh-Hant-TW", True),
        ("X-Default", True),
        ("en-UK", False),
        ("en_US", False),
        ("jp", False),
        ("eng", False),
    ],
)
def test_language_codes(code, is_valid):
    assert is_language_code(code) is is_valid
