"""Reads one process's own counts, as samples for `metrics.py` to add up."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeAlias

from turnkeep_server.cli.wiring import Parts
from turnkeep_server.rpc.health import Health
from turnkeep_server.rpc.meters import LATENCY_BOUNDS
from turnkeep_server.rpc.service import Service
from turnkeep_server.store.backlog import job_lag
from turnkeep_server.store.batcher import SIZE_BOUNDS
from turnkeep_server.store.database import Database

# The metric, the suffix of the sample's name, its labels and its value.
Sample: TypeAlias = tuple[str, str, dict[str, str], float]
Publish: TypeAlias = Callable[[list[Sample]], Awaitable[None]]
PUBLISH_SECONDS = 1.0


@dataclass
class Readings:
    service: Service
    health: Health
    database: Database
    parts: Parts
    destination: Publish
    _job_lag: float = 0.0

    async def publish(self) -> None:
        await self.destination([*self._counts(), *self._levels()])

    async def read_job_lag(self) -> None:
        """Apart from `publish`, which must go on when the database does not answer."""
        self._job_lag = await job_lag(self.database)

    def _counts(self) -> Iterator[Sample]:
        for method, meter in self.service.meters.items():
            for code, count in meter.codes.items():
                yield "calls", "_total", {"method": method, "code": code}, count
            if meter.codes:
                labels = {"method": method}
                yield from _histogram("call_seconds", labels, LATENCY_BOUNDS, meter.buckets, meter.seconds)
        for batcher in self.database.batchers:
            labels = {"statement": batcher.name}
            yield from _histogram("batch_size", labels, SIZE_BOUNDS, batcher.sizes, batcher.calls)
        yield "cache_lookups", "_total", {"result": "hit"}, self.parts.contexts.hits
        yield "cache_lookups", "_total", {"result": "miss"}, self.parts.contexts.misses

    def _levels(self) -> Iterator[Sample]:
        pool = self.database.pool
        levels = {
            "workers": 1,
            "workers_serving": int(bool(self.health.healthy)),
            "calls_in_flight": self.service.calls_in_flight,
            "cache_bytes": self.parts.cache.nbytes,
            "job_lag_seconds": self._job_lag,
            "pool_connections_busy": pool.get_size() - pool.get_idle_size(),
            "pool_connections_limit": pool.get_max_size(),
            "database_connections_limit": self.database.most_connections,
        }
        for name, level in levels.items():
            yield name, "", {}, level


def _histogram(
    name: str, labels: dict[str, str], bounds: Sequence[float], counts: list[int], total: float
) -> Iterator[Sample]:
    names = [*(str(float(bound)) for bound in bounds), "+Inf"]
    for bound, count in zip(names, accumulate(counts), strict=True):
        yield name, "_bucket", labels | {"le": bound}, count
    yield name, "_count", labels, sum(counts)
    yield name, "_sum", labels, total
