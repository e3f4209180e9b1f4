"""Scores the main content against labeled pages, and trains its model.

Each FOLDER has the layout of WCXB: html/NAME.html.gz and ground-truth/NAME.json. Without options, this scores the
bundled model, which overstates it on the pages that it was trained on. Set OPENBLAS_NUM_THREADS=1, as the workers do,
or the times count numpy's idle threads.
"""

import json
import re
import subprocess
import time
from collections import Counter
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import click

from benchmarks.content_model.pages import Example, LabeledPage, examples_of, read_pages
from benchmarks.content_model.training import train
from benchmarks.race import PEERS_FOLDER, peer_python
from crawlyard.crawling.parsing.content.main_content import main_content
from crawlyard.crawling.parsing.content.model import Model, shipped_model
from crawlyard.crawling.parsing.size import ParsedSize
from crawlyard.runtime.tuning import collect_rarely

MODEL_FILE = Path(__file__).parents[1] / "crawling/parsing/content/model.json"
FOLDS = 5


class Extraction(NamedTuple):
    text: str
    seconds: float  # of CPU


def word_f1(markdown: str, wanted: str) -> float:
    """Compares the two as bags of words. The targets of links do not count."""
    found, right = (
        Counter(re.findall(r"\w+", text.lower())) for text in (re.sub(r"\]\(\S*?\)", "]", markdown), wanted)
    )
    return 2 * (found & right).total() / (found.total() + right.total()) if found or right else 1


def extract(page: LabeledPage, model: Model) -> Extraction:
    html = page.html()
    started = time.process_time()
    found = main_content(html, "https://example.com/", ParsedSize(), model.chances)
    return Extraction(found.markdown if found else "", time.process_time() - started)


def extract_with_trafilatura(pages: list[LabeledPage]) -> list[Extraction]:
    command = [peer_python(), PEERS_FOLDER / "trafilatura_text.py"]
    output = subprocess.check_output(command, input="\n".join(str(page.file) for page in pages), text=True)
    return [Extraction(*json.loads(line)) for line in output.splitlines()]


def train_without_each_fold(examples: list[Example]) -> list[Model]:
    return [train([each for each in examples if each.source.fold(FOLDS) != fold]) for fold in range(FOLDS)]


def print_table(pages: list[LabeledPage], results: dict[str, list[Extraction]]) -> None:
    print(f"| kind of page | pages | {' | '.join(results)} |\n|---|--:|{'--:|' * len(results)}")
    scores = [
        [word_f1(found.text, page.content) for found, page in zip(each, pages, strict=True)]
        for each in results.values()
    ]
    for kind in ("all", *sorted({page.kind for page in pages})):
        chosen = [index for index, page in enumerate(pages) if kind in ("all", page.kind)]
        cells = (f"{mean(each[index] for index in chosen):.3f}" for each in scores)
        print(f"| {kind} | {len(chosen):,} | {' | '.join(cells)} |")
    times = ([1000 * found.seconds for found in each] for each in results.values())
    print(
        f"| CPU a page, mean (median) | | {' | '.join(f'{mean(each):.1f} ms ({median(each):.1f})' for each in times)} |"
    )


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--train", "trains", is_flag=True, help="Replace the bundled model with one trained on all the pages.")
@click.option("--cross-validate", is_flag=True, help="Score each page with a model that has not seen its domain.")
@click.option(
    "--trafilatura", is_flag=True, help="Score trafilatura too. It is installed in an environment of its own."
)
def main(folders: tuple[Path, ...], trains: bool, cross_validate: bool, trafilatura: bool) -> None:
    if not (pages := read_pages(folders)):
        raise click.UsageError("Found no ground-truth/*.json. Give folders with the layout of WCXB.")
    if trains:
        MODEL_FILE.write_bytes(train(examples_of(pages)).to_json())
    models = train_without_each_fold(examples_of(pages)) if cross_validate else [shipped_model()] * FOLDS
    collect_rarely()  # as the parser's process does
    results = {"crawlyard": [extract(page, models[page.fold(FOLDS)]) for page in pages]}
    if trafilatura:
        results["trafilatura"] = extract_with_trafilatura(pages)
    print_table(pages, results)


if __name__ == "__main__":
    main()
