"""Evaluates a small neural network in which each block hears from the blocks that are related to it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .structure import Floats, Indexes, PageStructure


class Grouping:
    """Divides a page's blocks into groups, and averages vectors over each group. Longer blocks count for more."""

    def __init__(self, groups: Indexes, sizes: Floats) -> None:
        _, self._members, counts = np.unique(groups, return_inverse=True, return_counts=True)
        self._order, self._starts = np.argsort(groups, kind="stable"), np.cumsum(counts) - counts
        weights = np.sqrt(sizes)
        self.shares = (weights / np.bincount(groups, weights)[groups]).astype(np.float32)[:, None]

    def sums(self, vectors: Floats) -> Floats:
        """Returns, for each block, the sum of the vectors in its group."""
        return np.add.reduceat(vectors.take(self._order, 0), self._starts).take(self._members, 0)


class Relations:
    """Passes messages between the blocks that are adjacent, or that share an ancestor, a path or a section."""

    def __init__(self, page: PageStructure) -> None:
        groups = (*page.ancestors[:3], page.regions, page.similar, page.sections, np.zeros_like(page.owners))
        self._groupings = [Grouping(each, page.sizes) for each in groups]
        self.count = len(groups) + 2

    def deliver(self, messages: Floats) -> Floats:
        """Returns, for each block, the messages of its two neighbors and the mean message of each of its groups."""
        means = [grouping.sums(messages * grouping.shares) for grouping in self._groupings]
        return np.hstack([np.roll(messages, 1, 0), np.roll(messages, -1, 0), *means])

    def send_back(self, gradients: Floats) -> Floats:
        """Applies the transpose of `deliver`, which training needs."""
        before, after, *means = np.hsplit(gradients, self.count)
        parts = [grouping.sums(each) * grouping.shares for grouping, each in zip(self._groupings, means, strict=True)]
        return sum(parts, np.roll(before, -1, 0) + np.roll(after, 1, 0))


class Activations(NamedTuple):
    first: Floats
    heard: Floats
    second: Floats
    scores: Floats  # the log-odds that each block is main content


@dataclass
class Network:
    """The first layer reads a block's features. The second reads the first, and the messages of related blocks."""

    first: Floats
    first_bias: Floats
    messages: Floats
    second_from_first: Floats
    second_from_heard: Floats
    second_bias: Floats
    output: Floats
    output_bias: Floats

    def run(self, inputs: Floats, relations: Relations) -> Activations:
        first = np.maximum(inputs @ self.first + self.first_bias, 0)
        heard = relations.deliver(first @ self.messages)
        second = np.maximum(first @ self.second_from_first + heard @ self.second_from_heard + self.second_bias, 0)
        return Activations(first, heard, second, (first + second) @ self.output + self.output_bias)


@dataclass
class Scale:
    """Standardizes features for the networks."""

    means: Floats
    spreads: Floats

    def apply(self, rows: Floats) -> Floats:
        return np.asarray(np.clip((rows - self.means) / self.spreads, -4, 4))
