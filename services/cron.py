"""Checks cron schedules, and finds their next run."""

import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from crawlyard.runtime.errors import UsageError

_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_LONGEST_STEPS = {"minute": 60, "hour": 24, "day of month": 31, "month": 12, "day of week": 7}
_STAR = re.compile(r"^\*(?![0-9])")


def first_run(cron: str, timezone: str, after: datetime) -> datetime:
    """Returns the first run of a new schedule. It refuses lines that would not run when their writer expects."""
    fields = _fields(cron)
    if cron.strip().startswith("@") and cron.strip().lower() not in _ALIASES:
        raise _invalid(cron, f"the aliases are {', '.join(_ALIASES)}")
    if len(fields) != len(_LONGEST_STEPS):  # a sixth field means seconds to some programs, and years to others
        raise _invalid(cron, f"it must have five fields: {', '.join(_LONGEST_STEPS)}")
    for field, (name, longest) in zip(fields, _LONGEST_STEPS.items(), strict=True):
        if any(float(step) > longest for step in re.findall(r"/([0-9]+)", field)):  # `*/90` would run every hour
            raise _invalid(cron, f"a step in the {name} field can be at most {longest}")
    return next_run(cron, timezone, after)


def next_run(cron: str, timezone: str, after: datetime) -> datetime:
    """Returns the first time after `after` that a schedule names, in UTC."""
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        message = f"Unknown time zone {timezone[:60]!r}. Use a name such as Europe/Berlin or UTC."
        raise UsageError(message, "timezone") from None
    fields = _fields(cron)
    if len(fields) == len(_LONGEST_STEPS) and fields[1] not in ("*", "*/1"):
        # cronsim runs a line once for each time on the clock only if neither its minute nor its hour starts with a star.
        fields[:2] = _STAR.sub("0-59", fields[0]), _STAR.sub("0-23", fields[1])
    try:
        runs = (run.astimezone(UTC) for run in CronSim(" ".join(fields), after.astimezone(zone)))
        # During the second pass through a repeated hour, cronsim first gives the times of the first pass.
        return next(run for run in runs if run > after)
    except (CronSimError, StopIteration) as error:
        raise _invalid(cron, str(error).lower() or "it matches no future date") from None


def _fields(cron: str) -> list[str]:
    return _ALIASES.get(cron.strip().lower(), cron).split()


def _invalid(cron: str, cause: str) -> UsageError:
    message = f"{cron[:100]!r} is not a valid cron schedule ({cause}). For Mondays at 03:00, use '0 3 * * 1'."
    return UsageError(message, "cron")
