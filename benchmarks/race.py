"""crawlyard and its peers on the same sites, in alternating runs."""

import json
import shutil
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from benchmarks.chart import bar_chart
from benchmarks.heavy_sites import write_heavy_sites
from benchmarks.measure import Cost, Row, measure
from benchmarks.saved_pages import write_copies
from benchmarks.sites import DOC_SITES, nginx, nginx_sites, write_shop
from tests.support.processes import CRAWLYARD, clean_environment, run

PEERS_FOLDER = Path(__file__).with_name("peers")
TWICE, TUTORIAL = "Scrapy, 2 processes", "Scrapy, tutorial"
PEERS = {
    "Scrapy, tuned": "scrapy_tuned.py",
    TWICE: "scrapy_twice.py",
    "Crawlee": "crawlee_parsel.py",
    TUTORIAL: "scrapy_tutorial.py",
}
CEILING = "bare loop, stores nothing"
SHOP_PAGES = 20_000
# A saved bot wall is parsed like any page, and the peers do not tell it from one.
_PARSED = "SELECT url FROM pages WHERE (ok AND word_count IS NOT NULL) OR reason = 'access_blocked'"


@dataclass
class Settings:
    work: Path
    runs: int
    slow_runs: int
    chart: Path | None
    pages: Path | None = None  # a folder of saved pages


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


@cache
def peer_python() -> Path:
    """The peers get an environment of their own, so that their versions do not bind ours."""
    python = Path(sys.prefix) / "peers" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", python.parents[1]], check=True)
    subprocess.run([python, "-m", "pip", "install", "-qq", "-r", PEERS_FOLDER / "requirements.txt"], check=True)
    return python


@dataclass
class Standings:
    """Each contender's medians."""

    rates: dict[str, float] = field(default_factory=dict)  # pages a second
    cpu_ms: dict[str, float] = field(default_factory=dict)  # a page
    peak_mb: dict[str, float] = field(default_factory=dict)
    bytes_per_page: float = 0


def _urls_read_by(script: str, arguments: list[str], work: Path, costs: list[Cost]) -> set[str]:
    """Runs a peer, adds its cost to `costs`, and returns the URLs in its output."""
    costs.append(measure([peer_python(), PEERS_FOLDER / script, work / "peer.jsonl", *arguments]))
    urls = set()
    for output in work.glob("peer.jsonl*"):
        with output.open() as lines:
            urls |= {json.loads(line)["url"].partition("#")[0] for line in lines}
        output.unlink()
    return urls


def race(title: str, seeds: list[str], settings: Settings, *, follows_all: bool = True) -> Standings:
    """Prints a table of the contenders. Without `follows_all`, only the seeds' own links are followed."""
    work, costs = settings.work, defaultdict[str, list[Cost]](list)
    for number in range(settings.runs):
        env = fresh_home(work)
        depth = [] if follows_all else ["--depth", "1"]
        costs["crawlyard"].append(measure([*CRAWLYARD, "crawl", *seeds, "--delay", "0", *depth], env))
        ours = {str(row["url"]) for row in ask(env, _PARSED)}
        for name, script in PEERS.items():
            if (name == TUTORIAL and number >= settings.slow_runs) or (name == TWICE and len(seeds) == 1):
                continue
            theirs = _urls_read_by(script, ["all" if follows_all else "seeds", *seeds], work, costs[name])
            if theirs != ours:
                raise RuntimeError(f"{name} got other pages than crawlyard: {sorted(theirs ^ ours)[:10]}")
        (work / "urls.txt").write_text("\n".join(ours))
        costs[CEILING].append(measure([sys.executable, PEERS_FOLDER / "ceiling.py", work / "urls.txt"]))
    standings = Standings(bytes_per_page=bytes_per_page(env, len(ours)))
    print(f"\n{title}: {len(ours):,} pages, {standings.bytes_per_page:,.0f} database bytes a page\n")
    print("| | seconds (range) | pages/s | CPU ms a page | peak MB |\n|---|--:|--:|--:|--:|")
    for name, runs in costs.items():
        times = [cost.seconds for cost in runs]
        rate = standings.rates[name] = len(ours) / statistics.median(times)
        cpu = standings.cpu_ms[name] = statistics.median(cost.cpu_seconds for cost in runs) * 1000 / len(ours)
        peak = standings.peak_mb[name] = statistics.median(cost.peak_mb for cost in runs)
        spread = f"{statistics.median(times):.1f} ({min(times):.1f}–{max(times):.1f})"
        print(f"| {name} | {spread} | {rate:,.0f} | {cpu:.2f} | {peak:,.0f} |", flush=True)
    return standings


def _against_scrapy(work: str, standings: Standings, times: float) -> Row:
    ours, theirs = standings.rates["crawlyard"], standings.rates["Scrapy, tuned"]
    measured = f"{ours / theirs:.1f}× ({ours:,.0f} against {theirs:,.0f} pages/s)"
    return Row(work, f"{times}× tuned Scrapy", measured, ours >= times * theirs)


def real_pages(settings: Settings) -> Iterator[Row]:
    assert settings.pages
    roots = write_copies(settings.pages, settings.work / "saved")
    with nginx_sites(roots, settings.work, is_gzipped=True) as addresses:
        standings = race("Saved pages", [address + "index.html" for address in addresses], settings, follows_all=False)
    shutil.rmtree(settings.work / "saved")
    if settings.chart:
        rates = {name: rate for name, rate in standings.rates.items() if name != CEILING}
        settings.chart.write_text(bar_chart("Real pages a second", rates))
    yield _against_scrapy("saved pages", standings, 1.9)
    ours, theirs = standings.cpu_ms["crawlyard"], standings.cpu_ms["Scrapy, tuned"]
    yield Row("saved pages: CPU a page", "no more than Scrapy", f"{ours:.1f} against {theirs:.1f} ms", ours <= theirs)
    size, peak = standings.bytes_per_page, standings.peak_mb["crawlyard"]
    yield Row("saved pages: database bytes a page", "45,000", f"{size:,.0f}", size <= 45_000)
    yield Row("saved pages: peak memory", "550 MB", f"{peak:,.0f} MB", peak <= 550)


def heavy_sites(settings: Settings) -> Iterator[Row]:
    assert settings.pages
    if not (roots := write_heavy_sites(settings.pages, settings.work / "heavy")):
        sys.exit(f"No page in {settings.pages} has a <nav> with links. Choose a folder with more pages.")
    with nginx_sites(roots, settings.work, is_gzipped=True) as addresses:
        standings = race("Sites of heavy pages", [address + "0.html" for address in addresses], settings)
    shutil.rmtree(settings.work / "heavy")
    yield _against_scrapy("sites of heavy real pages", standings, 3)


def generated_site(settings: Settings) -> Iterator[Row]:
    write_shop(settings.work / "shop", SHOP_PAGES)
    with nginx(settings.work / "shop", settings.work) as address:
        standings = race("A generated site", [address + "0.html"], settings)
    shutil.rmtree(settings.work / "shop")
    yield _against_scrapy(f"a generated site, {SHOP_PAGES:,} pages of 20 KB with 50 links", standings, 5)
    peak = standings.peak_mb["crawlyard"]
    yield Row("a generated site: peak memory", "500 MB", f"{peak:,.0f} MB", peak <= 500)


def docs(settings: Settings) -> Iterator[Row]:
    for package, folder in DOC_SITES.items():
        with nginx(folder, settings.work) as address:
            yield _against_scrapy(package, race(package, [address + "index.html"], settings), 2.5)
