"""Changing a schedule with the command, the Python API and REST, and what its runs then do."""

from datetime import UTC

import pytest

from crawlyard.api import UsageError
from crawlyard.crawling.options.model import CrawlOptions
from crawlyard.reports.schedules import list_schedules
from crawlyard.services import control, schedules
from crawlyard.services.crawl_requests.request import CrawlRequest
from crawlyard.services.crawl_requests.storage import options_of
from tests.support.crawls import execute, sql
from tests.support.members import Members
from tests.support.schedules import next_run
from tests.support.site import fan

YEARLY = "0 3 1 1 *"


@pytest.fixture
def scheduled(yard, serve, crawl):
    """A site that has been crawled with a cookie, and is scheduled under its host's name."""
    site = serve(fan(2))
    yard.add_schedule(crawl=crawl(site, cookie=["sid=old"], max_pages=2).id, cron=YEARLY, keep=5)
    yield site
    yard.remove_schedule(site.host)


def options_of_schedule(name):
    return schedules.read_schedule(name)[1].options


def test_each_interface_changes_only_what_it_is_given(scheduled, cli, yard, client, tmp_path):
    name = scheduled.host
    said = cli("schedule", "set", name, "--tz", "Europe/Berlin", "--max-pages", "none").stderr
    assert "-01-01 03:00 Europe/Berlin" in said
    assert yard.change_schedule(name, keep=None, timeout=7).keep is None
    changed = client.patch(f"/api/schedules/{name}", json={"cron": "0 5 1 1 *", "options": {"depth": 3}})
    assert (changed.json()["timezone"], list_schedules(name)[0].next_at.astimezone(UTC).hour) == ("Europe/Berlin", 4)
    options = options_of_schedule(name)
    assert (options.max_pages, options.timeout, options.depth, options.cookie) == (None, 7, 3, ("sid=old",))

    (tmp_path / "new.toml").write_text("name = 'another'\n[crawl]\ndelay = 0")
    assert "these no longer apply: --depth, --timeout" in cli("schedule", "set", name, "--config", "new.toml").stderr
    assert (next_run(name).status.name, "Cookie" in scheduled.requests[-1].headers) == (name, False)


def test_a_bad_change_changes_nothing(scheduled, cli, yard, client):
    name, before = scheduled.host, list_schedules(scheduled.host)
    assert "at least one thing" in cli("schedule", "set", name, status=2).stderr
    assert "not a valid" in cli("schedule", "set", name, "--keep", "few", status=2).stderr
    assert "There is no schedule" in cli("schedule", "set", "nowhere", "--keep", "1", status=1).stderr
    with pytest.raises(UsageError, match="--render"):
        yard.change_schedule(name, cron="@daily", click="a")
    for body, field in (
        ({"cron": ""}, "cron"),
        ({"keep": 0}, "keep"),
        ({"options": {"parser": "os:system"}}, "parser"),
    ):
        assert client.patch(f"/api/schedules/{name}", json=body).json()["field"] == field
    assert list_schedules(name) == before


def test_only_credentials_carry_over_from_a_run_and_the_runs_stay_one_user(scheduled, cli, yard):
    name, first = scheduled.host, next_run(scheduled.host)
    said = cli("set", first.id, "--cookie", "sid=new", "--max-pages", "3").stderr
    assert ("will use the new credentials too" in said, "keeps its own options" in said) == (True, True)
    second = next_run(name)
    assert (scheduled.requests[-1].headers["Cookie"], second.status.options["max_pages"]) == ("sid=new", 2)
    yard.change_schedule(name, cookie=["sid=newer"])
    assert next_run(name).status.corpus_note is None
    assert len(sql("SELECT DISTINCT identity FROM crawls WHERE name = %s AND id >= %s", name, first.id)) == 1
    assert f"The schedule {name} is kept" in cli("delete", first.id).stderr


@pytest.mark.parametrize("options", ["cookie = 'sid=other'", ""])
def test_credentials_do_not_carry_over_to_a_schedule_that_now_crawls_another_site(
    scheduled, serve, cli, tmp_path, options
):
    run = next_run(scheduled.host)
    (tmp_path / "other.toml").write_text(f"urls = '{serve({}).url}'\n[crawl]\n{options}")
    cli("schedule", "set", scheduled.host, "--config", "other.toml")
    control.change_options(run.id, {"cookie": ["sid=new"]})
    assert (options_of(run.id).cookie, "sid=new" in options_of_schedule(scheduled.host).cookie) == (("sid=new",), False)


def test_a_paused_run_gets_new_credentials_only_if_they_are_for_its_site(serve, crawl, yard, cli, tmp_path):
    members, other = Members(serve, pages=1), Members(serve, pages=1)
    name = yard.add_schedule(crawl=crawl(members.site, **members.options).id, cron=YEARLY).name
    members.password = "changed"
    run = next_run(name)

    def configure(site, password):
        config = (
            f"urls = '{site.url}'\n[crawl]\nlogin = '{site.url}login'\nlogin_field = ['user=editor', 'pw={password}']"
        )
        (tmp_path / "new.toml").write_text(config)
        cli("schedule", "set", name, "--config", "new.toml")
        return options_of(run.id).login_fields

    cli("schedule", "set", name, "--login-field", "pw=alone")
    assert (
        options_of(run.id).login_fields == options_of_schedule(name).login_fields == {"user": "editor", "pw": "alone"}
    )
    assert configure(members.site, "from a file")["pw"] == "from a file"
    assert configure(other.site, "for another site")["pw"] == "from a file"
    cli("schedule", "set", name, "--login-field", "pw=still for another site")
    assert options_of(run.id).login_fields["pw"] == "from a file"
    yard.remove_schedule(name)


def test_an_overdue_schedule_is_stalled(no_workers):
    request = CrawlRequest(CrawlOptions(), ["http://127.7.0.1:9/"])
    name = schedules.add_schedule(request, YEARLY, "UTC", None).name
    execute("UPDATE schedules SET next_at = now() - interval '5 min'")
    assert list_schedules(name)[0].stalled == "The next run is 5 min overdue, and no worker has started it."
    run = schedules.fire_due_schedule()
    assert list_schedules(name)[0].stalled is None
    execute("UPDATE schedules SET next_at = now() - interval '5 min'")
    assert list_schedules(name)[0].stalled.endswith(f"because crawl {run} is still running.")
    schedules.remove_schedule(name)
