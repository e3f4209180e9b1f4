"""./manage bench [WORK...]: measures, and prints a table of targets and results."""

import compileall
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

import crawlyard.cli
from benchmarks import broad, race, reports, scale, stores
from benchmarks.measure import Row
from benchmarks.saved_pages import saved_pages
from tests.support import faults


def fault_injection(settings: race.Settings) -> Iterator[Row]:
    report = faults.run(settings.work / "faults", seed=1, faults=200, pages=6000)
    print(f"\n{report}")
    yield Row(
        f"{report.faults.total()} faults over {report.crawls} crawls, {report.pages:,} pages",
        "nothing lost or doubled, and every bystander ends",
        f"{report.lost} lost, {report.stored_twice} stored twice, {report.differing} rows and {report.stats_mismatches} stats differ; "
        f"{report.bystanders_ended} of {report.bystanders_started} bystanders ended",
        report.is_clean,
    )


WORKS = {
    "pages": race.real_pages,
    "onesite": race.heavy_sites,
    "site": race.generated_site,
    "docs": race.docs,
    "domains": scale.domains,
    "million": scale.million,
    "workers": scale.workers,
    "stores": stores.stores,
    "hosts": broad.hosts,
    "startup": scale.startup,
    "polite": scale.polite,
    "reports": reports.reports,
    "accuracy": reports.accuracy,
    "faults": fault_injection,
}
NEED_A_FOLDER = ("pages", "onesite")


@click.command()
@click.argument("works", nargs=-1)
@click.option("--runs", type=click.IntRange(1), default=3, help="How many runs the median is taken of.")
@click.option("--slow-runs", type=click.IntRange(0), default=3, help="How many of them the tutorial's Scrapy joins.")
@click.option("--chart", type=click.Path(path_type=Path), help="Draw the race on real pages into this SVG file.")
def main(works: tuple[str, ...], runs: int, slow_runs: int, chart: Path | None) -> None:
    """Run the named measurements, or all. Exits with 1 on a miss.

    `pages` and `onesite` are followed by a folder of saved pages.
    """
    names, folders = list(works) or [name for name in WORKS if name not in NEED_A_FOLDER], {}
    for name in NEED_A_FOLDER:
        if name in names:
            after = names.index(name) + 1
            if after == len(names) or not saved_pages(Path(names[after])):
                raise click.UsageError(f"Write `{name} FOLDER`, with a folder that holds .html or .html.gz files.")
            folders[name] = Path(names.pop(after))
    if unknown := [name for name in names if name not in WORKS]:
        raise click.UsageError(f"There is no measurement {unknown[0]!r}: choose from {', '.join(WORKS)}.")
    # An installed package has its bytecode, as the peers do. A checkout may not.
    compileall.compile_dir(Path(crawlyard.cli.__file__).parents[1], quiet=1)
    rows: list[Row] = []
    with tempfile.TemporaryDirectory(prefix="crawlyard-bench-") as folder:
        for name in names:
            settings = race.Settings(Path(folder), runs, slow_runs, chart, folders.get(name))
            for row in WORKS[name](settings):
                click.echo(f"{row.work}: {row.measured}", err=True)
                rows.append(row)
    print("\n| work | target | measured | met |\n|---|---|---|---|")
    for row in rows:
        print(f"| {row.work} | {row.target} | {row.measured} | {'yes' if row.is_met else '**no**'} |")
    raise SystemExit(not all(row.is_met for row in rows))


main()
