"""The geometry of the charts. They are drawn as SVG on the server, so they need no script and follow the theme."""

import math
from dataclasses import dataclass
from datetime import datetime

from crawlyard.api.results import Period

WIDTH, HEIGHT = 600, 100
STATUS_CLASSES = ("2xx", "3xx", "4xx", "5xx")


@dataclass
class Chart:
    title: str
    top: float
    latest: float
    unit: str
    start: datetime
    end: datetime
    line: str = ""
    bars: list[tuple[str, float, float, float, float]] | None = None  # class, x, y, width, height


def _round_up(number: float) -> float:
    scale = 10.0 ** math.floor(math.log10(number or 1))
    return next(step * scale for step in (1, 1.5, 2, 3, 5, 10) if step * scale >= number)


def _offsets(periods: list[Period]) -> list[float]:
    """Returns each period's distance from the first, in periods, so that a pause shows as a gap."""
    return [(period.at - periods[0].at).total_seconds() / period.seconds for period in periods]


def _line(
    title: str, periods: list[Period], key: str, unit: str = "", factor: float = 1, *, idle_is_zero: bool = False
) -> Chart:
    points = [
        (x, getattr(period, key) * factor)
        for x, period in zip(_offsets(periods), periods, strict=True)
        if getattr(period, key) is not None
    ]
    if idle_is_zero:
        known = dict(points)
        points = [(x, known.get(x, 0)) for x in range(int(points[-1][0]) + 1)]
    top, span = _round_up(max((y for _, y in points), default=0)), max(_offsets(periods)[-1], 1)
    line = " ".join(f"{WIDTH * x / span:.1f},{HEIGHT * (1 - y / top):.1f}" for x, y in points)
    return Chart(title, top, points[-1][1] if points else 0, unit, periods[0].at, periods[-1].at, line)


def _statuses(periods: list[Period]) -> Chart:
    rates = [[getattr(period, f"status_{name}") / period.seconds for name in STATUS_CLASSES] for period in periods]
    top, width = _round_up(max(map(sum, rates))), WIDTH / (_offsets(periods)[-1] + 1)
    bars = [
        (
            name,
            round(x * width, 1),
            round(HEIGHT * (1 - sum(stack[: index + 1]) / top), 1),
            round(width * 0.85, 1),
            round(HEIGHT * stack[index] / top, 1),
        )
        for x, stack in zip(_offsets(periods), rates, strict=True)
        for index, name in enumerate(STATUS_CLASSES)
        if stack[index]
    ]
    return Chart("Status codes", top, sum(rates[-1]), "/s", periods[0].at, periods[-1].at, bars=bars)


def charts(periods: list[Period]) -> list[Chart]:
    if len(periods) < 2:
        return []
    return [
        _line("Pages a second", periods, "pages_per_second", "/s", idle_is_zero=True),
        _line("Frontier", periods, "queued"),
        _line("Latency", periods, "latency", " ms", 1000),
        _statuses(periods),
    ]
