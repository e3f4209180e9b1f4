"""Everything that reads a crawl's findings uses the audit settings of its config."""

import json
from pathlib import Path

import pytest

from crawlyard.api import CrawlHandle
from crawlyard.services.outbox.webhook import audit_of
from tests.support.crawls import sql
from tests.support.processes import wait_until
from tests.support.site import page

SETTINGS = """
[thresholds]
title_max_characters = 12
[severities]
title_too_long = "error"
[[accept]]
check = "broken_page"
url = "/legacy/"
"""


@pytest.fixture
def site(serve):
    return serve({"/": page("/legacy/a", title="Short enough")})


def crawl_with(cli, site, settings, command="crawl"):
    Path("shop.toml").write_text(f"urls = '{site.url}'\n[crawl]\ndelay = 0\n{settings}")
    done = cli(command, *[site.host] * (command == "recrawl"), "--config", "shop.toml", "--json")
    return CrawlHandle(json.loads(done.stdout)["id"])


def finding_changes(changes):
    return {
        (each.change, each.old or each.new, each.url.split("/", 3)[3]) for each in changes if "finding" in each.change
    }


def test_accepted_findings_trigger_no_alert_and_severities_apply_everywhere(cli, client, site):
    crawl_with(cli, site, SETTINGS)
    site.routes["/"] = page("/legacy/a", "/legacy/b", title="Short enough")
    quiet = crawl_with(cli, site, SETTINGS, "recrawl")
    assert not finding_changes(quiet.diff().changes)
    assert not audit_of(quiet.status())[0]["is_worse"]
    assert quiet.audit().accepted == {"broken_page": 2}
    assert not sql("SELECT 1 FROM audit WHERE crawl_id = %s AND check_name = 'broken_page'", quiet.id)

    site.routes["/"] = page("/legacy/a", "/legacy/b", title="Thirteen long")
    (worse := quiet.recrawl()).wait()
    assert "error" in worse.diff().conditions_met
    report, lines = audit_of(worse.status())
    assert [(each["check"], each["severity"]) for each in report["new_findings"]] == [("title_too_long", "error")]
    (title,) = [each.title for each in worse.audit(only=["title_too_long"]).checks]
    assert "12" in title
    assert f"• {title}: 1" in lines
    for screen in ("", "/audit", "/audit/title_too_long", "/diff"):
        wait_until(lambda screen=screen: title in client.get(f"/crawls/{worse.id}{screen}").text)
    assert f"New: {title}" in client.get(f"/crawls/{worse.id}").text


def test_changing_the_settings_neither_fixes_a_finding_nor_hides_a_new_one(cli, site):
    old = crawl_with(cli, site, "")
    site.routes["/"] = page("/legacy/a", "/lost", title="Short enough")
    new = crawl_with(cli, site, SETTINGS.replace("= 12", "= 11"), "recrawl")
    query = f"SELECT change, new FROM diff({old.id}, {new.id}) WHERE change LIKE 'finding%'"
    assert cli("sql", query, "--format", "csv").stdout.split()[1:] == ["finding_new,broken_page"]
    assert finding_changes(new.diff().changes) == {("finding_new", "broken_page", "lost")}
    assert [each.url for each in old.findings("broken_page")] == [site.url + "legacy/a"]


def test_another_file_applies_to_one_audit_and_set_makes_it_the_crawls_own(cli, site):
    crawl = crawl_with(cli, site, "")
    Path("audit.toml").write_text(SETTINGS)
    gate = "audit", crawl.id, "--check", "broken_page", "--fail-on", "error"
    cli(*gate, "--config", "audit.toml")
    cli(*gate, status=1)
    cli("set", crawl.id, "--config", "audit.toml")
    cli(*gate)
    assert crawl.status().options["delay"] == 0
