"""Search and recall over one conversation's path."""

import functools
from collections.abc import Container, Iterator, Sequence

import numpy as np

from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.context.quoting import date_line, section
from turnkeep_server.context.recall.postings import Integers
from turnkeep_server.context.recall.scoring import Floats, match
from turnkeep_server.context.recall.table import TurnTable
from turnkeep_server.context.tokens import count_text

# What any `date_line` costs at most.
DATE_TOKENS = 6
# Turns are packed by their odds per token. The power is under 1 because long turns also say more.
_COST_POWER = 0.75
# Packing ends when this many turns did not fit the room that was left.
_MAX_MISFITS = 12
_PAGE = 64

_date_line = functools.lru_cache(4096)(date_line)


class Index:
    """Calls may come from any thread, but one at a time."""

    def __init__(self) -> None:
        self._table = TurnTable()
        self._frame_tokens = count_text(section("recall", []))

    @property
    def nbytes(self) -> int:
        return self._table.nbytes

    def extend(self, turns: Sequence[Turn]) -> None:
        """Adds the path's next turns. System turns and turns with nothing to read are passed over."""
        self._table.extend(turns)

    def set_vectors(self, seqs: Sequence[int], vectors: Floats) -> None:
        """Gives turns their unit-length embeddings. A seq that is not in the index is passed over."""
        self._table.set_vectors(seqs, vectors)

    def search(self, query: str, vector: Floats | None, limit: int) -> list[tuple[int, float]]:
        """The (seq, score) of turns that match, best first. Scores compare across conversations."""
        seqs = self._table.seqs.values
        if not len(seqs):
            return []
        found = match(self._table, len(seqs), query, vector)
        best = _best_first(found.scores, found.direct.nonzero()[0])[:limit]
        # The floors keep a match by date or speaker alone, and a weak one, above zero.
        scores = np.maximum(found.scores[best], 0.01) * (found.strength + 0.05)
        return list(zip(seqs[best].tolist(), scores.tolist(), strict=True))

    def recall(
        self,
        query: str,
        vector: Floats | None,
        before_seq: int,
        tokens: int,
        exclude: Container[int],
        upto_seq: int,
    ) -> tuple[list[int], str, int]:
        """The seqs of the best turns before `before_seq`, their section, and the most that it costs.

        That is at most `tokens` in `o200k_base`. With nothing to recall it is `([], "", 0)`. Turns from
        `upto_seq` on have no effect.
        """
        table = self._table
        older, size = table.seqs.values.searchsorted((min(before_seq, upto_seq), upto_seq)).tolist()
        room = tokens - self._frame_tokens
        if not older or room <= DATE_TOKENS:
            return [], "", 0
        found = match(table, size, query, vector)
        scores, costs = found.scores[:older], table.costs.values[:older]
        candidates = (found.related[:older] & (costs <= room - DATE_TOKENS)).nonzero()[0]
        if not len(candidates):
            return [], "", 0
        worth: Floats = np.log(costs, dtype=np.float32)
        worth *= -_COST_POWER
        worth += scores
        # However long the best match is, its short neighbours must not crowd it out.
        worth[candidates[scores[candidates].argmax()]] += 100
        chosen = self._pack(_best_first(worth, candidates), room, exclude)
        return self._quote(np.array(sorted(chosen))) if chosen else ([], "", 0)

    def _pack(self, ranked: Integers, room: int, exclude: Container[int]) -> list[int]:
        chosen, dated, misfits = [], set(), 0
        for position, seq, cost, sitting in self._rows(ranked):
            if seq in exclude:
                continue
            if sitting not in dated:
                cost += DATE_TOKENS
            if cost <= room:
                room -= cost
                chosen.append(position)
                dated.add(sitting)
            elif (misfits := misfits + 1) == _MAX_MISFITS:
                break
        return chosen

    def _rows(self, positions: Integers) -> Iterator[tuple[int, ...]]:
        columns = (self._table.seqs, self._table.costs, self._table.sittings)
        for start in range(0, len(positions), _PAGE):
            page = positions[start : start + _PAGE]
            yield from zip(page.tolist(), *[column.values[page].tolist() for column in columns], strict=True)

    def _quote(self, positions: Integers) -> tuple[list[int], str, int]:
        table = self._table
        lines, shown_day = [], 0
        for position, day in zip(positions.tolist(), table.days.values[positions].tolist(), strict=True):
            if day != shown_day:
                lines.append(_date_line(day))
                shown_day = day
            lines.append(table.lines[position])
        dates = DATE_TOKENS * (len(lines) - len(positions))
        cost = self._frame_tokens + dates + int(table.costs.values[positions].sum())
        return table.seqs.values[positions].tolist(), section("recall", lines), cost


def _best_first(scores: Floats, positions: Integers) -> Integers:
    """The newer of two equals comes first. Sorting one integer key is several times faster than `argsort`."""
    keys = (scores[positions] * 1024).astype(np.int64) << 32 | positions
    keys.sort()
    return keys[::-1] & 0xFFFFFFFF
