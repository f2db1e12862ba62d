"""What idle watches cost, and how soon a write reaches a watcher on another server"""

import contextlib
import random
import statistics
import sys
import time
from collections.abc import Iterator

from tests.load import usage, watchers, workload
from tests.load.bench import Bench, Figures, Target
from tests.load.report import BenchError
from tests.load.text import Writer
from turnkeep.v1.watch_pb2 import WatchConversationRequest


def run(bench: Bench) -> None:
    server, other = bench.turnkeep(), bench.turnkeep()
    count, writer = bench.pick(2000, quick=200), Writer("watches")
    for number in range(count):
        workload.store(server, watchers.watched(number), writer.turns(1))
    reads = workload.reads(server, workload.populate(bench, server), bench.pick(6000, quick=800))
    bench.warm({"reads": reads})

    def without_watches() -> Figures:
        bench.settle()
        return bench.measure(reads) | _idle_cpu(bench, server)

    def with_watches() -> Figures:
        with _open_watches(bench, server, count):
            return without_watches()

    watched = f"{count:,} watches"
    rounds = bench.interleave({"no watches": without_watches, watched: with_watches})
    bench.report.table(rounds.medians())
    bench.report.note("Each watch is on a conversation of a different user.")
    bench.report.ratio(
        f"GetContext's throughput with {watched}",
        rounds.ratio("calls/s", watched, "no watches"),
        at_least=0.8,
    )

    with _open_watches(bench, server, count):
        delays = {
            "same server": _delays(bench, server, server),
            "other server": _delays(bench, other, server),
        }
    bench.report.table(delays)
    bench.report.ratio(
        "from sending an append to its event on another server, p99",
        delays["other server"]["p99 ms"],
        at_most=100,
        unit=" ms",
    )


@contextlib.contextmanager
def _open_watches(bench: Bench, target: Target, count: int) -> Iterator[None]:
    holder = bench.spawn(
        sys.executable, "-m", watchers.__name__, target.address, target.tenant.key, str(count)
    )
    if not holder.stdout.readline():
        raise BenchError("the watches could not be opened")
    yield
    still_open, _ = holder.communicate("\n")
    if int(still_open) != count:
        raise BenchError(f"only {int(still_open):,} of {count:,} watches stayed open")


def _idle_cpu(bench: Bench, target: Target) -> Figures:
    pids, seconds = (target.pid, bench.postgres_pid), bench.pick(2, quick=0.5)
    before = sum(map(usage.cpu_seconds, pids))
    time.sleep(seconds)
    return {"idle, % of a core": 100 * (sum(map(usage.cpu_seconds, pids)) - before) / seconds}


def _delays(bench: Bench, writing: Target, watching: Target) -> Figures:
    name, delays, rng = f"timed-{writing.address}", [], random.Random(0)
    first, *turns = Writer(name).turns(bench.pick(301, quick=41))
    workload.store(writing, name, [first])
    request = WatchConversationRequest(**workload.owner(name))
    watch = watching.stub.WatchConversation(request, metadata=watching.tenant.metadata, timeout=300)
    next(watch)
    for turn in turns:
        # Uneven pauses, so that writes fall at every point between two polls.
        time.sleep(rng.uniform(0, 0.03))
        started = time.perf_counter()
        workload.store(writing, name, [turn])
        (event,) = next(watch).events
        delays.append(1000 * (time.perf_counter() - started))
        if event.appended.parts != turn.parts:
            raise BenchError("the watcher got another turn than the one that was appended")
    watch.cancel()
    percentiles = statistics.quantiles(delays, n=100, method="inclusive")
    return {"p50 ms": percentiles[49], "p99 ms": percentiles[98]}
