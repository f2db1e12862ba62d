"""What a scenario works with: servers to start, loads to send, and rounds to compare them in."""

import contextlib
import functools
import itertools
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import grpc
import psutil
from google.protobuf.message import Message

from tests import harness
from tests.load import ghz, usage
from tests.load.report import BenchError, Report
from turnkeep.v1.memory_service_pb2_grpc import MemoryServiceStub

IN_FLIGHT = 64
SERVER_CPU = "server µs/call"
POSTGRES_CPU = "PostgreSQL µs/call"
TOTAL_CPU = "both µs/call"

Figures = dict[str, float]


@dataclass(frozen=True)
class Target:
    """A running server. Baselines ignore the key, but are sent it too: receiving it has a cost."""

    address: str
    pid: int
    stub: MemoryServiceStub
    tenant: harness.Tenant


@dataclass
class Load:
    """Calls to one method. Each round sends the next `calls` of `requests`."""

    target: Target
    method: str
    requests: Iterator[Message]
    calls: int
    in_flight: int = IN_FLIGHT
    taken: int = 0

    def take(self, count: int) -> list[Message]:
        self.taken += count
        return list(itertools.islice(self.requests, count))

    def send(self, calls: int | None = None) -> Figures:
        target = self.target
        requests = self.take(calls or self.calls)
        return ghz.send(target.address, target.tenant.key, self.method, requests, self.in_flight)


@dataclass(frozen=True)
class Rounds:
    """Each contender's figures, round by round."""

    figures: dict[str, list[Figures]]

    def median(self, column: str, name: str) -> float:
        return statistics.median(each[column] for each in self.figures[name])

    def medians(self) -> dict[str, Figures]:
        return {
            name: {column: self.median(column, name) for column in rounds[0]}
            for name, rounds in self.figures.items()
        }

    def ratio(self, column: str, numerator: str, denominator: str) -> float:
        """The median of each round's own ratio, in which a drift of the machine's speed cancels out."""
        pairs = zip(self.figures[numerator], self.figures[denominator], strict=True)
        return statistics.median(above[column] / below[column] for above, below in pairs)


class Bench(contextlib.ExitStack):
    """Whatever it starts, or is given through `enter_context`, ends with the scenario."""

    def __init__(self, folder: Path, database_url: str, report: Report) -> None:
        super().__init__()
        self.folder = folder
        self.report = report
        self._cluster = harness.Database(database_url)
        self._others: list[harness.Database] = []
        self._pids: list[int] = []
        checkpointer = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'"
        self.postgres_pid = psutil.Process(self._cluster.query(checkpointer)[0]["pid"]).ppid()
        for setting in ("fsync", "synchronous_commit"):
            if self._cluster.query(f"SHOW {setting}")[0][0] != "on":
                raise BenchError(f"PostgreSQL runs without {setting}")

    def pick(self, full, *, quick):
        return quick if self.report.quick else full

    def new_database(self) -> harness.Database:
        """For a baseline or another library."""
        self._others.append(self.enter_context(self._cluster.new_database()))
        return self._others[-1]

    def analyze_others(self) -> None:
        """Spares baselines and other libraries the plans made for empty tables. Turnkeep gets no help."""
        for database in self._others:
            database.query("ANALYZE")

    @functools.cached_property
    def database(self) -> harness.Database:
        """The one that all of the scenario's Turnkeep servers share."""
        return self.enter_context(self._cluster.new_database())

    @functools.cached_property
    def tenant(self) -> harness.Tenant:
        return self.database.new_tenant()

    def turnkeep(self, *flags: str) -> Target:
        # The harness turns summaries off. An empty variable is an unset one, which restores the default.
        server = self.enter_context(harness.Server(self.database, *flags, env={"TURNKEEP_SUMMARIES": ""}))
        server.start()
        return self._target(server.address, server.process.pid)

    def keyed(self, target: Target) -> MemoryServiceStub:
        """A stub that sends the key by itself."""
        channel = self.enter_context(grpc.insecure_channel(target.address))
        return MemoryServiceStub(grpc.intercept_channel(channel, harness._Caller(self.tenant)))

    def fixed(self, answer: bytes) -> Target:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(answer)
            return self._baseline("fixed", file.name)

    def textbook(self) -> Target:
        return self._baseline("textbook", self.new_database().url)

    def spawn(self, *command: str | Path, **variables: str) -> subprocess.Popen:
        """Starts a process, with pipes to write lines to it and read lines from it."""
        environment = harness.environment(**variables)
        pipe = subprocess.PIPE
        process = self.enter_context(
            subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)
        )
        self.callback(process.kill)
        return process

    def settle(self, quiet_seconds: float | None = None) -> None:
        """Waits for background jobs and vacuuming to finish."""
        usage.wait_until_idle([self.postgres_pid, *self._pids], quiet_seconds or self.pick(2, quick=0.3))

    def warm(self, loads: Mapping[str, Load]) -> None:
        """Fills caches, opens connections, and lets the jobs that this starts finish."""
        for load in loads.values():
            load.send(max(load.calls // 10, 4 * load.in_flight))
        self.settle()

    def measure(self, load: Load) -> Figures:
        """One round of a load. Work that the calls leave to the background is charged to them."""
        pids = load.target.pid, self.postgres_pid
        before = [usage.cpu_seconds(pid) for pid in pids]
        figures = load.send()
        self.settle(0.2)
        server, postgres = (
            (usage.cpu_seconds(pid) - start) / load.calls * 1e6
            for pid, start in zip(pids, before, strict=True)
        )
        return figures | {SERVER_CPU: server, POSTGRES_CPU: postgres, TOTAL_CPU: server + postgres}

    def interleave(self, contenders: Mapping[str, Callable[[], Figures]]) -> Rounds:
        """Measures each in turn, several times over, in alternating order."""
        rounds = Rounds({name: [] for name in contenders})
        order = list(contenders)
        for _ in range(self.pick(5, quick=1)):
            for name in order:
                rounds.figures[name].append(contenders[name]())
            order.reverse()
        return rounds

    def compare(self, loads: Mapping[str, Load], *, rewarm: int = 0) -> Rounds:
        """Warms the loads, measures them in interleaved rounds, and prints the medians.

        Loads that displace each other's cached answers need `rewarm` unmeasured calls before each round.
        """

        def one_round(load: Load) -> Figures:
            if rewarm:
                load.send(rewarm)
            return self.measure(load)

        self.warm(loads)
        rounds = self.interleave({name: functools.partial(one_round, load) for name, load in loads.items()})
        self.report.table(rounds.medians())
        return rounds

    def _baseline(self, name: str, argument: str) -> Target:
        process = self.spawn(sys.executable, "-m", f"tests.load.baselines.{name}", argument)
        if not (address := process.stdout.readline().strip()):
            raise BenchError(f"the {name} baseline did not start")
        return self._target(address, process.pid)

    def _target(self, address: str, pid: int) -> Target:
        self._pids.append(pid)
        channel = self.enter_context(grpc.insecure_channel(address))
        return Target(address, pid, MemoryServiceStub(channel), self.tenant)
