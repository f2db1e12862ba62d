"""Which turns hold which terms, in eight bytes a pair and with no vocabulary."""

import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

# An entry is one integer: a term's hash, then a turn's position, then how often the turn has the term.
# Sorted, a term's entries lie together in turn order, so bisection also cuts off the later turns.
_COUNT_BITS = 4
_HASH_SHIFT = 32
_MAX_COUNT = (1 << _COUNT_BITS) - 1
_BELOW_HASH = (1 << _HASH_SHIFT) - 1
# Each run is this many times the next, which keeps both the runs and the copying few.
_RUN_RATIO = 16

Integers = NDArray[np.int64]


def hashes(terms: Iterable[str], field: int = 0) -> list[int]:
    """The same on every server, unlike `hash`. Terms of different fields do not match."""
    return [zlib.crc32(term.encode(), field) - 2**31 for term in terms]


class Postings:
    def __init__(self) -> None:
        self._runs: list[Integers] = []
        self.nbytes = 0

    def add(self, terms: list[int], positions: Integers) -> Integers:
        """Records occurrences in new turns. Returns, for each term never seen before, its first position."""
        if not terms:
            return positions
        pairs = np.array(terms, np.int64) << _HASH_SHIFT | positions << _COUNT_BITS
        entries, counts = np.unique(pairs, return_counts=True)
        entries |= np.minimum(counts, _MAX_COUNT)

        unseen, starts = np.unique(entries >> _HASH_SHIFT, return_index=True)
        is_new = np.ones(len(unseen), bool)
        for run in self._runs:
            is_new &= run.take(run.searchsorted(unseen << _HASH_SHIFT), mode="clip") >> _HASH_SHIFT != unseen
        introduced = _positions(entries[starts[is_new]])

        self.nbytes += entries.nbytes
        while self._runs and len(self._runs[-1]) < _RUN_RATIO * len(entries):
            entries = np.concatenate((self._runs.pop(), entries))
            # The stable sort finds the two sorted halves and merges them in one pass.
            entries.sort(kind="stable")
        self._runs.append(entries)
        return introduced

    def find(self, terms: list[int], size: int) -> list[list[Integers]]:
        """Each term's entries among the first `size` turns, in pieces for `unpack`."""
        found: list[list[Integers]] = [[] for _ in terms]
        lows = np.array(terms, np.int64) << _HASH_SHIFT
        highs = lows | size << _COUNT_BITS
        for run in self._runs:
            starts, stops = run.searchsorted(lows).tolist(), run.searchsorted(highs).tolist()
            for pieces, start, stop in zip(found, starts, stops, strict=True):
                if start < stop:
                    pieces.append(run[start:stop])
        return found


def unpack(terms: Iterable[list[Integers]]) -> tuple[Integers, Integers]:
    """The positions and counts of what `find` found, term after term."""
    entries = np.concatenate([piece for pieces in terms for piece in pieces])
    return _positions(entries), entries & _MAX_COUNT


def _positions(entries: Integers) -> Integers:
    return (entries & _BELOW_HASH) >> _COUNT_BITS
