"""Warm GetContext at 4,000 tokens, beside both baselines"""

from tests.load import workload
from tests.load.bench import Bench


def run(bench: Bench) -> None:
    turnkeep, textbook = bench.turnkeep(), bench.textbook()
    numbers = workload.populate(bench, turnkeep, textbook)
    calls = bench.pick(5000, quick=1000)
    loads = {
        "Turnkeep": workload.reads(turnkeep, numbers, calls),
        "textbook": workload.reads(textbook, numbers, calls // 4),
    }
    bench.warm(loads)
    samples = {name: workload.answers(load, len(numbers)) for name, load in loads.items()}
    workload.check_contexts(bench, samples)
    loads["fixed handler"] = workload.reads(
        bench.fixed(workload.typical(samples["Turnkeep"])), numbers, calls
    )

    workload.report_against_baselines(bench, bench.compare(loads), fixed=0.7, textbook=3.5)
