"""AppendTurn that also returns a 4,000-token context, which is new every time"""

from tests.load import workload
from tests.load.bench import SERVER_CPU, Bench
from turnkeep.v1.turn_pb2 import FORMAT_OPENAI_CHAT

FORMATTED = "Turnkeep, OpenAI Chat"


def run(bench: Bench) -> None:
    turnkeep, textbook = bench.turnkeep(), bench.textbook()
    numbers = workload.populate(bench, turnkeep, textbook)
    bench.settle()
    calls = bench.pick(1600, quick=384)
    neutral, formatted = workload.options(), workload.options(format=FORMAT_OPENAI_CHAT)
    loads = {
        "Turnkeep": workload.appends(turnkeep, numbers, calls, context=neutral),
        FORMATTED: workload.appends(turnkeep, numbers, calls, "formatted", context=formatted),
        "textbook": workload.appends(textbook, numbers, calls // 3, context=neutral),
    }
    samples = {name: workload.answers(load, len(numbers)) for name, load in loads.items()}
    workload.check_contexts(bench, samples)
    workload.check_formatted(samples[FORMATTED])
    fixed = bench.fixed(workload.typical(samples["Turnkeep"]))
    loads["fixed handler"] = workload.appends(fixed, numbers, calls, context=neutral)

    rounds = bench.compare(loads)
    workload.check_appended(numbers, loads["Turnkeep"], loads[FORMATTED])
    workload.check_appended(numbers, loads["textbook"])
    workload.report_against_baselines(bench, rounds)
    bench.report.ratio(
        "server CPU with a format, against neutral", rounds.ratio(SERVER_CPU, FORMATTED, "Turnkeep")
    )
