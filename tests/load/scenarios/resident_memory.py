"""The server's memory when it serves ten times more text than its cache holds"""

import itertools
import math

from tests.load import usage, workload
from tests.load.bench import Bench, Load
from tests.load.report import BenchError
from tests.load.text import Writer
from turnkeep.v1.memory_pb2 import AppendTurnRequest

ALLOWANCE_MB = 300


def run(bench: Bench) -> None:
    cache_mb = bench.pick(16, quick=1)
    turnkeep = bench.turnkeep("--cache-mb", str(cache_mb))
    # Each conversation fits the budget, so a read brings all of it into the cache. The server cannot tell
    # that they repeat: each user has another key.
    scripts = [Writer(seed, scale=6).turns(18) for seed in range(100)]
    text_bytes = sum(len(turn.parts[0].text.encode()) for turns in scripts for turn in turns) / len(scripts)
    numbers = range(math.ceil(10 * cache_mb * 2**20 / text_bytes))
    requests = (
        AppendTurnRequest(**workload.owner(number), turns=turns)
        for number, turns in zip(numbers, itertools.cycle(scripts))
    )
    memory = {}

    def record(moment: str) -> None:
        memory[moment] = {
            "resident MB": usage.resident_mb(turnkeep.pid),
            "peak MB": usage.peak_resident_mb(turnkeep.pid),
        }

    record("at the start")
    figures = {"write each": bench.measure(Load(turnkeep, "AppendTurn", requests, len(numbers)))}
    record("after writing")
    reads = workload.reads(turnkeep, numbers, len(numbers), token_budget=16_000)
    figures["read each"] = bench.measure(reads)
    if any(answer.context.omitted_turns for answer in workload.answers(reads, len(scripts))):
        raise BenchError("the reads left turns out, so the cache saw less text than was stored")
    record("after reading")

    stored_mb = len(numbers) * text_bytes / 2**20
    bench.report.note(f"{len(numbers):,} conversations, {stored_mb:.0f} MB of text, a {cache_mb} MB cache.")
    bench.report.table(figures)
    bench.report.table(memory)
    peak = memory["after reading"]["peak MB"]
    # The allowance could hide a cache several times its stated size; this figure would not.
    growth = memory["after reading"]["resident MB"] - memory["at the start"]["resident MB"]
    bench.report.ratio("growth of resident memory, against the cache's size", growth / cache_mb)
    bench.report.ratio("peak resident memory", peak, at_most=ALLOWANCE_MB + cache_mb, unit=" MB")
