"""Other users' latency while a user with 100,000 turns is being forgotten"""

import itertools
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from tests.load import workload
from tests.load.bench import Bench, Figures
from tests.load.report import BenchError
from tests.load.text import Writer
from turnkeep.v1.memory_pb2 import ForgetRequest

CALLERS = 8


def run(bench: Bench) -> None:
    server = bench.turnkeep()
    numbers = workload.populate(bench, server)
    history = Writer("forgotten").turns(bench.pick(100_000, quick=20_000))
    stub = bench.keyed(server)
    # ghz takes longer to start than a Forget lasts, so it could not say which calls overlapped one.
    callers = [
        workload.appends(server, numbers[n::CALLERS], 0, context=workload.options()).requests
        for n in range(CALLERS)
    ]
    names = (f"large-{n}" for n in itertools.count())

    def steps_during(event) -> Figures:
        over = False

        def chat(requests) -> list[tuple[float, float]]:
            spans = []
            while not over:
                request, sent = next(requests), time.perf_counter()
                stub.AppendTurn(request)
                spans.append((sent, time.perf_counter()))
            return spans

        with ThreadPoolExecutor(CALLERS) as pool:
            chats = [pool.submit(chat, requests) for requests in callers]
            try:
                time.sleep(0.5)
                start = time.perf_counter()
                event()
                end = time.perf_counter()
            finally:
                over = True
        waits = [done - sent for each in chats for sent, done in each.result() if done > start and sent < end]
        cuts = statistics.quantiles(waits, n=100, method="inclusive")
        return {
            "seconds": end - start,
            "calls": len(waits),
            "p50 ms": cuts[49] * 1e3,
            "p99 ms": cuts[98] * 1e3,
        }

    def forgetting() -> Figures:
        workload.store(server, name := next(names), history)
        bench.settle()
        request = ForgetRequest(user_id=workload.owner(name)["user_id"], everything=True)
        figures = steps_during(lambda: stub.Forget(request))
        count = "SELECT count(*) FROM turnkeep.turns WHERE user_id = $1"
        if bench.database.query(count, request.user_id)[0][0]:
            raise BenchError("Forget returned before the turns were deleted")
        return figures

    def quiet() -> Figures:
        bench.settle()
        return steps_during(lambda: time.sleep(1))

    steps_during(lambda: time.sleep(2))
    rounds = bench.interleave({"quiet": quiet, "forgetting": forgetting})
    bench.report.note(f"{CALLERS} callers, each call an append that returns its context.")
    bench.report.table(rounds.medians())
    bench.report.ratio("p99 while forgetting", rounds.ratio("p99 ms", "forgetting", "quiet"), at_most=2)
