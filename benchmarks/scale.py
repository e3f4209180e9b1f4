"""Many domains, many pages, more workers, and the cost of doing nothing."""

import contextlib
import itertools
import shutil
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator

import psutil

from benchmarks.measure import Row, measure, memory_mb
from benchmarks.race import Settings, bytes_per_page, fresh_home
from benchmarks.sites import Origin, nginx, write_shop
from tests.support.cluster import Cluster
from tests.support.processes import CRAWLYARD, processes_of, run

MILLION = 1_000_000


def _polite_rate(settings: Settings, hang_every: int) -> tuple[float, float]:
    """Pages a second for each healthy domain, from the first request of all to the last; and the shortest gap."""
    with contextlib.closing(Origin(settings.work, domains=400, pages=60, latency=0.2, hang_every=hang_every)) as origin:
        flags = ["--delay", "1", *(["--max-time", "75", "--timeout", "20"] if hang_every else [])]
        measure([*CRAWLYARD, "crawl", *origin.seeds, *flags], fresh_home(settings.work))
        arrivals = list(origin.arrivals().values())
    healthy = [times for index, times in enumerate(arrivals) if not hang_every or index % hang_every]
    assert {len(times) for times in healthy} == {61}, "a healthy domain was not crawled whole"
    span = max(times[-1] for times in healthy) - min(times[0] for times in healthy)
    return 60 / span, min(later - earlier for times in arrivals for earlier, later in itertools.pairwise(times))


def domains(settings: Settings) -> Iterator[Row]:
    runs = [(_polite_rate(settings, 0), _polite_rate(settings, 20)) for _ in range(settings.runs)]
    rate, with_hanging = (statistics.median(pair[index][0] for pair in runs) for index in (0, 1))
    gap = min(result[1] for pair in runs for result in pair)
    yield Row(
        "400 domains, 200 ms latency, `--delay 1`",
        "90% of 400 pages/s, no gap broken",
        f"{rate:.0%} ({400 * rate:.0f} pages/s); shortest gap {gap:.3f} s",
        rate >= 0.9 and gap >= 1,
    )
    loss = 1 - with_hanging / rate
    yield Row("the same with 5% of the domains hanging", "the others lose under 10%", f"{loss:.1%}", loss < 0.1)


def million(settings: Settings) -> Iterator[Row]:
    env, samples, status_seconds = fresh_home(settings.work), [], []

    def sample(root: psutil.Process) -> None:
        family = root.children(recursive=True)
        samples.append([memory_mb(p for p in family if p.name().startswith(name)) for name in ("python", "redis")])
        if len(samples) % 15 == 0:
            status_seconds.append(measure([*CRAWLYARD, "status"], env).seconds)

    with contextlib.closing(Origin(settings.work, domains=1, pages=MILLION)) as origin:
        cost = measure([*CRAWLYARD, "crawl", *origin.seeds, "--delay", "0"], env, sample)
        (times,) = origin.arrivals().values()
    assert len(times) == MILLION + 1
    rates = [MILLION / 10 / (end - start) for start, end in itertools.pairwise(times[:: MILLION // 10])]
    first, last = rates[0], rates[-1]
    tenth = len(samples) // 10
    early, late = (
        [max(column) for column in zip(*part, strict=True)]
        for part in (samples[tenth : 4 * tenth], samples[-3 * tenth :])
    )
    print(f"\nA million pages: {cost.seconds:.0f} s, {cost.cpu_seconds / 1000:.2f} ms of CPU and "
          f"{bytes_per_page(env, MILLION):.0f} database bytes a page")  # fmt: skip
    print(f"Memory was sampled {len(samples)} times, and `status` {len(status_seconds)} times")
    print("Pages a second in each tenth:", ", ".join(f"{rate:.0f}" for rate in rates))
    yield Row(
        "1,000,000 pages: last tenth's rate",
        "90% of the first",
        f"{last / first:.0%} ({last:,.0f} against {first:,.0f} pages/s)",
        last >= 0.9 * first,
    )
    yield Row(
        "1,000,000 pages: memory",
        "flat, under 1.5 GB",
        f"workers {early[0]:.0f} then {late[0]:.0f} MB, Redis {early[1]:.0f} then {late[1]:.0f} MB; stack's peak {cost.peak_mb:.0f} MB",
        cost.peak_mb < 1500 and sum(late) < 1.2 * sum(early),
    )
    median, slowest = statistics.median(status_seconds), max(status_seconds)
    yield Row(
        "1,000,000 pages: `status` during the crawl",
        "under 1 s",
        f"{median:.2f} s (slowest {slowest:.2f} s)",
        median < 1,
    )


def _rate_with(settings: Settings, processes: int, run_number: int) -> float:
    with (
        contextlib.closing(Cluster(settings.work / f"cluster-{processes}-{run_number}", lease_seconds=60)) as cluster,
        contextlib.closing(Origin(settings.work, domains=64, pages=20 * processes, latency=0.2)) as origin,
    ):
        workers = [cluster.start_worker("fetch", "--concurrency", "16") for _ in range(processes)]
        for worker in (*workers, cluster.start_worker("parse,store")):
            worker.ready()
        run("crawl", *origin.seeds, "--delay", "0", env=cluster.env)
        times = sorted(itertools.chain(*origin.arrivals().values()))
    return len(times) / (times[-1] - times[0])


def workers(settings: Settings) -> Iterator[Row]:
    runs = [[_rate_with(settings, count, number) for count in (1, 2, 4)] for number in range(settings.runs)]
    one, two, four = map(statistics.median, zip(*runs, strict=True))
    measured = f"{two / one:.2f}× and {four / two:.2f}× ({one:.0f}, {two:.0f}, {four:.0f} pages/s)"
    yield Row(
        "1, 2 and 4 fetch processes, latency-bound", "1.8× a doubling", measured, min(two / one, four / two) >= 1.8
    )


def startup(settings: Settings) -> Iterator[Row]:
    env = fresh_home(settings.work)
    seconds = statistics.median(measure([*CRAWLYARD, "--help"], env).seconds for _ in range(3 * settings.runs))
    yield Row("`crawlyard --help`", "under 0.3 s", f"{seconds:.2f} s", seconds < 0.3)
    with contextlib.closing(Origin(settings.work, domains=1, pages=1)) as origin:
        seconds = statistics.median(
            measure([*CRAWLYARD, "crawl", *origin.seeds], env).seconds for _ in range(settings.runs)
        )
    yield Row("a one-page crawl with the stack down", "under 4 s", f"{seconds:.1f} s", seconds < 4)
    run("up", env=env)
    try:
        time.sleep(10)
        stack = processes_of(settings.work / "home")
        share = statistics.median(_share_of_a_core(stack) for _ in range(settings.runs))
    finally:
        run("down", env=env)
    yield Row("an idle stack", "under 2% of a core", f"{share:.1%}", share < 0.02)


def polite(settings: Settings) -> Iterator[Row]:
    """Measures the command and the whole embedded stack while they crawl one site with a delay."""
    write_shop(settings.work / "shop", 2000)
    with nginx(settings.work / "shop", settings.work) as address:
        for delay, target in (("1", 0.03), ("0.25", None)):
            command = [*CRAWLYARD, "crawl", address + "0.html", "--delay", delay]
            env = fresh_home(settings.work)
            with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as crawl:
                time.sleep(15)
                root = psutil.Process(crawl.pid)
                processes = [root, *root.children(recursive=True)]
                share = statistics.median(_share_of_a_core(processes) for _ in range(settings.runs))
                assert crawl.poll() is None, "the crawl ended early"
                crawl.send_signal(signal.SIGINT)
            if target:
                yield Row(f"a crawl at --delay {delay}", f"{target:.0%} of a core", f"{share:.1%}", share <= target)
            else:
                print(f"A crawl at --delay {delay} uses {share:.1%} of a core.")
    shutil.rmtree(settings.work / "shop")


def _share_of_a_core(processes: list[psutil.Process], seconds: float = 30) -> float:
    before = _cpu_seconds(processes)
    time.sleep(seconds)
    return (_cpu_seconds(processes) - before) / seconds


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    return float(sum(sum(process.cpu_times()[:4]) for process in processes if process.is_running()))
