"""`turnkeep import` of a million turns, against single appends"""

import json
import os
import sys
import time
from pathlib import Path

from tests.load import usage, workload
from tests.load.bench import POSTGRES_CPU, SERVER_CPU, Bench, Figures, Target
from tests.load.report import BenchError
from tests.load.text import Writer

TURNS_EACH = 50
COMMAND_MB, SERVER_MB = "command peak MB", "server peak MB"


def run(bench: Bench) -> None:
    turns = bench.pick(1_000_000, quick=20_000)
    appending = bench.turnkeep()
    numbers = workload.populate(bench, appending)
    appends = workload.appends(appending, numbers, bench.pick(10_000, quick=1000))
    bench.warm({"appends": appends})
    single = [bench.measure(appends)]

    # A server of its own, so that its peak memory is the import's.
    importing = bench.turnkeep()
    # Writing text is slower than importing it. The server cannot tell that scripts repeat.
    scripts = [_script(seed) for seed in range(bench.pick(1000, quick=100))]
    small, large = (_import(bench, importing, scripts, count) for count in (turns // 10, turns))
    single.append(bench.measure(appends))
    workload.check_appended(numbers, appends)

    bench.report.note(f"One user's conversations of {TURNS_EACH} turns, as OpenAI messages without ids.")
    bench.report.table({"appends before": single[0], "appends after": single[1]})
    bench.report.table({f"{turns // 10:,} turns": small, f"{turns:,} turns": large})
    fastest = max(figures["calls/s"] for figures in single)
    bench.report.ratio("turns a second, against the faster appends", large["turns/s"] / fastest, at_least=3)
    for column in (COMMAND_MB, SERVER_MB):
        bench.report.ratio(f"{column} at ten times the turns", large[column] / small[column], at_most=1.25)


def _script(seed: int) -> list[dict[str, str]]:
    writer = Writer(seed)
    return [{"role": ("user", "assistant")[n % 2], "content": writer.text(n)} for n in range(TURNS_EACH)]


def _import(bench: Bench, target: Target, scripts: list, turns: int) -> Figures:
    """Times the whole command, from its start to its exit."""
    user_id, path = f"imported-{turns}", Path(bench.folder, "chats.jsonl")
    with path.open("w") as file:
        for number in range(turns // TURNS_EACH):
            print(json.dumps({"messages": scripts[number % len(scripts)]}), file=file)
    pids = target.pid, bench.postgres_pid
    before, started = [usage.cpu_seconds(pid) for pid in pids], time.monotonic()
    process = bench.spawn(
        *(sys.executable, "-m", "turnkeep_server", "import", "--user", user_id, path),
        TURNKEEP_ADDRESS=target.address,
        TURNKEEP_API_KEY=target.tenant.key,
    )
    # Not the peak that wait4 reports, which starts from that of this process.
    peak = 0.0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak = max(peak, usage.peak_resident_mb(process.pid))
        time.sleep(0.1)
    seconds, spent = time.monotonic() - started, ended[2]
    server, postgres = (usage.cpu_seconds(pid) - start for pid, start in zip(pids, before, strict=True))
    path.unlink()
    bench.settle()
    stored = bench.database.query("SELECT count(*) FROM turnkeep.turns WHERE user_id = $1", user_id)[0][0]
    if ended[1] or stored != turns:
        raise BenchError(f"importing {turns:,} turns stored {stored:,}")
    return {
        "turns/s": turns / seconds,
        "command µs/turn": (spent.ru_utime + spent.ru_stime) / turns * 1e6,
        SERVER_CPU.replace("call", "turn"): server / turns * 1e6,
        POSTGRES_CPU.replace("call", "turn"): postgres / turns * 1e6,
        COMMAND_MB: peak,
        SERVER_MB: usage.peak_resident_mb(target.pid),
    }
