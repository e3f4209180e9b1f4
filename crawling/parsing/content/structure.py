"""Holds a page's tree of elements as arrays, to sum and compare values across it without loops over its blocks."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

from .blocks import Outline
from .tokens import names_of

Floats = NDArray[np.floating]
Indexes = NDArray[np.int64]

_ANCESTOR_LEVELS = (1, 2, 3, 5)
_MIN_CARDS = 3
_MAX_SHARE_OF_REGION = 0.4


class PageStructure:
    """Relates the blocks of a page to its elements and to each other. The page must have at least one block."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        elements, blocks = outline.elements, outline.blocks
        self.names = [names_of(element) for element in elements]
        self.element_tags = np.array([names[0][:20] for names in self.names])  # such as `<main>`, also for that role
        self.parents = np.array([element.parent for element in elements])
        self.depths = np.array([element.depth for element in elements])
        by_depth = np.argsort(self.depths, kind="stable")
        self._levels = np.split(by_depth, np.flatnonzero(np.diff(self.depths[by_depth])) + 1)[1:]
        self._ends = np.arange(len(elements)) + 1  # the index after each element's last descendant
        for level in reversed(self._levels):
            np.maximum.at(self._ends, self.parents[level], self._ends[level])
        self.owners = np.array([block.element for block in blocks])  # each block's element
        self.tags = np.array([elements[block.element].tag[:20] for block in blocks])
        self.sizes = np.array([len(block.words) + 0.1 for block in blocks])
        self.words_within = self.sum_within(self.sizes)
        self.shares = self.words_within / self.sizes.sum()  # each element's share of the page's words
        self.ancestors = self._ancestors_that_add_text()
        self.regions = self._regions()
        self.paths = self._paths()
        self.similar = self.paths[self.owners]  # Blocks with the same path have the same number.
        self.texts = numbered(block.text for block in blocks)  # So do blocks with the same text.
        self.twins = self._count_twins()
        self.cards = self._cards()
        self.sections: Indexes = np.cumsum(np.isin(self.tags, ("h1", "h2", "h3")))

    def sum_within(self, per_block: Floats) -> Floats:
        """Sums a value over the blocks in each element."""
        return self.sum_of_descendants(np.bincount(self.owners, per_block, len(self.parents)))

    def sum_of_descendants(self, per_element: NDArray[np.number]) -> Floats:
        """Sums a value over each element and its descendants."""
        running = np.concatenate([[0.0], np.cumsum(per_element)])
        return np.asarray(running[self._ends] - running[:-1])

    def are_within(self, element: int) -> NDArray[np.bool_]:
        """Returns, for each block, whether it is inside this element."""
        return np.asarray((element <= self.owners) & (self.owners < self._ends[element]))

    def are_within_any(self, is_chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Returns, for each block, whether it is inside one of the chosen elements."""
        chosen, size = np.flatnonzero(is_chosen), len(self.parents) + 1
        open_elements = np.cumsum(np.bincount(chosen, minlength=size) - np.bincount(self._ends[chosen], minlength=size))
        return np.asarray(open_elements[self.owners] > 0)

    def mean_in_groups(self, per_block: Floats, groups: Indexes) -> Floats:
        """Averages a value, weighted by word count, over the blocks in each block's group."""
        return np.bincount(groups, per_block * self.sizes)[groups] / np.bincount(groups, self.sizes)[groups]

    def inherited(self, per_element: NDArray[np.number], combine: np.ufunc) -> Floats:
        """Takes a value for each element. Returns, for each block, its element's value combined with its ancestors'."""
        values = per_element.copy()
        for level in self._levels:
            values[level] = combine(values[level], values[self.parents[level]])
        return np.asarray(values[self.owners])

    def distances_from(self, block: int) -> Floats:
        """Returns each block's distance from `block`: the share of all words that their nearest common ancestor has."""
        holds_it = (np.arange(len(self._ends)) <= self.owners[block]) & (self.owners[block] < self._ends)
        return self.inherited(np.where(holds_it, self.shares, 2), np.minimum)

    def _ancestors_that_add_text(self) -> list[Indexes]:
        up = self.parents.copy()
        for level in self._levels:
            parents = self.parents[level]
            is_wrapper = self.words_within[parents] - self.words_within[level] < 0.01
            up[level] = np.where(is_wrapper, up[parents], parents)
        steps = [self.owners]
        for _ in range(max(_ANCESTOR_LEVELS)):
            steps.append(up[steps[-1]])
        return [steps[level] for level in _ANCESTOR_LEVELS]

    def _regions(self) -> Indexes:
        """Finds each block's largest ancestor that is only a part of the page, such as a sidebar or a set of reviews."""
        candidates = np.where(self.shares < _MAX_SHARE_OF_REGION, np.arange(len(self.parents)), len(self.parents))
        return np.asarray(np.minimum(self.inherited(candidates, np.minimum), self.owners))

    def _paths(self) -> Indexes:
        """Numbers the elements by their path of tags and first class names, which the items of a list share."""
        numbers: dict[tuple[int, tuple[str, ...]], int] = {}
        paths = [0]
        for element, names in zip(self.outline.elements[1:], self.names[1:], strict=True):
            paths.append(numbers.setdefault((paths[element.parent], names[:2]), len(numbers) + 1))
        return np.array(paths)

    def _count_twins(self) -> Floats:
        """Counts, for each element, the children of its parent that have text and the same path as it."""
        _, families = np.unique(self.parents * len(self.parents) + self.paths, return_inverse=True)
        return np.asarray(np.bincount(families, self.words_within > 0.01)[families])

    def _cards(self) -> Indexes:
        """Finds each block's card: its nearest repeated ancestor with several blocks, such as a product or a post.

        A block that is in no card gets the body.
        """
        is_card = (self.twins >= _MIN_CARDS) & (self.sum_within(np.ones(len(self.sizes))) > 1.5)
        return self.inherited(np.where(is_card, np.arange(len(self.parents)), 0), np.maximum).astype(int)


def numbered(keys: Iterable[Hashable]) -> Indexes:
    """Gives equal keys the same number."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
