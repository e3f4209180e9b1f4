"""Learns which tokens indicate main content, and which indicate each type of page."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crawlyard.crawling.parsing.content.features import KINDS_THAT_TELL_PAGE_TYPE
from crawlyard.crawling.parsing.content.structure import Floats, Indexes
from crawlyard.crawling.parsing.content.vocabulary import Vocabulary

from .pages import Example

PAGE_TYPES = ("article", "collection", "documentation", "forum", "listing", "product", "service")
MIN_DOMAINS, MIN_DOMAINS_OF_WORD = 8, 25  # that must use a token for it to be learned
SMOOTHING = 5  # A token's weights are drawn toward zero, as if this many more domains had shown it to be neutral.
USUAL_SHARES = (0.45, 0.65, 0.35, 0.7)  # of a token's uses that are in main content, in each setting
BRAND_NAMES = frozenset(re.sub("#.*", "", Path(__file__).with_name("brand_names.txt").read_text()).split())


def names_a_brand(token: str) -> bool:
    return not BRAND_NAMES.isdisjoint(re.findall("[a-z]+", token))


def _settings(example: Example, kind: str) -> list[Floats]:
    """Weighs a page's blocks in each setting: anywhere, near the content, on a page of products, and in long text."""
    sizes = example.page.sizes
    weights = sizes**-0.5 if kind == "words" else sizes  # A word says most about a short block.
    is_near = np.convolve(np.pad(example.labels > 0.5, 15), np.ones(31), "valid") > 0
    has_products = example.source.kind in ("collection", "listing", "product")
    return [weights, weights * is_near, weights * has_products, weights * (sizes > 12)]


class TokenCounts:
    """Counts one kind of token on every page once, so that a vocabulary can be learned quickly from any of the pages."""

    def __init__(self, examples: list[Example], kind: str) -> None:
        self._kind = kind
        self._numbers: dict[str, int] = {}
        tokens, shares = zip(*map(self._count, examples), strict=True)
        # These three have an entry for each distinct token of each page.
        self._pages = np.repeat(np.arange(len(examples)), [len(each) for each in tokens])
        self._tokens, self._shares = np.concatenate(tokens), np.vstack(shares)
        # These three have an entry for each page. The pages of a domain share one vote.
        _, self._domains = np.unique([each.source.domain for each in examples], return_inverse=True)
        self._votes = 1 / np.bincount(self._domains)[self._domains]
        self._types = np.array([[each.source.kind == name for name in PAGE_TYPES] for each in examples], float)

    def _count(self, example: Example) -> tuple[Indexes, Floats]:
        """Returns a page's distinct tokens, and the share of their uses that is content: NaN in a setting with none."""
        lists = [dict.fromkeys(each) for each in example.page.tokens[self._kind]]
        numbers = [self._numbers.setdefault(token, len(self._numbers)) for each in lists for token in each]
        tokens, places = np.unique(np.array(numbers, int), return_inverse=True)
        owners = np.repeat(np.arange(len(lists)), [len(each) for each in lists])

        def totals(per_block: Floats) -> Floats:
            per_list = example.page.sum_within(per_block) if self._kind == "names" else per_block
            return np.bincount(places, per_list[owners], len(tokens)).astype(float)

        settings = _settings(example, self._kind)
        content, uses = (
            np.array([totals(example.labels * each) for each in settings]),
            np.array([*map(totals, settings)]),
        )
        return tokens, (content / np.where(uses > 0.01, uses, np.nan)).T

    def learn(self, is_used: NDArray[np.bool_]) -> Vocabulary:
        """Learns a vocabulary from the pages for which `is_used` is true."""
        entries = is_used[self._pages]
        pages, tokens, shares = self._pages[entries], self._tokens[entries], self._shares[entries]
        known = self._common_tokens(tokens, self._domains[pages])
        numbers, votes = [self._numbers[token] for token in known], self._votes[pages]

        def weights(values: Floats, usual: Floats) -> Floats:
            """Averages each column's difference from its usual value, for each known token."""
            table = np.zeros((len(known) + 1, len(usual)), np.float32)
            for column, differences in enumerate((values - usual).T):
                totals = np.bincount(tokens, np.nan_to_num(differences) * votes)[numbers]
                table[1:, column] = totals / (np.bincount(tokens, ~np.isnan(differences) * votes)[numbers] + SMOOTHING)
            return table.round(2)

        types: Floats = self._types if self._kind in KINDS_THAT_TELL_PAGE_TYPE else self._types[:, :0]
        usual_types = self._votes[is_used] @ types[is_used] / self._votes[is_used].sum()
        usual_shares = np.array(() if self._kind == "page" else USUAL_SHARES)  # A page's metadata is in no block.
        return Vocabulary(
            known, weights(shares[:, : len(usual_shares)], usual_shares), weights(types[pages], usual_types)
        )

    def _common_tokens(self, tokens: Indexes, domains: Indexes) -> list[str]:
        span, names = len(self._domains), list(self._numbers)
        support = np.bincount(np.unique(tokens * span + domains) // span)
        common = np.flatnonzero(support >= (MIN_DOMAINS_OF_WORD if self._kind == "words" else MIN_DOMAINS))
        return sorted(names[number] for number in common if not names_a_brand(names[number]))
