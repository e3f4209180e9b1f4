"""Scores the main content against labelled pages, and trains its model: python -m benchmarks.main_text FOLDER [--train]

FOLDER has the layout of WCXB: html/NAME.html.gz and ground-truth/NAME.json. Every third page, by name, is set aside.
Set OPENBLAS_NUM_THREADS=1, as the workers do, or the times count numpy's idle threads.
"""

import gzip
import json
import re
import statistics
import time
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

import click

from benchmarks.training import train
from crawlyard.crawling.parsing.content.main_content import main_content
from crawlyard.crawling.parsing.content.model import Model, shipped_model
from crawlyard.crawling.parsing.size import ParsedSize
from crawlyard.runtime.tuning import collect_rarely

MODEL_FILE = Path(__file__).parents[1] / "crawling/parsing/content/model.json"
CREDIT = "Trained on pages of WCXB, the Web Content Extraction Benchmark, by Murrough Foley (CC BY 4.0)."


@dataclass
class Labelled:
    html: str
    content: str
    kind: str
    is_set_aside: bool


def read_pages(folder: Path) -> list[Labelled]:
    pages = []
    for number, file in enumerate(sorted((folder / "ground-truth").glob("*.json"))):
        label = json.loads(file.read_bytes())
        html = gzip.decompress((folder / "html" / f"{file.stem}.html.gz").read_bytes()).decode(errors="replace")
        kind = label["_internal"]["page_type"]["primary"]
        pages.append(Labelled(html, label["ground_truth"]["main_content"] or "", kind, number % 3 == 2))
    return pages


def word_f1(markdown: str, wanted: str) -> float:
    """Compares the two as bags of words. The targets of links do not count."""
    found, right = (
        Counter(re.findall(r"\w+", text.lower())) for text in (re.sub(r"\]\(\S*?\)", "]", markdown), wanted)
    )
    return 2 * (found & right).total() / (found.total() + right.total()) if found or right else 1


def score(pages: list[Labelled], model: Model) -> None:
    collect_rarely()  # as the parser's process does
    scores, times = defaultdict[tuple[str, bool], list[float]](list), []
    for page in pages:
        started = time.process_time()
        found = main_content(page.html, "https://example.com/", ParsedSize(), model.chances)
        times.append(1000 * (time.process_time() - started))
        for kind in (page.kind, "all"):
            scores[kind, page.is_set_aside].append(word_f1(found.markdown if found else "", page.content))
    print("| kind of page | trained on | set aside |\n|---|--:|--:|")
    for kind in sorted({kind for kind, _ in scores}):
        parts = (scores[kind, is_set_aside] for is_set_aside in (False, True))
        print(f"| {kind} | {' | '.join(f'{statistics.mean(part or [0]):.3f} ({len(part)})' for part in parts)} |")
    print(f"\nCPU a page: mean {statistics.mean(times):.1f} ms, median {statistics.median(times):.1f} ms")


def save(model: Model) -> None:
    network = asdict(model)
    weights = network.pop("token_weights")
    rounded = {name: array.astype(float).round(4).tolist() for name, array in network.items()}
    MODEL_FILE.write_text(json.dumps({"credit": CREDIT, "token_weights": weights, "network": rounded}, separators=",:"))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--train", "trains", is_flag=True, help="Replace the model first.")
def main(folder: Path, trains: bool) -> None:
    if not (pages := read_pages(folder)):
        raise click.UsageError(f"{folder} has no ground-truth/*.json: give a folder with the layout of WCXB.")
    if trains:
        save(train([(page.html, page.content) for page in pages if not page.is_set_aside]))
    score(pages, shipped_model())


if __name__ == "__main__":
    main()
