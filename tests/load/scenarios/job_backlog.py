"""GetContext's latency while summary jobs work through a backlog"""

import itertools

from tests.load import workload
from tests.load.bench import Bench, Figures
from tests.load.report import BenchError
from tests.load.text import Writer
from turnkeep.v1.memory_pb2 import ForgetRequest


def run(bench: Bench) -> None:
    turnkeep = bench.turnkeep()
    load = workload.reads(turnkeep, workload.populate(bench, turnkeep), bench.pick(5000, quick=1000))
    bench.warm({"reads": load})
    history = Writer("backlog").turns(bench.pick(20_000, quick=8000))
    names = (f"backlog-{number}" for number in itertools.count())

    def behind_a_backlog() -> Figures:
        name = next(names)
        workload.store(turnkeep, name, history)
        backlog = workload.reads(turnkeep, [name], 0)
        (before,) = workload.answers(backlog, 1)
        figures = load.send()
        (after,) = workload.answers(backlog, 1)
        if not 0 < after.context.unsummarized_turns < before.context.unsummarized_turns:
            raise BenchError("the backlog stood still, or was gone before the calls ended")
        bench.keyed(turnkeep).Forget(ForgetRequest(**workload.owner(name)))
        bench.settle(0.3)
        return figures

    rounds = bench.interleave({"idle": load.send, "backlog": behind_a_backlog})
    bench.report.table(rounds.medians())
    bench.report.ratio(
        "p99 behind a backlog, against idle", rounds.ratio("p99 ms", "backlog", "idle"), at_most=2
    )
