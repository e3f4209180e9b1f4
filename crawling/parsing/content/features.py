"""Computes the model's features for each block. After a change here, retrain the model with `benchmarks.main_text`."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise, repeat

import numpy as np
from numpy.typing import NDArray

from .blocks import Outline
from .metadata import Metadata
from .tokens import block_tokens, names_of

Floats = NDArray[np.float64]
Weights = dict[str, float]  # how strongly each token indicates main content (positive) or boilerplate (negative)

_SENTENCE_END = re.compile(r"[.!?。](?: |$)")
_PRICE = re.compile(r"[$€£¥₹] ?\d|\d ?[€£]")
_OWN_TAGS = ("<p>", "<li>", "<h1>", "<h2>", "<h3>", "<h4>", "<table>", "<pre>", "<button>", "<div>")
_LANDMARKS = (
    "<main>", "<article>", "<nav>", "<header>", "<footer>", "<aside>", "<form>", "<figure>", "<li>", "[hidden]",
)  # fmt: skip
_LEVELS = (1, 2, 3, 5)  # which ancestors describe a block, counting only those that add text


class PageFeatures:
    """Computes a row of features for each block of a page. The page must have at least one block."""

    def __init__(self, outline: Outline, metadata: Metadata) -> None:
        self.outline, self._metadata, self._title_words = outline, metadata, metadata.title_words
        elements, blocks = outline.elements, outline.blocks
        self.names = [names_of(element) for element in elements]
        self.tokens = block_tokens(outline)
        self._parent = np.array([element.parent for element in elements])
        self._depth = np.array([element.depth for element in elements])
        by_depth = np.argsort(self._depth, kind="stable")
        self._levels = np.split(by_depth, np.flatnonzero(np.diff(self._depth[by_depth])) + 1)[1:]
        self._end = np.arange(len(elements)) + 1  # the index after each element's last descendant
        for level in reversed(self._levels):
            np.maximum.at(self._end, self._parent[level], self._end[level])
        self._at = np.array([block.element for block in blocks])
        self.sizes = np.array([len(block.words) + 0.1 for block in blocks])
        self._words_within = self.sum_within(self.sizes)
        self.ancestors = self._ancestors_that_add_text()
        self._groups = self._groups_of_similar_blocks()

    def sum_within(self, per_block: Floats) -> Floats:
        """Sums a value over the blocks in each element."""
        return self._sum_of_elements(np.bincount(self._at, per_block, len(self._parent)))

    def are_within(self, element: int) -> NDArray[np.bool_]:
        """Returns, for each block, whether it is inside this element."""
        return np.asarray((element <= self._at) & (self._at < self._end[element]))

    def _sum_of_elements(self, per_element: NDArray[np.number]) -> Floats:
        running = np.concatenate([[0.0], np.cumsum(per_element)])
        return np.asarray(running[self._end] - running[:-1])

    def _inherited(self, values: Floats, combine: np.ufunc) -> Floats:
        """Takes a value for each element. Returns, for each block, its element's value combined with its ancestors'."""
        values = values.copy()
        for level in self._levels:
            values[level] = combine(values[level], values[self._parent[level]])
        return np.asarray(values[self._at])

    def _ancestors_that_add_text(self) -> list[NDArray[np.int64]]:
        up = self._parent.copy()
        for level in self._levels:
            parents = self._parent[level]
            is_wrapper = self._words_within[parents] - self._words_within[level] < 0.01
            up[level] = np.where(is_wrapper, up[parents], parents)
        steps = [self._at]
        for _ in range(max(_LEVELS)):
            steps.append(up[steps[-1]])
        return [steps[level] for level in _LEVELS]

    def _groups_of_similar_blocks(self) -> list[NDArray[np.int64]]:
        """Groups the blocks in two ways: by their path of tags and classes, which list items share, and by heading."""
        paths: dict[tuple[int, tuple[str, ...]], int] = {}
        path_of = [0] * len(self.names)
        for index, element in enumerate(self.outline.elements[1:], 1):
            path_of[index] = paths.setdefault((path_of[element.parent], self.names[index][:2]), len(paths) + 1)
        is_heading = [self.outline.elements[at].tag in ("h1", "h2", "h3") for at in self._at]
        return [np.array(path_of)[self._at], np.cumsum(is_heading)]

    def rows(self, weights: dict[str, Weights]) -> Floats:
        """Returns the features of each block's text, markup, position and surroundings, on a logarithmic scale."""
        elements, blocks = self.outline.elements, self.outline.blocks
        own = self._own_text()
        linked, sentences, prices, *others = own[:7]
        prose = self.sizes * (1 - linked) * (sentences > 0) * (self.sizes > 10)
        columns = [self.sizes, self.sizes / self.sizes.sum(), *own]
        columns += self._markup(weights["names"]) + self._position(prose)
        for values in (self.sizes, linked, prices, *others):
            columns += [*self._means_around(values), _shifted(values, -1), _shifted(values, 1)]
        for kind, tokens in self.tokens.items():
            least, most, overall = _token_scores(tokens, weights[kind])
            columns += [least, most, overall, *self._means_around(overall)]
        counts = self.sum_within(np.ones(len(blocks)))
        images = self._sum_of_elements(np.array([element.images for element in elements]))
        links = self._sum_of_elements(np.array([element.links for element in elements]))
        prose_within = self.sum_within(prose)
        for at in self.ancestors:
            columns += [self._words_within[at] / self.sizes.sum(), prose_within[at] / (prose.sum() + 1), counts[at]]
            columns += [images[at] / counts[at], links[at] / counts[at]]
        for group in self._groups:
            columns += [np.bincount(group)[group], np.bincount(group, prose)[group] / (prose.sum() + 1)]
        page = (self.sizes.sum(), prose.sum(), prose.sum() / self.sizes.sum(), prices.sum(), prose.max())
        table = np.array(columns + [np.full(len(blocks), value) for value in (*page, *self._metadata.kinds)]).T
        return np.asarray(np.sign(table) * np.log1p(np.abs(table)))

    def _own_text(self) -> Floats:
        """Returns a row for each measure of a block's text. The first seven are also averaged over its surroundings."""
        rows, seen = [], set[str]()
        repeats = Counter(block.text for block in self.outline.blocks)
        for block in self.outline.blocks:
            text, words = block.text, block.words[:50]
            in_title = [word for word in words if word in self._title_words]
            rows.append(
                (
                    self.outline.elements[block.element].link_characters / len(text),
                    len(_SENTENCE_END.findall(text)),
                    bool(_PRICE.search(text, 0, 200)),
                    len(set(in_title)) / (len(self._title_words) + 1),
                    len(in_title) / (len(words) + 1),
                    len(self._metadata.phrases.intersection(pairwise(words))) / (len(words) + 1),
                    repeats[text] > 1,
                    text in seen,
                    len(text) / (len(block.words) + 1),
                    text[-1] in ".!?:。",
                    text.isupper(),
                )
            )
            seen.add(text)
        return np.array(rows).T

    def _markup(self, name_weights: Weights) -> list[Floats]:
        least, most, _ = _token_scores(self.names, name_weights)
        share = self._words_within / self.sizes.sum()
        both = least + most
        columns = [least[self._at], most[self._at], *(both[at] for at in self.ancestors)]
        # The class names of an element that contains the whole page, such as `has-sidebar`, say nothing about a block.
        columns += [self._inherited(least * (1 - share), np.minimum), self._inherited(most * (1 - share), np.maximum)]
        columns += [self._inherited(both * (1 - share), np.add)]
        tags = np.array(["[hidden]" if names[-1] == "[hidden]" else names[0] for names in self.names])
        columns += [tags[self._at] == tag for tag in _OWN_TAGS]
        shares = np.where(tags[:, None] == np.array(_LANDMARKS), share[:, None], 2)
        columns += list(self._inherited(shares, np.minimum).T)
        return columns + [np.full(len(self._at), (tags == tag).sum(), float) for tag in _LANDMARKS[:2]]

    def _position(self, prose: Floats) -> list[Floats]:
        before = (np.cumsum(self.sizes) - self.sizes / 2) / self.sizes.sum()
        columns = [before, (np.cumsum(prose) - prose / 2) / (prose.sum() + 1), self._depth[self._at]]
        titles = [index for index, at in enumerate(self._at) if self.outline.elements[at].tag == "h1"]
        if not titles:
            return columns + [np.zeros(len(before))] * 3
        title = max(titles, key=lambda index: len(self._title_words.intersection(self.outline.blocks[index].words)))
        columns += [np.arange(len(before), dtype=float) - title, before - before[title]]
        return [*columns, self._share_in_common_with(title)]

    def _share_in_common_with(self, block: int) -> Floats:
        """Returns each block's distance from `block`: the share of all words that their nearest common ancestor has."""
        holds_it = (np.arange(len(self._end)) <= self._at[block]) & (self._at[block] < self._end)
        return self._inherited(np.where(holds_it, self._words_within / self.sizes.sum(), 2), np.minimum)

    def _means_around(self, values: Floats) -> list[Floats]:
        """Averages a value, weighted by word count, over each block's ancestors, similar blocks and section."""
        within = self.sum_within(values * self.sizes) / (self._words_within + 1e-6)
        groups = [
            (np.bincount(group, values * self.sizes) / (np.bincount(group, self.sizes) + 1e-6))[group]
            for group in self._groups
        ]
        return [*(within[at] for at in self.ancestors), *groups]


def _token_scores(tokens: Sequence[Sequence[str]], weights: Weights) -> tuple[Floats, Floats, Floats]:
    """Returns the minimum and maximum weight of each block's tokens, and their sum divided by sqrt(count)."""
    filled = [each or [""] for each in tokens]
    counts = np.fromiter(map(len, filled), int)
    values = np.fromiter(map(weights.get, chain.from_iterable(filled), repeat(0.0)), float)
    starts = np.cumsum(counts) - counts
    least, most, total = (combine.reduceat(values, starts) for combine in (np.minimum, np.maximum, np.add))
    return least, most, total / np.sqrt(counts)


def _shifted(values: Floats, step: int) -> Floats:
    return values[np.clip(np.arange(len(values)) + step, 0, len(values) - 1)]
