"""Computes the model's features for each block. After a change here, retrain the model with `benchmarks.main_text`."""

import re
from functools import cached_property
from itertools import pairwise
from string import ascii_uppercase, digits

import numpy as np

from .blocks import Outline
from .metadata import Metadata
from .structure import Floats, Indexes, PageStructure, numbered
from .tokens import Tokens, block_tokens
from .vocabulary import Vocabulary

KINDS_THAT_TELL_PAGE_TYPE = ("names", "opening", "headings", "link", "page")

_PRICE = re.compile(r"[$€£¥₹](?: ?\d|(?<=\d.)|(?<=\d .))")
_OWN_TAGS = ("p", "li", "h1", "h2", "h3", "h4", "table", "pre", "button", "div")
_LANDMARKS = (
    "<main>", "<article>", "<nav>", "<header>", "<footer>", "<aside>", "<form>", "<figure>", "<li>", "<section>",
    "<details>", "<blockquote>", "[hidden]",
)  # fmt: skip
_DIGITS, _CAPITALS = digits.encode(), ascii_uppercase.encode()


class PageFeatures(PageStructure):
    """Computes a row of features for each block of a page. The page must have at least one block."""

    def __init__(self, outline: Outline, metadata: Metadata) -> None:
        super().__init__(outline)
        self._metadata = metadata
        self.tokens: dict[str, Tokens] = {"names": self.names, **block_tokens(outline), "page": [metadata.tokens]}

    def rows(self, vocabularies: dict[str, Vocabulary]) -> Floats:
        """Returns the features of each block's text, markup, position and surroundings, on a logarithmic scale."""
        table = np.vstack([self._measures, self._learned(vocabularies)]).T
        return np.asarray(np.copysign(np.log1p(np.abs(table)), table))

    @cached_property
    def _measures(self) -> Floats:
        """The features that do not depend on a vocabulary."""
        linked, sentences, prices, *form = self._form_of_text()
        prose = self.sizes * (1 - linked) * (sentences > 0) * (self.sizes > 10)
        echoes = self._echoes()
        columns = [self.sizes, self.sizes / self.sizes.sum(), linked, sentences, prices, *form, *echoes]
        columns += self._markup() + self._position(prose) + self._repetition() + self._containers(prose, prices)
        for values in (self.sizes, linked, prices, *echoes[1:6]):
            columns += self._means_around(values)
        for values in (self.sizes, linked, prices):
            columns += [_shifted(values, -1), _shifted(values, 1)]
        page = self._whole_page(prose, prices, linked) + self._metadata.measures
        return np.array(columns + self._for_every_block(page), np.float32)

    def _learned(self, vocabularies: dict[str, Vocabulary]) -> Floats:
        """The features that say what a block's tokens, and those around it, meant on the pages used in training."""
        columns: list[Floats] = []
        for kind, tokens in self.tokens.items():
            vocabulary = vocabularies[kind]
            rows, counts = vocabulary.look_up(tokens)
            if kind in KINDS_THAT_TELL_PAGE_TYPE:
                columns += self._for_every_block(list(vocabulary.type_scores(rows)))
            if kind == "names":
                columns += self._names_above(*vocabulary.scores(rows, counts))
            elif kind != "page":
                least, most, sums = vocabulary.scores(rows, counts)
                columns += [least, most, *sums, *self._means_around(sums[0])]
        return np.array(columns, np.float32)

    def _whole_page(self, prose: Floats, prices: Floats, linked: Floats) -> list[float]:
        """Describes the page, because a teaser or a price is content on a listing but not beside an article."""
        words, is_in_card = self.sizes.sum(), self.cards > 0
        measures = [words, len(self.sizes), prose.sum(), prose.sum() / words, prose.max(), linked @ self.sizes / words]
        measures += [prices.sum(), prices @ is_in_card, self.sizes @ is_in_card / words, self.twins.max()]
        largest = [np.bincount(groups, prose).max() for groups in (self.similar, self.ancestors[0])]
        measures += [*largest, *(each / (prose.sum() + 1) for each in (*largest, prose @ is_in_card))]
        return measures + [(self.tags == tag).sum() for tag in ("h1", "h2", "h3", "pre", "button")]

    def _for_every_block(self, values: list[float]) -> list[Floats]:
        return list(np.repeat(np.array(values)[:, None], len(self.sizes), 1))

    def _form_of_text(self) -> Floats:
        rows = []
        for block in self.outline.blocks:
            text, element = block.text, self.outline.elements[block.element]
            start = text[:200].encode()
            rows.append(
                (
                    element.link_characters / len(text),
                    text.count(". ") + text.count("。") + (text[-1] in ".!?"),
                    bool(_PRICE.search(text, 0, 200)),
                    len(text) / (len(block.words) + 1),
                    text[-1] in ".!?:。",
                    "…" in text[-20:] or "..." in text[-20:],
                    element.links,
                    len(element.pieces),
                    len(start.translate(None, _DIGITS)) / len(start),
                    len(start.translate(None, _CAPITALS)) / len(start),
                )
            )
        return np.array(rows, float).T

    def _echoes(self) -> list[Floats]:
        """Measures how much of each block is also in the title, in the metadata and elsewhere on the page."""
        title, (description, texts, names) = self._metadata.title_words, self._metadata.phrases
        rows, seen = [], set[tuple[str, str]]()
        for block in self.outline.blocks:
            words = block.words[:20]
            phrases = set(pairwise(words))
            in_title, count = len(title.intersection(words)), len(phrases) + 0.5
            rows.append(
                (
                    in_title / (len(title) + 1),
                    in_title / (len(words) + 1),
                    len(phrases & description) / count,
                    len(phrases & texts) / count,
                    len(phrases & names) / count,
                    len(phrases & seen) / count,
                )
            )
            seen |= phrases
        return list(np.array(rows).T)

    def _repetition(self) -> list[Floats]:
        """Describes the blocks that have the same text, link target or path as each block, and its section."""
        targets = numbered(self.outline.elements[owner].href or owner for owner in self.owners.tolist())
        columns: list[Floats] = []
        for groups in (self.texts, targets, self.similar, self.sections):
            columns += [np.bincount(groups)[groups].astype(float), _rank_in(groups)]
        is_repeated = np.bincount(self.texts)[self.texts] > 1
        return columns + self._means_around(is_repeated.astype(float))

    def _markup(self) -> list[Floats]:
        tags = np.where([names[-1] == "[hidden]" for names in self.names], "[hidden]", self.element_tags)
        is_landmark = tags[:, None] == np.array(_LANDMARKS)
        columns = list(self.inherited(np.where(is_landmark, self.shares[:, None], 2), np.minimum).T)
        columns += list(self.tags == np.array(_OWN_TAGS)[:, None])
        return columns + self._for_every_block(list(is_landmark[:, :2].sum(0)))

    def _position(self, prose: Floats) -> list[Floats]:
        before = (np.cumsum(self.sizes) - self.sizes / 2) / self.sizes.sum()
        columns = [before, (np.cumsum(prose) - prose / 2) / (prose.sum() + 1), self.depths[self.owners]]
        columns += [self.distances_from(int(np.bincount(self.similar, prose)[self.similar].argmax()))]
        if not (titles := np.flatnonzero(self.tags == "h1").tolist()):
            return columns + [np.zeros(len(before))] * 5
        blocks, title_words = self.outline.blocks, self._metadata.title_words
        title = max(titles, key=lambda index: len(title_words.intersection(blocks[index].words)))
        columns += [np.arange(len(before), dtype=float) - title, before - before[title], self.distances_from(title)]
        return [*columns, self.sections - self.sections[title], np.cumsum(prose) - prose[:title].sum()]

    def _containers(self, prose: Floats, prices: Floats) -> list[Floats]:
        """Describes the elements and the groups that each block is in."""
        elements = self.outline.elements
        counts = self.sum_within(np.ones(len(self.sizes)))
        prose_shares = self.sum_within(prose) / (prose.sum() + 1)
        images = self.sum_of_descendants(np.array([element.images for element in elements]))
        links = self.sum_of_descendants(np.array([element.links for element in elements]))
        columns = []
        for at in (*self.ancestors, self.regions, self.cards):
            columns += [self.shares[at], prose_shares[at], counts[at], images[at] / counts[at], links[at] / counts[at]]
        for groups in (self.similar, self.sections, self.paths[self.cards]):
            columns += [np.bincount(groups, each)[groups] / (each.sum() + 1) for each in (prose, self.sizes, prices)]
        columns += [self.twins[self.cards], self.inherited(self.twins, np.maximum), self.words_within[self.cards]]
        return [*columns, _rank_in(self.cards), _rank_in(self.regions), _rank_in(self.ancestors[0])]

    def _names_above(self, least: Floats, most: Floats, sums: Floats) -> list[Floats]:
        """Scores the tags and class names of each block's element and of its ancestors."""
        both = least + most
        columns = [least[self.owners], most[self.owners], *sums[:, self.owners]]
        columns += [both[at] for at in (*self.ancestors, self.regions, self.cards)]
        # The class names of an element that contains the whole page, such as `has-sidebar`, say nothing about a block.
        scores = np.array([least, most, *sums]).T * (1 - self.shares[:, None])
        for combine in (np.minimum, np.maximum, np.add):
            columns += list(self.inherited(scores, combine).T)
        return columns

    def _means_around(self, values: Floats) -> list[Floats]:
        """Averages a value, weighted by word count, over each block's ancestors, similar blocks and section."""
        within = self.sum_within(values * self.sizes) / (self.words_within + 1e-6)
        means = [within[at] for at in (*self.ancestors[:2], self.regions)]
        return means + [self.mean_in_groups(values, groups) for groups in (self.similar, self.sections)]


def _rank_in(groups: Indexes) -> Floats:
    """Counts, for each block, the earlier blocks in its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups))
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def _shifted(values: Floats, step: int) -> Floats:
    return values[np.clip(np.arange(len(values)) + step, 0, len(values) - 1)]
