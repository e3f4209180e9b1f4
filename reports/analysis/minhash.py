"""Computes shingles and one-permutation MinHash signatures. Without numpy, a large crawl would take minutes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

SHINGLE_WORDS = 5
BANDS, ROWS = 32, 4  # Texts that are 80% similar almost always share a band.
_BINS = BANDS * ROWS
_EMPTY = np.iinfo(np.uint32).max
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
Hashes = NDArray[np.uint64]
Signatures = NDArray[np.uint32]


def _mixed(values: Hashes) -> Hashes:
    values = values * _MIXER
    values ^= values >> np.uint64(32)  # a product's low bits are weak, so the high ones are folded in
    return values


def shingles(text: bytes) -> Hashes:
    """Hashes each run of five words, using only the first and last eight bytes of each word."""
    ends = np.flatnonzero(np.frombuffer(text + b" ", np.uint8) == 32)
    if len(ends) < len(text) // 40:  # In a language without spaces, each character counts as a word.
        words = _mixed(np.frombuffer(text.decode().encode("utf-32-le"), np.uint32).astype(np.uint64))
    else:
        starts = np.concatenate([[0], ends[:-1] + 1])
        at_every_byte: Hashes = np.ndarray(len(text) + 1, "<u8", text + bytes(8), strides=(1,))
        masks = _MASKS[np.minimum(ends - starts, 8)]
        words = _mixed(_mixed(at_every_byte[starts] & masks) + (at_every_byte[np.maximum(ends - 8, starts)] & masks))
    count = max(len(words) - SHINGLE_WORDS + 1, 0)
    runs = words[:count].copy()
    for offset in range(1, SHINGLE_WORDS):
        runs *= _MIXER
        runs += words[offset : offset + count]
    return _mixed(runs)


def signature(hashes: Hashes) -> Signatures:
    least = np.full(_BINS, _EMPTY, np.uint32)
    # A hash's top seven bits choose one of the 128 bins, and its low 32 are the value.
    np.minimum.at(least, (hashes >> np.uint64(57)).astype(np.intp), hashes.astype(np.uint32))
    return least


def jaccard(first: Hashes, second: Hashes) -> float:
    """Returns the Jaccard similarity of two arrays without repeats."""
    shared = len(np.intersect1d(first, second, assume_unique=True))
    return shared / max(len(first) + len(second) - shared, 1)


def likely_pairs(signatures: Signatures, least_estimate: float) -> Iterator[tuple[int, int]]:
    """Yields the pairs of texts that may be similar.

    Each text is paired only with the previous one that shares a band, so the number of pairs grows linearly.
    """
    for band in range(BANDS):
        rows = signatures[:, band * ROWS : (band + 1) * ROWS]
        keys = np.zeros(len(signatures), np.uint64)
        for column in rows.T:
            keys = _mixed(keys + column)
        order = np.flatnonzero((rows != _EMPTY).any(axis=1))
        order = order[np.argsort(keys[order], kind="stable")]
        shares_band = keys[order[1:]] == keys[order[:-1]]
        firsts, seconds = order[:-1][shares_band], order[1:][shares_band]
        a, b = signatures[firsts], signatures[seconds]
        is_filled = (a != _EMPTY) | (b != _EMPTY)
        is_likely = ((a == b) & is_filled).sum(axis=1) >= least_estimate * is_filled.sum(axis=1)
        yield from zip(firsts[is_likely].tolist(), seconds[is_likely].tolist(), strict=True)
