"""Trains the model of main content on pages whose main content is known as text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from crawlyard.crawling.parsing.content.blocks import words_of
from crawlyard.crawling.parsing.content.features import Floats, PageFeatures, Weights
from crawlyard.crawling.parsing.content.main_content import describe
from crawlyard.crawling.parsing.content.model import Model, inputs, sigmoid

MIN_PAGES = {"words": 12}  # that must share a token for it to get a weight; 5 for the other kinds
USUAL_SHARE = 0.45  # of a token's uses that are in main content
FOLDS, NETWORKS, HIDDEN, EPOCHS, PAGES_A_STEP = 10, 5, 16, 12, 4
RATE, DECAY, DROPOUT, F1_WEIGHT = 0.003, 0.003, 0.1, 2


@dataclass
class Example:
    page: PageFeatures
    labels: Floats  # the share of each block that is main content
    shares: dict[str, Weights]  # by kind: the share of each token's uses that are in main content


def label_blocks(page: PageFeatures, content: str) -> Floats:
    """Finds each block in the known content: a long one by its runs of three words, a short one whole."""
    wanted = words_of(content)
    joined, runs = f" {' '.join(wanted)} ", set(zip(wanted, wanted[1:], wanted[2:], strict=False))
    lines = Counter(" ".join(words_of(line)) for line in re.split(r"\n| [|–—-] |: ", content))
    places, labels = defaultdict[str, list[int]](list), np.zeros(len(page.sizes))
    for index, block in enumerate(page.outline.blocks):
        places[text := " ".join(words := block.words)].append(index)
        if len(words) > 3:
            starts = [at for at in range(len(words) - 2) if tuple(words[at : at + 3]) in runs]
            labels[index] = len({at + step for at in starts for step in range(3)}) / len(words)
        elif words:
            labels[index] = 1 if lines[text] else 0.7 * (f" {text} " in joined)
    labels[labels < 0.35] = 0
    is_unique = np.isin(np.arange(len(labels)), [indexes[0] for indexes in places.values() if len(indexes) == 1])
    nearness = np.convolve(np.pad(labels * is_unique * (page.sizes > 4), 6), 1 / (1 + abs(np.arange(-6, 7))), "valid")
    for text, indexes in places.items():  # a text counts only as often as the content has it
        times = lines[text] or joined.count(f" {text} ") or 1
        labels[sorted(indexes, key=lambda index: -nearness[index])[times:]] = 0
    has_neighbour = np.convolve(np.pad(labels, 3), [1, 1, 1, 0, 1, 1, 1], "valid") > 0
    return labels * (has_neighbour | (page.sizes > 4))  # a few words on their own match by chance


def _shares(tokens: Iterable[Sequence[str]], content: Floats, sizes: Floats) -> Weights:
    inside, total = defaultdict[str, float](float), defaultdict[str, float](float)
    for each, part, whole in zip(tokens, content, sizes, strict=True):
        for token in set(each) if whole > 0.01 else ():
            inside[token] += part
            total[token] += whole
    return {token: inside[token] / total[token] for token in total}


def _example(page: PageFeatures, content: str) -> Example:
    labels = label_blocks(page, content)
    shares = {"names": _shares(page.names, page.sum_within(labels * page.sizes), page.sum_within(page.sizes))}
    for kind, tokens in page.tokens.items():
        sizes = page.sizes**-0.5 if kind == "words" else page.sizes  # a word says most about a short block
        shares[kind] = _shares(tokens, labels * sizes, sizes)
    return Example(page, labels, shares)


def token_weights(examples: list[Example]) -> dict[str, Weights]:
    """Weighs each token by its mean share, drawn towards the usual one if few pages have it."""
    weights = {}
    for kind in examples[0].shares:
        seen = defaultdict[str, list[float]](list)
        for example in examples:
            for token, share in example.shares[kind].items():
                seen[token].append(share - USUAL_SHARE)
        common = sorted(token for token, shares in seen.items() if len(shares) >= MIN_PAGES.get(kind, 5))
        weights[kind] = {token: round(sum(seen[token]) / (len(seen[token]) + 5), 3) for token in common}
    return weights


def _gradients(network: list[Floats], rows: Floats, example: Example) -> list[Floats]:
    """Differentiates a page's loss: its blocks' cross-entropy, less its expected F1."""
    hidden, hidden_bias, output, direct, bias = network
    labels, sizes = example.labels, example.page.sizes
    active = np.maximum(rows @ hidden + hidden_bias, 0)
    chances = sigmoid(active @ output + rows @ direct + bias)
    weights = sizes**0.8 / (sizes**0.8 @ (labels + 0.15) + 20)
    total = (chances + labels) @ sizes + 5
    f1 = 2 * (chances * labels) @ sizes / total
    slope = (chances - labels) * weights - F1_WEIGHT * sizes * (2 * labels - f1) / total * chances * (1 - chances)
    inner = np.outer(slope, output) * (active > 0)
    return [rows.T @ inner, inner.sum(0), active.T @ slope, rows.T @ slope, slope.sum(keepdims=True)]


def _fit(examples: list[Example], tables: list[Floats], seed: int) -> list[Floats]:
    """Fits one network by Adam."""
    random, width = np.random.default_rng(seed), tables[0].shape[1]
    network = [random.normal(0, 0.05, (width, HIDDEN)), np.zeros(HIDDEN), random.normal(0, 0.1, HIDDEN)]
    network += [np.zeros(width), np.zeros(1)]
    means, squares = [0 * part for part in network], [0 * part for part in network]
    order = np.concatenate([random.permutation(len(examples)) for _ in range(EPOCHS)])
    steps = np.array_split(order, max(len(order) // PAGES_A_STEP, 1))
    for step, pages in enumerate(steps, 1):
        kept = (random.random((len(pages), width)) > DROPOUT) / (1 - DROPOUT)
        gradients = [_gradients(network, tables[at] * mask, examples[at]) for at, mask in zip(pages, kept, strict=True)]
        for part, mean, square, *of_pages in zip(network, means, squares, *gradients, strict=True):
            gradient = np.mean(of_pages, 0) + DECAY * part
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            direction = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            part -= RATE * (1 - step / len(steps)) * direction
    return network


def train(pages: list[tuple[str, str]]) -> Model:
    """Trains on pairs of HTML and its main content. Several networks are fitted, and joined into one that averages them."""
    examples = [_example(page, content) for html, content in pages if (page := describe(html))]
    # A page's own tokens would give its labels away, so its features use the weights of other pages.
    weights = [token_weights([each for at, each in enumerate(examples) if at % FOLDS != fold]) for fold in range(FOLDS)]
    tables = [each.page.rows(weights[at % FOLDS]) for at, each in enumerate(examples)]
    means, spreads = np.vstack(tables).mean(0), np.vstack(tables).std(0) + 0.001
    tables = [inputs(rows, each.page.sizes, means, spreads) for rows, each in zip(tables, examples, strict=True)]
    hidden, hidden_bias, output, direct, bias = zip(
        *(_fit(examples, tables, seed) for seed in range(NETWORKS)), strict=True
    )
    joined = (
        np.hstack(hidden),
        np.hstack(hidden_bias),
        np.hstack(output) / NETWORKS,
        np.mean(direct, 0),
        np.mean(bias, 0),
    )
    return Model(token_weights(examples), means, spreads, *joined)
