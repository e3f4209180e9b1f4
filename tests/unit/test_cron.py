"""Cron schedules: which lines are accepted, and when they run."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from crawlyard.runtime.errors import UsageError
from crawlyard.services.cron import first_run, next_run

NOW = datetime(2026, 7, 1, 12, tzinfo=UTC)  # a Wednesday


def runs_on(day, cron, zone):
    """Returns the runs of one local day, as a worker that starts each run a few seconds late would see them."""
    start = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone))
    now, runs = start.astimezone(UTC) - timedelta(seconds=1), []
    while (run := next_run(cron, zone, now)) < start + timedelta(days=1):
        assert run > now
        runs.append(run)
        now = run + timedelta(seconds=3)
    return runs


@pytest.mark.parametrize(
    ("day", "zone", "cron", "expected"),
    [
        ("2026-07-01", "Europe/Berlin", "30 2 * * *", "02:30+0200"),
        ("2026-10-25", "Europe/Berlin", "30 2 * * *", "02:30+0200"),
        ("2026-10-25", "Europe/Berlin", "*/30 2 * * *", "02:00+0200 02:30+0200"),
        ("2026-10-25", "Europe/Berlin", "0 2-3 * * *", "02:00+0200 03:00+0100"),
        ("2026-03-29", "Europe/Berlin", "30 2 * * *", "03:00+0200"),
        ("2026-03-29", "Europe/Berlin", "*/30 2 * * *", "03:00+0200"),
        ("2026-11-01", "America/New_York", "30 1 * * *", "01:30-0400"),
        ("2026-11-01", "America/Havana", "0 */12 * * *", "00:00-0400 12:00-0500"),
        ("2026-09-06", "America/Santiago", "@daily", "01:00-0300"),
        ("2026-04-05", "Australia/Lord_Howe", "45 1 * * *", "01:45+1100"),
    ],
)
def test_a_time_of_day_runs_once_when_the_clocks_change(day, zone, cron, expected):
    assert [f"{run.astimezone(ZoneInfo(zone)):%H:%M%z}" for run in runs_on(day, cron, zone)] == expected.split()


@pytest.mark.parametrize(("day", "hours"), [("2026-03-29", 23), ("2026-10-25", 25)])
def test_an_hourly_schedule_keeps_its_interval_when_the_clocks_change(day, hours):
    runs = runs_on(day, "@hourly", "Europe/Berlin")
    assert [later - earlier for earlier, later in pairwise(runs)] == [timedelta(hours=1)] * (hours - 1)


def test_a_run_that_starts_late_in_the_repeated_hour_is_not_due_again():
    second_pass = datetime.fromisoformat("2026-10-25T02:10+01:00")
    assert next_run("30 2 * * *", "Europe/Berlin", second_pass) == datetime.fromisoformat("2026-10-26T02:30+01:00")


@pytest.mark.parametrize(
    ("cron", "expected"),
    [
        ("@hourly", "2026-07-01T13:00Z"),
        ("@midnight", "2026-07-02T00:00Z"),
        (" @Daily ", "2026-07-02T00:00Z"),
        ("@weekly", "2026-07-05T00:00Z"),
        ("@monthly", "2026-08-01T00:00Z"),
        ("@yearly", "2027-01-01T00:00Z"),
        ("@annually", "2027-01-01T00:00Z"),
        ("*/60 */24 * * fri", "2026-07-03T00:00Z"),
    ],
)
def test_accepted_lines(cron, expected):
    assert first_run(cron, "UTC", NOW) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    ("cron", "cause"),
    [
        ("0 3 * * 1 *", "five fields"),
        ("0 0 10,13,17 * * ?", "five fields"),
        ("0 45 20 ? * FRI *", "five fields"),
        ("", "five fields"),
        ("@reboot", "the aliases are @hourly"),
        ("@every 5m", "the aliases are @hourly"),
        ("*/90 * * * *", "minute field can be at most 60"),
        ("0 */48 * * *", "hour field can be at most 24"),
        ("0 0 31 2 *", "bad day-of-month"),
        ("*5 3 * * *", "bad minute"),
        ("0 2* * * *", "bad hour"),
    ],
)
def test_refused_lines(cron, cause):
    with pytest.raises(UsageError, match=cause):
        first_run(cron, "UTC", NOW)


@pytest.mark.parametrize(
    ("cron", "expected"), [("0 30 3 * * *", "2026-07-02T03:30Z"), ("*/90 * * * *", "2026-07-01T13:00Z")]
)
def test_a_stored_schedule_keeps_running_even_if_a_new_one_would_be_refused(cron, expected):
    assert next_run(cron, "UTC", NOW) == datetime.fromisoformat(expected)
