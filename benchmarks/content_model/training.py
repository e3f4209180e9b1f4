"""Trains the whole model: its vocabularies, its trees and its networks."""

import numpy as np

from crawlyard.crawling.parsing.content.model import Model
from crawlyard.crawling.parsing.content.network import Scale
from crawlyard.crawling.parsing.content.structure import Floats

from .boosting import fit_trees
from .descent import fit_network
from .pages import Example
from .vocabularies import TokenCounts

CREDIT = "Trained on pages of WCXB, the Web Content Extraction Benchmark, by Murrough Foley (CC BY 4.0)."
NETWORKS = 2
VOCABULARY_FOLDS = 7


def train(examples: list[Example]) -> Model:
    counts = {kind: TokenCounts(examples, kind) for kind in examples[0].page.tokens}
    tables = feature_tables(examples, counts)
    rows = np.vstack(tables)
    scale = Scale(rows.mean(0, float).astype(np.float32), rows.std(0, float).astype(np.float32) + 0.01)
    inputs = [scale.apply(table) for table in tables]
    networks = [fit_network(examples, inputs, seed) for seed in range(NETWORKS)]
    vocabularies = {kind: each.learn(np.ones(len(examples), bool)) for kind, each in counts.items()}
    return Model(CREDIT, vocabularies, fit_trees(examples, tables), scale, networks)


def feature_tables(examples: list[Example], counts: dict[str, TokenCounts]) -> list[Floats]:
    """Computes each page's features with vocabularies from other domains, because its own would give its labels away."""
    folds = np.array([each.source.fold(VOCABULARY_FOLDS) for each in examples])
    vocabularies = {fold: {kind: each.learn(folds != fold) for kind, each in counts.items()} for fold in set(folds)}
    return [each.page.rows(vocabularies[fold]) for each, fold in zip(examples, folds, strict=True)]
