"""Turns ranks, which are tiny fractions, into link scores from 0 to 100."""

from math import log
from typing import NamedTuple, Self

from .analysis.rank import DAMPING
from .queries import read_records

_RANKS = "SELECT count(rank) AS pages, max(rank) AS highest FROM ranks JOIN urls ON id = url_id WHERE crawl_id = %s"


class LinkScale(NamedTuple):
    """A logarithmic scale from the lowest rank that a page of the crawl could have to the highest that one has."""

    lowest: float
    highest: float

    @classmethod
    def of_crawl(cls, crawl_id: int) -> Self:
        (found,) = read_records(_RANKS, [crawl_id])
        return cls((1 - DAMPING) / (found["pages"] or 1), found["highest"] or 1)

    def score(self, rank: float | None) -> int | None:
        if not rank:
            return None
        return min(max(round(100 * log(rank / self.lowest) / log(self.highest / self.lowest)), 0), 100)
