"""Ranking of a few short texts, such as a user's facts."""

import sys
from collections import Counter
from collections.abc import Sequence

from turnkeep_server.context.recall.terms import DILUTION, SATURATION, query_terms, rarity, terms_of


class TextRanker:
    """BM25 over a fixed list. `nbytes` is the memory that it holds."""

    def __init__(self, texts: Sequence[str]) -> None:
        counts = [Counter(terms_of(text)) for text in texts]
        mean_length = sum(map(Counter.total, counts)) / max(len(counts), 1) or 1
        self._size = len(counts)
        self._weights: dict[str, dict[int, float]] = {}
        for position, terms in enumerate(counts):
            half = SATURATION * (1 - DILUTION + DILUTION * terms.total() / mean_length)
            for term, count in terms.items():
                self._weights.setdefault(term, {})[position] = count / (count + half)
        self.nbytes = sys.getsizeof(self._weights) + sum(
            sys.getsizeof(term) + sys.getsizeof(holders) + sys.getsizeof(0.0) * len(holders)
            for term, holders in self._weights.items()
        )

    def rank(self, query: str) -> list[int]:
        """Every text's position, best match first. Equals keep their order."""
        scores = [0.0] * self._size
        for term in query_terms(query):
            holders = self._weights.get(term, {})
            term_weight = rarity(len(holders), self._size)
            for position, weight in holders.items():
                scores[position] += term_weight * weight
        return sorted(range(self._size), key=scores.__getitem__, reverse=True)
