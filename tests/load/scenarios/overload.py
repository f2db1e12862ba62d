"""Ten times the load that the server can sustain, and the recovery from it"""

import collections
import statistics

from tests.load import ghz, usage, workload
from tests.load.bench import Bench, Figures, Load
from tests.load.report import BenchError
from turnkeep_server.cli.settings import Settings

DEADLINE_SECONDS = 5
GOOD = "OK/s"
GOOD_PER_CPU = "OK/CPU s"


def run(bench: Bench) -> None:
    # Uncached reads. No generator on this machine could send ten times the rate of cached ones.
    server = bench.turnkeep("--cache-mb", "0", "--queue-seconds", str(Settings.queue_seconds))
    numbers = workload.populate(bench, server)
    load = workload.reads(server, numbers, bench.pick(3000, quick=500))
    load.send(len(numbers))
    peak = load.send()["calls/s"]
    seconds = bench.pick(30, quick=12)
    phases = {
        "peak": _offer(bench, load, peak, seconds // 4),
        "ten times": _offer(bench, load, 10 * peak, seconds),
        "half, just after": _offer(bench, load, peak / 2, 2),
    }
    bench.report.table(phases)
    before, during, after = phases.values()
    bench.report.ratio("load offered, against the peak", during["offered/s"] / peak, at_least=9)
    bench.report.ratio("calls served, against the peak", during[GOOD] / peak, at_least=0.8)
    bench.report.ratio("the same per CPU second of the server", during[GOOD_PER_CPU] / before[GOOD_PER_CPU])
    bench.report.ratio("median time to be refused", during["refused p50 ms"], at_most=100, unit=" ms")
    bench.report.ratio("calls that met their deadline unanswered", during["late %"], at_most=1, unit="%")
    bench.report.ratio("calls served just after", after["OK %"], at_least=99, unit="%")


def _offer(bench: Bench, load: Load, rate: float, seconds: int) -> Figures:
    """Sends at a fixed rate, however slowly the answers come, as many independent callers do."""
    target = load.target
    flags = ["--async", f"--rps={rate:.0f}", f"--duration={seconds}s", "--duration-stop=wait"]
    flags += [f"--timeout={DEADLINE_SECONDS}s", "--connections=4", "--concurrency=4"]
    cpu = usage.cpu_seconds(target.pid)
    report = ghz.report_of(target.address, target.tenant.key, load.method, load.take(200), flags)
    cpu = usage.cpu_seconds(target.pid) - cpu
    waits = collections.defaultdict(list)
    for call in report["details"]:
        waits[call["status"]].append(call["latency"] / 1e6)
    bench.report.note(f"At {rate:,.0f} calls/s: {report['statusCodeDistribution']}")
    served, late = waits.pop("OK", []), waits.pop("DeadlineExceeded", [])
    if unexpected := waits.keys() - {"ResourceExhausted", "Canceled"}:
        raise BenchError(f"calls ended as {unexpected}")
    refused = [wait for each in waits.values() for wait in each]
    # The calls that are still queued when sending stops take their time too.
    elapsed = report["total"] / 1e9
    return {
        "offered/s": report["count"] / seconds,
        GOOD: len(served) / elapsed,
        GOOD_PER_CPU: len(served) / cpu,
        "OK p50 ms": statistics.median(served or [0]),
        "refused p50 ms": statistics.median(refused or [0]),
        "OK %": 100 * len(served) / report["count"],
        "late %": 100 * len(late) / report["count"],
    }
