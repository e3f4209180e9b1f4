"""How well the stores of one crawl run side by side."""

import contextlib
import json
import statistics
import subprocess
import sys
from collections.abc import Iterator

from psycopg.conninfo import conninfo_to_dict

from benchmarks.measure import Row
from benchmarks.race import Settings
from benchmarks.sites import PROGRAMS, write_shop
from tests.support.cluster import Cluster
from tests.support.processes import LocalProcess, free_port, is_listening

PAGES = 5000
ROUND_TRIP_SECONDS = 0.005


def _measure(settings: Settings, processes: int, latency: float, name: str) -> dict[str, float]:
    with contextlib.closing(Cluster(settings.work / f"stores-{name}-{processes}-{latency}")) as cluster:
        port, direct = free_port(), conninfo_to_dict(cluster.database_url)
        command = [sys.executable, PROGRAMS / "slow_link.py", port, f"{direct['host']}/.s.PGSQL.5432"]
        link = LocalProcess(
            "link", [*command, latency], settings.work / "link.log", is_ready=lambda _: is_listening(port)
        )
        try:
            link.ready()
            address = f"postgresql://{direct['user']}@127.0.0.1:{port}/postgres" if latency else cluster.database_url
            driver = [sys.executable, PROGRAMS / "store_driver.py", settings.work / "few", str(processes), address]
            return dict(json.loads(subprocess.run(driver, env=cluster.env, check=True, stdout=subprocess.PIPE).stdout))
        finally:
            link.teardown()


def stores(settings: Settings) -> Iterator[Row]:
    write_shop(settings.work / "few", PAGES)
    runs = [str(number) for number in range(settings.runs)]
    share = statistics.median(_measure(settings, 1, 0, run)["locked_share"] for run in runs)
    yield Row("share of store time under the crawl's lock", "under 15%", f"{share:.0%}", share < 0.15)
    rates = [
        [_measure(settings, count, ROUND_TRIP_SECONDS, run)["pages_per_second"] for count in (1, 2, 4)] for run in runs
    ]
    one, two, four = map(statistics.median, zip(*rates, strict=True))
    measured = f"{two / one:.2f}× and {four / two:.2f}× ({one:.0f}, {two:.0f}, {four:.0f} pages/s)"
    work = "1, 2 and 4 store processes, 5 ms from Postgres"
    yield Row(work, "1.7× a doubling", measured, min(two / one, four / two) >= 1.7)
