"""Finds which blocks of a page make up its main content, which the benchmark gives only as text."""

import re
from collections import Counter

import numpy as np

from crawlyard.crawling.parsing.content.blocks import Block, words_of
from crawlyard.crawling.parsing.content.features import PageFeatures
from crawlyard.crawling.parsing.content.structure import Floats

MIN_MATCH = 0.35  # A block that matches less than this counts only if the blocks around it are content.
REACH = 8  # how many blocks on each side count as a block's neighbors
COPY_PENALTY = 0.3  # Of two copies of a text, the first is the content unless the second has much better neighbors.


def label_blocks(page: PageFeatures, content: str) -> Floats:
    """Returns the share of each block that is main content.

    Each word of the content can be claimed once. Blocks that match well, and whose neighbors do, claim theirs first.
    """
    blocks = page.outline.blocks
    matches = _matches(blocks, content)
    is_copy = np.ones(len(blocks), bool)
    is_copy[np.unique(page.texts, return_index=True)[1]] = False
    labels = matches
    for _ in range(2):  # The second round judges the neighbors by their labels, which have fewer chance matches.
        support = _mean_nearby(labels, np.minimum(page.sizes, 6))
        priorities = matches * np.where(page.sizes > 8, 1.5, 1) + support - COPY_PENALTY * is_copy
        priorities += page.mean_in_groups(labels, page.similar) / 2
        is_candidate = np.where((matches >= MIN_MATCH) & (page.sizes > 4), True, support > 0.4 - 0.25 * matches)
        unclaimed, labels = Counter(words_of(content)), np.zeros(len(blocks))
        for index in np.argsort(-priorities, kind="stable"):
            if not (words := blocks[index].words):
                labels[index] = support[index] > 0.5
            elif is_candidate[index]:
                claimed = Counter(words) & unclaimed
                if (share := claimed.total() / len(words)) >= (0.5 if matches[index] >= MIN_MATCH else 0.75):
                    labels[index] = share
                    unclaimed.subtract(claimed)
    return labels


def _matches(blocks: list[Block], content: str) -> Floats:
    """Looks for each block in the content: a long one by its runs of three words, and a short one whole."""
    wanted = words_of(content)
    joined, runs = f" {' '.join(wanted)} ", set(zip(wanted, wanted[1:], wanted[2:], strict=False))
    lines = {" ".join(words_of(line)) for line in re.split(r"\n| [|–—-] |: ", content)}
    matches = np.zeros(len(blocks))
    for index, block in enumerate(blocks):
        if len(words := block.words) > 3:
            starts = [at for at in range(len(words) - 2) if tuple(words[at : at + 3]) in runs]
            matches[index] = len({at + step for at in starts for step in range(3)}) / len(words)
        elif text := " ".join(words):
            matches[index] = 1 if text in lines else 0.7 * (f" {text} " in joined)
    return matches


def _mean_nearby(values: Floats, weights: Floats) -> Floats:
    kernel = 1 / (1 + abs(np.arange(-REACH, REACH + 1)))
    total, weight = (np.convolve(np.pad(each, REACH), kernel, "valid") for each in (values * weights, weights))
    return np.asarray(total / weight)
