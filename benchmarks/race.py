"""crawlyard and its peers on the same sites, in alternating runs."""

import json
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.chart import bar_chart
from benchmarks.measure import Cost, Row, measure
from benchmarks.sites import DOC_SITES, nginx, write_shop
from tests.support.processes import CRAWLYARD, clean_environment, run

PEERS_FOLDER = Path(__file__).with_name("peers")
PEERS = {"Scrapy, tuned": "scrapy_tuned.py", "Crawlee": "crawlee_parsel.py", "Scrapy, tutorial": "scrapy_tutorial.py"}
CEILING = "bare loop, stores nothing"
SHOP_PAGES = 20_000


@dataclass
class Settings:
    work: Path
    runs: int
    slow_runs: int
    chart: Path | None


def fresh_home(work: Path) -> dict[str, str]:
    """Its database exists, but the stack is down."""
    shutil.rmtree(work / "home", ignore_errors=True)
    env = clean_environment(home=work / "home")
    run("migrate", env=env)
    return env


def ask(env: dict[str, str], query: str) -> list[dict[str, object]]:
    return list(json.loads(run("sql", query, "--json", env=env).stdout))


def bytes_per_page(env: dict[str, str], pages: int) -> float:
    query = "SELECT sum(pg_total_relation_size(oid)) AS n FROM pg_class WHERE relnamespace = 'crawlyard'::regnamespace AND relkind = 'r'"
    return float(str(ask(env, query)[0]["n"])) / pages


def _peer_python() -> Path:
    """The peers get an environment of their own, so that their versions do not bind ours."""
    python = Path(sys.prefix) / "peers" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "-qq", "-r", PEERS_FOLDER / "requirements.txt"], check=True)
    return python


def race(title: str, seed: str, settings: Settings) -> dict[str, float]:
    """Prints a table, and returns each contender's pages a second."""
    work, python = settings.work, _peer_python()
    costs: dict[str, list[Cost]] = {name: [] for name in ("crawlyard", *PEERS, CEILING)}
    for number in range(settings.runs):
        env = fresh_home(work)
        costs["crawlyard"].append(measure([*CRAWLYARD, "crawl", seed, "--delay", "0"], env))
        ours = {str(row["url"]) for row in ask(env, "SELECT url FROM pages WHERE ok AND word_count IS NOT NULL")}
        for name in list(PEERS)[: None if number < settings.slow_runs else -1]:
            output = work / "peer.jsonl"
            output.unlink(missing_ok=True)
            costs[name].append(measure([python, PEERS_FOLDER / PEERS[name], seed, output]))
            with output.open() as lines:
                theirs = {json.loads(line)["url"].partition("#")[0] for line in lines}
            if theirs != ours:
                raise RuntimeError(f"{name} got other pages than crawlyard: {sorted(theirs ^ ours)[:10]}")
        (work / "urls.txt").write_text("\n".join(ours))
        costs[CEILING].append(measure([sys.executable, PEERS_FOLDER / "ceiling.py", work / "urls.txt"]))
    print(f"\n{title}: {len(ours):,} pages, {bytes_per_page(env, len(ours)):,.0f} database bytes a page\n")
    print("| | seconds (range) | pages/s | CPU ms a page | peak MB |\n|---|--:|--:|--:|--:|")
    rates = {}
    for name, runs in costs.items():
        if not runs:
            continue
        times = [cost.seconds for cost in runs]
        rates[name] = len(ours) / statistics.median(times)
        cpu = statistics.median(cost.cpu_seconds for cost in runs) * 1000 / len(ours)
        peak = statistics.median(cost.peak_mb for cost in runs)
        spread = f"{statistics.median(times):.1f} ({min(times):.1f}–{max(times):.1f})"
        print(f"| {name} | {spread} | {rates[name]:,.0f} | {cpu:.2f} | {peak:,.0f} |", flush=True)
    return rates


def _against_scrapy(work: str, rates: dict[str, float], times: int) -> Row:
    ours, theirs = rates["crawlyard"], rates["Scrapy, tuned"]
    return Row(
        work,
        f"{times}× tuned Scrapy",
        f"{ours / theirs:.1f}× ({ours:,.0f} against {theirs:,.0f} pages/s)",
        ours >= times * theirs,
    )


def one_site(settings: Settings) -> Iterator[Row]:
    write_shop(settings.work / "shop", SHOP_PAGES)
    with nginx(settings.work / "shop", settings.work) as address:
        rates = race("One site", address + "0.html", settings)
    shutil.rmtree(settings.work / "shop")
    if settings.chart:
        del rates[CEILING]
        settings.chart.write_text(bar_chart(f"Pages a second on one site of {SHOP_PAGES:,} pages", rates))
    yield _against_scrapy(f"one site, {SHOP_PAGES:,} pages of 20 KB with 50 links", rates, 5)


def docs(settings: Settings) -> Iterator[Row]:
    for package, folder in DOC_SITES.items():
        with nginx(folder, settings.work) as address:
            yield _against_scrapy(package, race(package, address + "index.html", settings), 2)
