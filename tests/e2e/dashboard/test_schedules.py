"""Schedules are added, edited and removed on screen, and say when they are stalled."""

import pytest
from playwright.sync_api import expect

from crawlyard.reports.schedules import list_schedules
from tests.support.crawls import execute, sql
from tests.support.members import Members
from tests.support.schedules import next_run
from tests.support.site import fan

from .steps import button, expand, field, link


@pytest.fixture(autouse=True)
def no_schedules_are_left(celery_setup):
    yield
    execute("DELETE FROM schedules")


def test_a_crawl_is_scheduled_edited_and_unscheduled(tab, serve, crawl):
    site = serve(fan(3))
    first = crawl(site, name="on screen")
    tab.goto(f"/crawls/{first.id}/settings")
    link(tab, "add a schedule").click()
    labels = ("Custom cron expression", "Runs to keep")
    field(tab, "Time zone").select_option("Europe/Berlin")
    for label in labels:
        field(tab, label).fill("soon")
    button(tab, "Add schedule").click()
    expect(tab.get_by_role("alert")).to_contain_text("2 marked fields")
    for label, text in zip(labels, ("0 3 1 1 *", "4"), strict=True):
        field(tab, label).fill(text)
    button(tab, "Add schedule").click()
    expect(tab.get_by_role("row", name="on screen")).to_contain_text("01-01 02:00:00 UTC")

    link(tab, "Edit the schedule of on screen").click()
    expect(field(tab, "Runs to keep")).to_have_value("4")
    field(tab, "Custom cron expression").fill("0 5 1 1 *")
    expand(tab, "Limits")
    field(tab, "Maximum pages").fill("2")
    button(tab, "Save").click()
    expect(tab.get_by_role("row", name="on screen")).to_contain_text("01-01 04:00:00 UTC")
    run = next_run("on screen", site.origin)
    assert (run.status.counts["fetched"], list_schedules("on screen")[0].keep) == (2, 4)
    expect(tab.get_by_role("row", name="on screen")).to_contain_text(f"#{run.id} partial")  # without a reload
    link(tab, "Edit the schedule of on screen").click()
    expect(field(tab, "When")).to_have_value("")
    field(tab, "When").select_option("0 3 1 * *")
    button(tab, "Save").click()
    expect(tab.get_by_role("row", name="on screen")).to_contain_text("On the 1st of each month")

    tab.goto(f"/crawls/{first.id}/delete")
    expect(tab.get_by_text("The schedule on screen is kept")).to_be_visible()
    link(tab, "Schedules").last.click()
    tab.once("dialog", lambda dialog: dialog.accept())
    button(tab, "Remove the schedule of on screen").click()
    expect(tab.get_by_text("The schedule was removed")).to_be_visible()
    assert not sql("SELECT FROM schedules WHERE name = 'on screen'")


def test_a_stalled_schedule_says_why_and_a_new_password_alone_carries_over(tab, serve, crawl, yard):
    members = Members(serve, pages=1)
    name, origin = members.site.host, members.site.origin
    yard.add_schedule(crawl=crawl(members.site, **members.options).id, cron="0 3 1 1 *")
    members.password = "second"
    paused = next_run(name, origin)
    tab.goto("/schedules")
    row = tab.get_by_role("row", name=name)
    expect(row).to_contain_text("stalled")
    expect(row).to_contain_text(f"No run can start while crawl {paused.id} is paused because")
    link(tab, "Open the crawl").click()
    link(tab, "Settings").first.click()
    expect(tab.get_by_text("Saved, and hidden: user, pw.")).to_be_visible()
    field(tab, "Login fields").fill("pw=second")
    button(tab, "Save").click()
    expect(tab.get_by_text(f"The schedule {name} will use the new credentials too.")).to_be_visible()
    button(tab, "Resume").click()
    expect(tab.locator("h1")).to_contain_text("finished")
    assert next_run(name, origin).pages["/1"]["title"] == "Inside"

    # The correction also works from the other side.
    members.password = "third"
    paused = next_run(name, origin)
    tab.goto(f"/schedules/{list_schedules(name)[0].id}")
    expand(tab, "Login")
    field(tab, "Login fields").fill("pw=third")
    button(tab, "Save").click()
    expect(row).to_contain_text("It has been given new credentials since. Resume or cancel that crawl.")
    link(tab, "Open the crawl").click()
    button(tab, "Resume").click()
    expect(tab.locator("h1")).to_contain_text("finished")
    assert (members.posts[-1]["user"], members.posts[-1]["pw"]) == ("editor", "third")
    assert list_schedules(name)[0].stalled is None
