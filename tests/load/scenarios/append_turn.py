"""AppendTurn of one new turn, beside both baselines"""

from tests.load import workload
from tests.load.bench import Bench


def run(bench: Bench) -> None:
    turnkeep, textbook = bench.turnkeep(), bench.textbook()
    numbers = workload.populate(bench, turnkeep, textbook)
    # Chats are read as well as written, so their appends have a cached tail to extend.
    bench.warm({"Turnkeep": workload.reads(turnkeep, numbers, len(numbers))})
    calls = bench.pick(3000, quick=600)
    loads = {
        "Turnkeep": workload.appends(turnkeep, numbers, calls),
        "textbook": workload.appends(textbook, numbers, calls // 3),
    }
    answer = workload.typical(workload.answers(loads["Turnkeep"], len(numbers)))
    loads["fixed handler"] = workload.appends(bench.fixed(answer), numbers, calls)

    rounds = bench.compare(loads)
    workload.check_appended(numbers, loads["Turnkeep"])
    workload.check_appended(numbers, loads["textbook"])
    workload.report_against_baselines(bench, rounds, fixed=0.5, textbook=2)
