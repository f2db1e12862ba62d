"""`make soak`: a long run under faults, which also looks for leaks."""

import asyncio
import statistics
import time
from collections import Counter

import psutil
import pytest

from tests.harness import wait_until
from tests.robustness.checkers import CHECKERS, violations
from tests.robustness.deployment import POOL, Deployment
from tests.robustness.logs import errors_in
from tests.robustness.seeds import SEEDS
from tests.robustness.traffic import Run
from turnkeep.v1.history_pb2 import ListTurnsRequest

OPERATIONS, FAULTS = 100_000, 63
# A server's batchers have a connection each, outside its pool.
_MOST_CONNECTIONS = POOL + 8
_SESSIONS = """
    SELECT state FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
"""


@pytest.mark.timeout(7200)
async def test_a_long_run_under_faults_breaks_no_guarantee_and_leaks_nothing():
    async with Deployment() as deployment:
        await deployment.start()
        run, samples, started = Run(deployment, SEEDS[0]), [], time.monotonic()
        sampling = asyncio.create_task(_sample(deployment.nodes[1].server, run, samples))
        history = await run.play(OPERATIONS, FAULTS, spare_after=OPERATIONS // 5)
        sampling.cancel()
        print(
            f"\nseed {SEEDS[0]}: {run.clients.operations:,} operations in {time.monotonic() - started:.0f} s"
        )
        print(f"faults: {dict(run.faults)}\nmet: {dict(run.clients.met)}")
        print(f"outcomes: {dict(Counter(call.code for call in history.calls))}")
        print(f"appends with an unknown outcome and no retry: {dict(run.unsure_appends())}")
        compared = sum(len(life) for _, life in history.lives())
        print(f"successful calls that no Forget overlapped: {compared:,}")

        (early_mib, early_files), (late_mib, late_files) = (
            _medians(samples, 0.4, 0.6),
            _medians(samples, 0.8, 1),
        )
        connections = [node.back.connections for node in deployment.nodes]
        print(f"memory: {early_mib:.1f} then {late_mib:.1f} MiB; open files: {early_files} then {late_files}")
        print(f"connections to PostgreSQL: {connections}")
        found = {
            checker.__name__: await asyncio.to_thread(violations, checker, history) for checker in CHECKERS
        }
        assert not any(found.values()), "\n".join(f"{name}: {each}" for name in found for each in found[name])
        assert errors_in(deployment.logs()) == []
        assert late_mib <= early_mib * 1.05
        assert late_files <= early_files + 4
        assert max(connections) <= _MOST_CONNECTIONS
        await asyncio.to_thread(wait_until, lambda: _no_stray_session(deployment), "stray sessions to end")
        await _use_every_pooled_connection(deployment)


async def _sample(server, run, samples):
    while True:
        await asyncio.sleep(0.5)
        if run.clients.operations > OPERATIONS * 0.3:
            process = psutil.Process(server.process.pid)
            progress = run.clients.operations / OPERATIONS
            samples.append((progress, process.memory_info().rss / 2**20, process.num_fds()))


def _medians(samples, start, end):
    columns = zip(*(sample[1:] for sample in samples if start <= sample[0] < end), strict=True)
    return map(statistics.median, columns)


def _no_stray_session(deployment):
    states = [row["state"] for row in deployment.database.query(_SESSIONS)]
    return states == ["idle"] * sum(node.back.connections for node in deployment.nodes)


async def _use_every_pooled_connection(deployment):
    """A connection that was taken and never given back would be missing here."""
    database, metadata = deployment.database, deployment.tenants[0].metadata
    request = ListTurnsRequest(user_id="user-0", conversation_id="a")
    with database.holding("LOCK turnkeep.turns"):
        calls = [node.stub.ListTurns(request, metadata=metadata) for node in deployment.nodes * POOL]
        await asyncio.to_thread(
            wait_until, lambda: database.blocked_statements() >= len(calls), "both pools to be in use"
        )
    await asyncio.gather(*calls, return_exceptions=True)
