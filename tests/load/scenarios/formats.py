"""Warm GetContext in each provider's format, against neutral turns"""

from tests.load import workload
from tests.load.bench import SERVER_CPU, Bench
from turnkeep.v1 import turn_pb2

FORMATS = {
    "OpenAI Chat": turn_pb2.FORMAT_OPENAI_CHAT,
    "OpenAI Responses": turn_pb2.FORMAT_OPENAI_RESPONSES,
    "Anthropic": turn_pb2.FORMAT_ANTHROPIC,
    "Gemini": turn_pb2.FORMAT_GEMINI,
}


def run(bench: Bench) -> None:
    turnkeep = bench.turnkeep()
    numbers = workload.populate(bench, turnkeep)
    calls = bench.pick(3000, quick=600)
    loads = {"neutral": workload.reads(turnkeep, numbers, calls)}
    loads |= {name: workload.reads(turnkeep, numbers, calls, format=each) for name, each in FORMATS.items()}
    bench.warm(loads)
    samples = {name: workload.answers(load, len(numbers)) for name, load in loads.items()}
    # An estimated count is higher than the real one, so less text fits the same budget.
    workload.check_contexts(bench, samples, like_sized=False)
    for name in FORMATS:
        workload.check_formatted(samples[name])

    rounds = bench.compare(loads, rewarm=len(numbers))
    for name in FORMATS:
        cost = rounds.ratio(SERVER_CPU, name, "neutral")
        bench.report.ratio(f"server CPU for {name}, against neutral", cost, at_most=1.3)
