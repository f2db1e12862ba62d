"""GetContext on a very long conversation against a short one, with the cache on and off"""

from tests.load import workload
from tests.load.bench import TOTAL_CPU, Bench
from tests.load.text import Writer


def run(bench: Bench) -> None:
    warm, cold = bench.turnkeep(), bench.turnkeep("--cache-mb", "0")
    short, long = 100, bench.pick(100_000, quick=3000)
    turns = Writer("long").turns(long)
    for length in (short, long):
        # Both end in the same turns, so that only the length of the history differs.
        workload.store(warm, length, turns[-length:])
    servers = {"warm": (warm, bench.pick(4000, quick=800)), "cold": (cold, bench.pick(800, quick=150))}
    loads = {
        f"{state}, {length:,} turns": workload.reads(target, [length], calls)
        for state, (target, calls) in servers.items()
        for length in (short, long)
    }
    bench.warm(loads)
    workload.check_contexts(bench, {name: workload.answers(load, 1) for name, load in loads.items()})

    rounds = bench.compare(loads)
    for state in servers:
        bench.report.ratio(
            f"{state}, server and PostgreSQL CPU at {long:,} turns against {short}",
            rounds.ratio(TOTAL_CPU, f"{state}, {long:,} turns", f"{state}, {short} turns"),
            at_most=1.2,
        )
