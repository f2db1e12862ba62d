"""Adds up what a server's processes publish, and serves it to Prometheus."""

import logging
import threading
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.registry import Collector

from turnkeep_server.cli import addresses
from turnkeep_server.errors import StartupError

if TYPE_CHECKING:
    from turnkeep_server.cli.readings import Sample

METRICS = {
    "calls": ("counter", "Calls that have ended, by method and status code."),
    "call_seconds": ("histogram", "Time from a worker's taking a call to its end."),
    "calls_in_flight": ("gauge", "Calls that count against --max-calls."),
    "cache_lookups": ("counter", "Contexts that were served from the cache, or had to be built."),
    "cache_bytes": ("gauge", "Memory that the cache holds."),
    "batch_size": ("histogram", "Calls that shared a round trip to the database."),
    "job_lag_seconds": ("gauge", "How long the oldest job that could run has waited."),
    "pool_connections_busy": ("gauge", "Connections of the pool that are in use."),
    "pool_connections_limit": ("gauge", "The size of the pool."),
    "database_connections_limit": ("gauge", "The most connections that the server opens, pool included."),
    "workers": ("gauge", "Processes that are running."),
    "workers_serving": ("gauge", "Processes that reach the database."),
}
# Every worker reads the same figure from the database.
_NOT_ADDED = frozenset(("job_lag_seconds",))

log = logging.getLogger(__name__)


class Totals(Collector):
    def __init__(self) -> None:
        # Prometheus is answered from another thread.
        self._lock = threading.Lock()
        self._latest: dict[Hashable, list[Sample]] = {}
        self._of_ended: list[Sample] = []

    async def publish(self, samples: "list[Sample]", source: Hashable = None) -> None:
        with self._lock:
            self._latest[source] = samples

    def end(self, source: Hashable) -> None:
        """Keeps a dead worker's counts, so that no total goes down."""
        with self._lock:
            counts = [sample for sample in self._latest.pop(source, ()) if METRICS[sample[0]][0] != "gauge"]
            self._of_ended = _added([self._of_ended, counts])

    def collect(self) -> Iterable[Metric]:
        with self._lock:
            sources = [self._of_ended, *self._latest.values()]
        metrics = {name: Metric(f"turnkeep_{name}", text, kind) for name, (kind, text) in METRICS.items()}
        for name, suffix, labels, value in _added(sources):
            metrics[name].add_sample(metrics[name].name + suffix, labels, value)
        return metrics.values()


def _added(sources: "list[list[Sample]]") -> "list[Sample]":
    totals: dict[tuple[str, str, tuple[tuple[str, str], ...]], float] = {}
    for samples in sources:
        for name, suffix, labels, value in samples:
            key = name, suffix, tuple(labels.items())
            earlier = totals.get(key, 0)
            totals[key] = max(earlier, value) if name in _NOT_ADDED else earlier + value
    return [(name, suffix, dict(labels), value) for (name, suffix, labels), value in totals.items()]


@contextmanager
def exported(address: str) -> Iterator[Totals]:
    host, port = addresses.split(address)
    registry = CollectorRegistry()
    registry.register(totals := Totals())
    try:
        server, _ = start_http_server(port, host.strip("[]"), registry)
    except (OSError, UnicodeError) as error:
        raise StartupError(f"cannot listen on {address}: {error}. Choose another --metrics-listen") from error
    log.info("metrics are at http://%s:%d/metrics", host, server.server_port)
    try:
        yield totals
    finally:
        server.shutdown()
        server.server_close()
