"""Warm GetContext with lexical recall and a new query each call, against a plain one"""

import itertools

from tests.load import workload
from tests.load.bench import SERVER_CPU, Bench, Load
from tests.load.report import BenchError
from tests.load.text import Writer
from turnkeep.v1.memory_pb2 import GetContextRequest


def run(bench: Bench) -> None:
    turnkeep = bench.turnkeep()
    targets = bench.pick({1000: 5, 10_000: 15}, quick={300: 5, 1000: 15})
    loads = {"plain": workload.reads(turnkeep, list(targets), bench.pick(3000, quick=500))}

    def questions(length):
        writer = Writer("questions")
        for _ in itertools.count():
            options = workload.options(recall_tokens=1500, query=writer.sentence())
            yield GetContextRequest(**workload.owner(length), options=options)

    for length in targets:
        workload.store(turnkeep, length, Writer(length).turns(length))
        load = Load(turnkeep, "GetContext", questions(length), bench.pick(1000, quick=200))
        if not all(answer.context.recalled_seqs for answer in workload.answers(load, 10)):
            raise BenchError("nothing was recalled")
        loads[f"recall, {length:,} turns"] = load
    rounds = bench.compare(loads, rewarm=8)
    for length, target in targets.items():
        cost = rounds.ratio(SERVER_CPU, f"recall, {length:,} turns", "plain")
        bench.report.ratio(f"server CPU with recall at {length:,} turns, against plain", cost, at_most=target)
