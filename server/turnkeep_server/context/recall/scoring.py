"""How well each turn answers a question.

A score is a sum of signs of relevance, each weighted by roughly the log of how much likelier it makes
the turn to be the one needed.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from turnkeep_server.context.recall.dates import NamedDate, named_dates
from turnkeep_server.context.recall.postings import Integers, hashes, unpack
from turnkeep_server.context.recall.table import SPEAKER_FIELD, VECTOR_SCALE, TurnTable
from turnkeep_server.context.recall.terms import (
    DILUTION,
    QUERY_CHARACTERS,
    SATURATION,
    ends,
    query_terms,
    rarity,
)

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

_WORDS = 6.0
_TOPIC = 2.0
_SPEAKER = 2.5
_DATE = 4.0
_SUBSTANCE = 0.5
# Per standard deviation of similarity, which makes it the same for any embedding model.
_MEANING = 0.6

# A turn lends its words to the two before and the two after it: an answer seldom repeats its question.
_LENDING = np.array([0.15, 0.3, 1, 0.5, 0.3], np.float32)
_TOPIC_SPAN = np.ones(11, np.float32)
# A speaker's name in the text is mostly someone addressing them.
_NAME_AS_WORD = 0.1
# People tell of an event in the days after it.
_DAYS_AFTER = 7
# The rarest terms of a long question decide, and they bound the work.
_MAX_TERMS = 12


class Match(NamedTuple):
    scores: Floats
    # Turns that match by themselves, and those that something ties to the question.
    direct: Mask
    related: Mask
    # Scores are relative to the conversation's best turn. This says how good that one is.
    strength: float


def match(table: TurnTable, size: int, query: str, vector: Floats | None) -> Match:
    """Reads only the first `size` turns, of which there is at least one."""
    terms = query_terms(query)
    found = table.postings.find(hashes(terms) + hashes(terms, SPEAKER_FIELD), size)
    in_text, in_names = found[: len(terms)], found[len(terms) :]
    scores, direct, strength = _by_words(table, size, in_text, in_names)

    if any(in_names):
        scores[unpack(in_names)[0]] += _SPEAKER
    if dates := named_dates(ends(query, QUERY_CHARACTERS).lower()):
        scores += _DATE * _by_date(table.days.values[:size], dates)
    related = scores > 0
    if not direct.any():
        direct = related

    embedded = table.has_vector.values[:size]
    if vector is not None and table.vectors and embedded.any():
        meaning, closest = _by_meaning(table.vectors.values[:size], embedded, vector)
        scores += _MEANING * meaning
        direct, related, strength = (
            direct | (embedded & (meaning >= 0)),
            related | embedded,
            strength + closest,
        )

    scores += _SUBSTANCE * table.substance.values[:size]
    return Match(scores, direct, related, strength)


def _by_words(
    table: TurnTable, size: int, in_text: list[list[Integers]], in_names: list[list[Integers]]
) -> tuple[Floats, Mask, float]:
    """BM25 over each turn and the words lent to it, so neighbours that share a question's terms add up."""
    holders = [sum(map(len, pieces)) for pieces in in_text]
    weights = [
        rarity(count, size) * (_NAME_AS_WORD if named else 1)
        for count, named in zip(holders, in_names, strict=True)
    ]
    present = [term for term, count in enumerate(holders) if count]
    chosen = sorted(present, key=weights.__getitem__, reverse=True)[:_MAX_TERMS]
    direct = np.zeros(size, bool)
    if not chosen:
        return np.zeros(size, np.float32), direct, 0.0

    positions, counts = unpack(in_text[term] for term in chosen)
    direct[positions] = True
    lengths = table.lengths.values[:size]
    dilution = 1 - DILUTION + lengths[positions] * (DILUTION * size / int(lengths.sum()))
    # One row per term, end to end, with a gap that keeps one row's lending out of the next.
    width = size + len(_LENDING)
    rows = np.zeros(len(chosen) * width, np.float32)
    row_starts = np.arange(0, len(rows), width).repeat([holders[term] for term in chosen])
    rows[row_starts + positions] = counts / dilution
    rows = _spread(rows, _LENDING)
    rows /= rows + SATURATION
    grid = rows.reshape(-1, width)
    grid *= np.array([weights[term] for term in chosen], np.float32)[:, None]
    words = grid.sum(axis=0)[:size]

    topic = _spread(words, _TOPIC_SPAN)
    best = float(words.max())
    return words * (_WORDS / best) + topic * (_TOPIC / float(topic.max())), direct, best / sum(weights)


def _by_date(days: NDArray[np.int32], dates: list[NamedDate]) -> Floats:
    nearness = np.zeros(len(days), np.float32)
    earliest, latest = int(days.min()), int(days.max())
    spans = [span for date in dates for span in date.spans(latest) if span[1] + _DAYS_AFTER >= earliest]
    # Days are in UTC, so the asker's own date can be the one after.
    for before, after, weight in ((1, _DAYS_AFTER, 0.75), (0, 0, 1)):
        for first, last in spans:
            nearness[(days >= first - before) & (days <= last + after)] = weight
    return nearness


def _by_meaning(vectors: Floats, embedded: Mask, vector: Floats) -> tuple[Floats, float]:
    """Standard scores, where a turn that has no vector yet is average, and the best cosine."""
    # Unlike `@`, `einsum` starts no threads.
    cosines = (
        np.einsum("ij,j->i", vectors, np.rint(vector * VECTOR_SCALE, dtype=np.float32)) / VECTOR_SCALE**2
    )
    known = cosines[embedded]
    standard = (cosines - known.mean()) * embedded / max(float(known.std()), 0.01)
    standard[1:] += standard[:-1] / 2
    return standard, max(float(known.max()), 0)


def _spread(values: Floats, shares: Floats) -> Floats:
    reach = len(shares) // 2
    return np.convolve(values, shares)[reach:-reach]
