"""Counts calls in plain Python. A metrics library's own counters would cost more than a warm read's work."""

import logging
from bisect import bisect_left
from collections import defaultdict
from time import monotonic

LATENCY_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)

log = logging.getLogger(__name__)


class Meter:
    """One method's calls: how they ended, and how long they took."""

    __slots__ = ("_logs_calls", "_method", "buckets", "codes", "seconds")

    def __init__(self, method: str) -> None:
        self._method = method
        self._logs_calls = log.isEnabledFor(logging.DEBUG)
        self.codes: defaultdict[str, int] = defaultdict(int)
        self.buckets = [0] * (len(LATENCY_BOUNDS) + 1)
        self.seconds = 0.0

    def record(self, code: str, started: float) -> None:
        seconds = monotonic() - started
        self.codes[code] += 1
        self.buckets[bisect_left(LATENCY_BOUNDS, seconds)] += 1
        self.seconds += seconds
        if self._logs_calls:
            fields = {"method": self._method, "code": code, "seconds": round(seconds, 6)}
            log.debug("call ended", extra={"fields": fields})
