"""Matches a search query against a segment of the index, and scores the pages that match."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .search_index import FIELD_GAP, FIELDS, Positions, Segment, unquote

FIELD_WEIGHTS = np.array([1.0, 0.4, 0.1])  # for each of `FIELDS`, as in Postgres's `ts_rank`
NEARBY = 5  # Two terms of a query add to the score if they are at most this many words apart.

_TOKEN = re.compile(r"'(?P<lexeme>(?:[^']|'')*)'|<(?P<distance>-|\d+)>|[!&|]")


class Term(NamedTuple):
    """A word or a phrase, as its lexemes and their distances from its start."""

    lexemes: tuple[tuple[str, int], ...]
    is_excluded: bool = False


Query = list[list[Term]]  # A page matches if it satisfies all the terms of any one list.


def parse_query(tsquery: str) -> Query:
    """Parses the result of Postgres's `websearch_to_tsquery`, in which parentheses only ever enclose phrases."""
    query: Query = [[]]
    lexemes: list[tuple[str, int]] = []
    distance, is_excluded = 0, False
    for token in _TOKEN.finditer(tsquery + "&"):
        if token["lexeme"]:
            lexemes.append((unquote(token["lexeme"]), distance))
        elif token["distance"]:
            distance += int(token["distance"].replace("-", "1"))
        elif token[0] == "!":
            is_excluded = not is_excluded
        elif lexemes:
            query[-1].append(Term(tuple(lexemes), is_excluded))
            lexemes, distance, is_excluded = [], 0, False
            if token[0] == "|":
                query.append([])
    return [list(dict.fromkeys(terms)) for terms in query if terms]


def lexemes_of(query: Query) -> set[str]:
    return {lexeme for terms in query for term in terms for lexeme, _ in term.lexemes}


def score_pages(segment: Segment, query: Query) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Returns the ids of the pages that match, and their scores."""
    is_match, scores = np.zeros(len(segment.url_ids), bool), np.zeros(len(segment.url_ids))
    for terms in query:
        has_all, score = np.ones_like(is_match), np.zeros_like(scores)
        found = {term: _find(segment, term) for term in terms}
        for term, positions in found.items():
            weight = _weigh(segment, positions)
            has_all &= (weight == 0) if term.is_excluded else (weight > 0)
            score += weight
        for first, second in pairwise(positions for term, positions in found.items() if not term.is_excluded):
            score += _weigh(segment, _near(first, second, -NEARBY, NEARBY))
        is_match |= has_all
        scores += score * has_all
    lengths = _by_page(np.diff(segment.field_starts) - FIELD_GAP).sum(axis=1)
    return segment.url_ids[is_match], (scores / np.log2(lengths + 2))[is_match]


def _find(segment: Segment, term: Term) -> Positions:
    """Returns the positions at which a term starts."""
    (first, _), *rest = term.lexemes
    starts = segment.positions[first]
    for lexeme, distance in rest:
        starts = _near(starts, segment.positions[lexeme], distance, distance)
    return starts


def _near(positions: Positions, others: Positions, least: int, most: int) -> Positions:
    """Returns the positions that have one of `others` from `least` to `most` words after them."""
    signed = positions.astype(np.int64)
    following = np.append(others, np.iinfo(np.int64).max)[np.searchsorted(others, signed + least)]
    near: Positions = positions[following <= signed + most]
    return near


def _weigh(segment: Segment, positions: Positions) -> NDArray[np.float64]:
    """Weighs each page's occurrences by their field. Repeating a word can at most double its weight."""
    counts = _by_page(np.diff(np.searchsorted(positions, segment.field_starts)))
    weights: NDArray[np.float64] = (2 * counts / (counts + 1) * FIELD_WEIGHTS).sum(axis=1)
    return weights


def _by_page(by_field: NDArray[np.integer]) -> NDArray[np.integer]:
    return by_field.reshape(-1, len(FIELDS))
