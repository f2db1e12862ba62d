"""What is worked out once about each turn, as arrays that a query can read whole."""

import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from turnkeep.v1.turn_pb2 import ROLE_DEVELOPER, ROLE_SYSTEM, ROLE_TOOL, Turn
from turnkeep_server.context.quoting import day_of, speaker, speech_line, spoken_text
from turnkeep_server.context.recall.postings import Postings, hashes
from turnkeep_server.context.recall.terms import ends, terms_of
from turnkeep_server.context.tokens import count_text

# A longer turn is found by its start and its end, and is never quoted.
MAX_CHARACTERS = 131_072
SPEAKER_FIELD = 1

_NEVER_FITS = 2**30
_BATCH_TERMS = 50_000
_BATCH_TURNS = 2000
_NAME_OR_NUMBER = re.compile(r'[a-z] [A-Z][a-z]|\d|"\w')
# Components are whole numbers up to this. float32 sums their products exactly in any order, so every
# processor ranks alike.
VECTOR_SCALE = 2048


class Column:
    """An array that grows at its end."""

    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._room: NDArray[Any] = np.zeros((0, *row_shape), dtype)
        self.values = self._room

    @property
    def nbytes(self) -> int:
        return self._room.nbytes

    def grow(self, size: int) -> None:
        """Adds zeros."""
        if size > len(self._room):
            self._room = np.zeros((size + size // 8, *self._room.shape[1:]), self._room.dtype)
            self._room[: len(self.values)] = self.values
        self.values = self._room[:size]

    def extend(self, values: ArrayLike) -> None:
        start, added = len(self.values), np.asarray(values)
        self.grow(start + len(added))
        self.values[start:] = added


class TurnTable:
    """A turn's position is its row. No row depends on a later turn, or on how turns were batched."""

    def __init__(self) -> None:
        self.postings = Postings()
        self.lines: list[str] = []
        self.seqs = Column(np.int64)
        self.costs = Column(np.int32)
        self.days = Column(np.int32)
        # Rises whenever the day changes, which need not be forwards.
        self.sittings = Column(np.int32)
        self.lengths = Column(np.int32)
        # How much a turn tends to say, whatever the question: it brings new words, names or numbers,
        # and does not only ask.
        self.substance = Column(np.float32)
        self.has_vector = Column(bool)
        self.vectors: Column | None = None
        self._line_bytes = 0

    @property
    def nbytes(self) -> int:
        arrays = sum(column.nbytes for column in vars(self).values() if isinstance(column, Column))
        return 4096 + arrays + self.postings.nbytes + self._line_bytes + sys.getsizeof(self.lines)

    def extend(self, turns: Sequence[Turn]) -> None:
        rows: list[tuple[int, ...]] = []
        terms: list[int] = []
        for turn in turns:
            if turn.role in (ROLE_SYSTEM, ROLE_DEVELOPER) or not (whole := spoken_text(turn)):
                continue
            text = ends(whole, MAX_CHARACTERS)
            line = speech_line(speaker(turn), text) if text is whole else ""
            self.lines.append(line)
            self._line_bytes += sys.getsizeof(line)
            own = hashes(terms_of(text)) + _speaker_terms(turn)
            terms += own
            cues = bool(_NAME_OR_NUMBER.search(text)) - ("?" in text or "？" in text)
            rows.append((turn.seq, _cost(line), day_of(turn), len(own), cues))
            if len(terms) >= _BATCH_TERMS or len(rows) >= _BATCH_TURNS:
                self._add(rows, terms)
                rows, terms = [], []
        if rows:
            self._add(rows, terms)

    def set_vectors(self, seqs: Sequence[int], vectors: NDArray[np.float32]) -> None:
        known, wanted = self.seqs.values, np.array(seqs, np.int64)
        if not len(known) or not len(wanted):
            return
        positions = known.searchsorted(wanted)
        indexed = known.take(positions, mode="clip") == wanted
        self.vectors = self.vectors or Column(np.float32, vectors.shape[1])
        self.vectors.grow(len(known))
        self.vectors.values[positions[indexed]] = np.rint(vectors[indexed] * VECTOR_SCALE)
        self.has_vector.values[positions[indexed]] = True

    def _add(self, rows: list[tuple[int, ...]], terms: list[int]) -> None:
        start = len(self.seqs.values)
        size = start + len(rows)
        seqs, costs, days, lengths, cues = np.array(rows, np.int64).T
        introduced = self.postings.add(terms, np.arange(start, size).repeat(lengths))
        new_words = np.bincount(introduced - start, minlength=len(rows))
        last_day, sitting = (self.days.values[-1], self.sittings.values[-1]) if start else (0, 0)
        self.sittings.extend(sitting + np.cumsum(days != np.append(last_day, days[:-1])))
        self.seqs.extend(seqs)
        self.costs.extend(costs)
        self.days.extend(days)
        self.lengths.extend(lengths)
        self.substance.extend(np.log1p(np.minimum(new_words, 10)) + cues)
        self.has_vector.grow(size)
        if self.vectors:
            self.vectors.grow(size)


def _speaker_terms(turn: Turn) -> list[int]:
    """A tool's name is made of ordinary words, and one letter or syllable names nobody."""
    if not turn.name or turn.role == ROLE_TOOL:
        return []
    return hashes([term for term in terms_of(turn.name) if len(term) > 1], SPEAKER_FIELD)


def _cost(line: str) -> int:
    # `count_text` slices a long section, and in a line with no space for 1,000 characters a cut can
    # fall inside a word and add tokens.
    return count_text(line) + 2 * (len(line) // 1000) if line else _NEVER_FITS
