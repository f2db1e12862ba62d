"""Appends and reads on one hot conversation and on 100,000, against the usual 200"""

import random

from tests.load import workload
from tests.load.bench import TOTAL_CPU, Bench, Load
from tests.load.text import Writer
from turnkeep.v1.memory_pb2 import AppendTurnRequest


def run(bench: Bench) -> None:
    server = bench.turnkeep()
    usual, many = 200, bench.pick(100_000, quick=1000)
    opening = Writer("opening").turns(10)
    requests = (AppendTurnRequest(**workload.owner(number), turns=opening) for number in range(many))
    created = Load(server, "AppendTurn", requests, many).send()
    bench.report.note(f"{created['calls/s']:,.0f} first appends a second, each making a user and 10 turns.")
    bench.settle()

    # Those that the other loads lengthen are left out of the many.
    scattered = random.Random(0).sample(range(usual + 1, many), many - usual - 1)
    spreads = {f"{usual}": range(usual), "1": [usual], f"{many:,}": scattered}
    calls = bench.pick(2000, quick=300)
    loads = {}
    for name, numbers in spreads.items():
        loads[f"appends on {name}"] = workload.appends(server, numbers, calls)
        loads[f"reads on {name}"] = workload.reads(server, numbers[::-1], calls, token_budget=500)
    rounds = bench.compare(loads, rewarm=usual)
    for call in ("appends", "reads"):
        for name in list(spreads)[1:]:
            ratio = rounds.ratio(TOTAL_CPU, f"{call} on {name}", f"{call} on {usual}")
            bench.report.ratio(f"{call}, server and PostgreSQL CPU on {name} against {usual}", ratio)
