"""Builds the data for the charts that static/charts.js draws."""

from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from crawlyard.reports.status import Period

from .wording import decoded

Chart = dict[str, Any]
MAX_TILES = 60
_HEALTH_MARKS = {"ok": "", "partial": " (partial)", "failed": " (failed)"}
_TILE_COUNTS = ("pages", "not_checked", "errors", "warnings")
_STATUS_COLOURS = {"2xx": "good", "3xx": "info", "4xx": "warn", "5xx": "bad"}


def _series(name: str, colour: str, values: list[Any], shape: str = "line") -> Chart:
    return {"name": name, "colour": colour, "values": values, "shape": shape}


def over_time(periods: list[Period], is_running: bool) -> dict[str, Chart]:
    """Returns a crawl's time series charts, by title. Periods without data count as zero."""
    if len(periods) < 2:
        return {}
    start, step = periods[0].at, timedelta(seconds=periods[0].seconds)
    known = {period.at: period for period in periods}
    end = max(datetime.now(UTC) - step, periods[-1].at) if is_running else periods[-1].at
    # To draw a gap, only its first and last periods are needed.
    edges = {at + side for at in known for side in (-step, step)} | {end}
    times = sorted(known.keys() | {at for at in edges if start < at <= end})

    def rates(count: str) -> list[Any]:
        return [(at, round(getattr(known[at], count) / step.seconds, 2) if at in known else 0) for at in times]

    speed = [(at, known[at].pages_per_second if at in known else 0) for at in times]
    latency = [(each.at, round(each.latency * 1000)) for each in periods if each.latency is not None]
    statuses = [_series(name, colour, rates(f"status_{name}"), "bar") for name, colour in _STATUS_COLOURS.items()]
    series = {
        "Pages per second": [_series("Pages per second", "accent", speed)],
        "Queued URLs": [_series("URLs", "accent", [(each.at, each.queued) for each in periods])],
        "Response time (ms)": [_series("ms", "accent", latency)],
        "Responses per second": statuses,
    }
    return {title: {"kind": "time", "series": each} for title, each in series.items()}


def by_depth(crawl_id: int, depths: list[dict[str, Any]], deepest: int) -> Chart:
    filters = [f"{'min_depth' if row['depth'] == deepest else 'depth'}={row['depth']}" for row in depths]
    return {
        "kind": "categories",
        "labels": [f"{row['depth']}{'+' if row['depth'] == deepest else ''}" for row in depths],
        "links": [f"/crawls/{crawl_id}/pages?state=not_skipped&{each}" for each in filters],
        "series": [_series("Pages", "accent", [row["pages"] for row in depths], "bar")],
    }


def history(runs: list[dict[str, Any]]) -> Chart:
    return {
        "kind": "categories",
        "labels": [f"#{run['id']}{_HEALTH_MARKS[run['health']]}, {run['created_at']:%d %b}" for run in runs],
        "links": [f"/crawls/{run['id']}" for run in runs],
        "series": [
            _series("URLs fetched", "accent", [run["fetched"] for run in runs], "bar"),
            _series("Errors", "bad", [run["errors"] for run in runs]) | {"has_own_axis": True},
        ],
    }


def treemap(crawl_id: int, prefix: str, rows: list[dict[str, Any]]) -> Chart:
    rows = sorted((row for row in rows if row["pages"]), key=lambda row: (-row["pages"], -row["errors"]))

    def tree_link(folder: str) -> str:
        return f"/crawls/{crawl_id}/tree?{urlencode({'prefix': folder})}"

    tiles = []
    for row in rows[:MAX_TILES]:
        label = decoded(row["name"])[:80] or "(index page)"
        link = tree_link(row["url"]) if row["is_folder"] else f"/pages/{row['id']}"
        tiles.append({name: row[name] for name in _TILE_COUNTS} | {"name": label, "link": link})
    if rest := rows[MAX_TILES:]:
        sums = {name: sum(row[name] for row in rest) for name in _TILE_COUNTS}
        tiles.append(sums | {"name": f"{len(rest):,} others", "link": f"{tree_link(prefix)}#list"})
    return {"kind": "tiles", "tiles": tiles}
