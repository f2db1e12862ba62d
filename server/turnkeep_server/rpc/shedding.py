"""Lowers the limit on calls in flight while the server takes more than it can finish in time.

No fixed limit suits both cached reads and calls that cost a hundred times more. With too high a one, every
call waits until its caller has given up, and the server is busy without serving anybody.
"""

from collections.abc import Sequence
from typing import NamedTuple

from turnkeep_server.rpc.admission import Gate
from turnkeep_server.rpc.meters import LATENCY_BOUNDS, Meter

ADJUST_SECONDS = 0.5
_SLOW_BUCKET = LATENCY_BOUNDS.index(1.0) + 1
_FEWEST_CALLS = 64


class _Counts(NamedTuple):
    ended: int = 0
    served: int = 0
    refused: int = 0
    slow: int = 0
    abandoned: int = 0


class Shedding:
    """Judges by calls that have ended, so that callers stuck behind one lock get nobody else refused."""

    def __init__(self, gate: Gate, meters: Sequence[Meter]) -> None:
        self._gate = gate
        self._meters = meters
        self._most_calls = gate.max_calls
        self._totals = _Counts()

    async def adjust(self) -> None:
        recent, limit = self._since_last_time(), self._most_calls
        if 2 * max(recent.slow, recent.abandoned) > recent.ended - recent.refused:
            # As many as were served in one interval, so that a call waits for about one.
            limit = max(recent.served, _FEWEST_CALLS)
        elif recent.refused or self._gate.calls >= self._gate.max_calls:
            limit = self._gate.max_calls + self._gate.max_calls // 8
        self._gate.max_calls = min(limit, self._most_calls)

    def _since_last_time(self) -> _Counts:
        def ended_as(code: str) -> int:
            return sum(meter.codes.get(code, 0) for meter in self._meters)

        earlier = self._totals
        self._totals = _Counts(
            ended=sum(sum(meter.buckets) for meter in self._meters),
            served=ended_as("OK"),
            refused=ended_as("RESOURCE_EXHAUSTED"),
            slow=sum(sum(meter.buckets[_SLOW_BUCKET:]) for meter in self._meters),
            abandoned=ended_as("CANCELLED"),
        )
        return _Counts(*(now - before for now, before in zip(self._totals, earlier, strict=True)))
