"""Looks up what the model has learned about a page's tokens."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat

import numpy as np

from .structure import Floats, Indexes
from .tokens import Tokens


@dataclass
class Vocabulary:
    """The known tokens of one kind. The first row of each array is zero, and stands for every unknown token."""

    tokens: list[str]
    weights: Floats  # how strongly a token indicates content (positive) or boilerplate, in a column for each setting
    page_types: Floats  # how strongly it indicates each type of page

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {token: row for row, token in enumerate(self.tokens, 1)}

    def look_up(self, tokens: Tokens) -> tuple[Indexes, Indexes]:
        """Returns the rows of all the tokens, and how many each list has. An empty list counts as one unknown token."""
        filled = [each or ("",) for each in tokens]
        rows = np.fromiter(map(self._rows.get, chain.from_iterable(filled), repeat(0)), int)
        return rows, np.fromiter(map(len, filled), int)

    def scores(self, rows: Indexes, counts: Indexes) -> tuple[Floats, Floats, Floats]:
        """Returns each list's lowest and highest general weight, and a row of sums over sqrt(count) for each setting."""
        weights, starts = self.weights[rows], np.cumsum(counts) - counts
        least, most = np.minimum.reduceat(weights[:, 0], starts), np.maximum.reduceat(weights[:, 0], starts)
        return least, most, np.add.reduceat(weights, starts).T / np.sqrt(counts)

    def type_scores(self, rows: Indexes) -> Floats:
        """Scores each type of page by the distinct tokens that a page has."""
        known = np.flatnonzero(np.bincount(rows))
        return np.asarray(self.page_types[known].sum(0) / np.sqrt(len(known) + 1))
