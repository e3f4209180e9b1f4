"""Evaluates gradient-boosted decision trees with numpy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .structure import Floats, Indexes

MAX_LEAVES = 32  # Each leaf of a tree is one bit of a mask.


@dataclass
class Trees:
    """Trees in the form of the QuickScorer algorithm, which tests every split instead of following branches.

    A value above a split's threshold rules out the leaves on its left. The leftmost leaf that remains is the result.
    """

    features: Indexes  # by split, then by tree
    thresholds: Floats  # the same
    left_leaves: NDArray[np.uint32]  # the same
    values: Floats  # by tree, then by leaf

    def scores(self, rows: Floats) -> Floats:
        """Returns the log-odds that each row is main content."""
        columns = np.ascontiguousarray(rows.T)
        ruled_out = np.zeros((len(self.values), len(rows)), np.uint32)
        for features, thresholds, left_leaves in zip(self.features, self.thresholds, self.left_leaves, strict=True):
            ruled_out |= (columns[features] > thresholds[:, None]) * left_leaves[:, None]
        leaves = np.bitwise_count(ruled_out & ~(ruled_out + 1))  # This counts the trailing ones.
        return np.asarray(self.values.take(leaves + MAX_LEAVES * np.arange(len(self.values))[:, None]).sum(0))
