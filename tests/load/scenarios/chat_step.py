"""One chat step through the Python client, beside the libraries that people use instead"""

import functools
import json
import subprocess
import sys

from tests.load.bench import Bench, Figures, Rounds
from tests.load.chats import CHATS_AT_ONCE, LAST_TURNS
from tests.load.chats.environment import NO_TELEMETRY, peers_python
from tests.load.report import BenchError
from tests.load.text import Writer

CLIENTS = {
    "Turnkeep, Client": "turnkeep_client:connect_sync",
    "Turnkeep, AsyncClient": "turnkeep_client:connect_async",
}
PEERS = {
    "OpenAI Agents SDK": "openai_agents:connect",
    "langchain-postgres, sync": "langchain_history:connect_sync",
    "langchain-postgres, async": "langchain_history:connect_async",
    "LangGraph": "langgraph_saver:connect",
    "Google ADK": "google_adk:connect",
}
# The same client and calls, answered with an empty message. It shows what gRPC alone costs.
FLOOR = "Client, fixed handler"
SHORT = 100


class Contender:
    """A process that holds some chats in one library. All contenders are given the same text."""

    def __init__(self, bench: Bench, name: str, process: subprocess.Popen) -> None:
        self._bench, self._name, self._process = bench, name, process
        self._writer = Writer("chats")

    def start(self, chats: int, length: int) -> None:
        self._chats = chats
        self._ask(histories=[[self._writer.text(at) for at in range(length)] for _ in range(chats)])
        self._talk(2)

    def measure(self, steps: int, restart_at: int = 0) -> Figures:
        if restart_at:
            self.start(self._chats, restart_at)
        self._bench.settle(0.2)
        figures = self._talk(steps)
        if self._name != FLOOR and not LAST_TURNS / 2 <= figures["messages"] <= LAST_TURNS * 1.25:
            raise BenchError(f"{self._name} made prompts of {figures['messages']:.0f} messages")
        return figures

    def _talk(self, steps: int) -> Figures:
        text = self._writer.text
        return self._ask(exchanges=[[[text(0), text(1)] for _ in range(steps)] for _ in range(self._chats)])

    def _ask(self, **command) -> Figures:
        print(json.dumps(command), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise BenchError(f"{self._name} stopped")
        return json.loads(answer)


def run(bench: Bench) -> None:
    contenders = _contenders(bench)

    def compare(chats: int, length: int, steps: int) -> Rounds:
        for contender in contenders.values():
            contender.start(chats, length)
        bench.analyze_others()
        bench.settle()
        # Steps lengthen a chat, so short ones are replaced for every round.
        restart_at = length if length == SHORT else 0
        return bench.interleave(
            {name: functools.partial(each.measure, steps, restart_at) for name, each in contenders.items()}
        )

    lengths = bench.pick({SHORT: 15, 1000: 10, 10_000: 6}, quick={SHORT: 5, 200: 5})
    alone = {length: compare(1, length, steps) for length, steps in lengths.items()}
    chats = bench.pick(CHATS_AT_ONCE, quick=2)
    together = compare(chats, SHORT, bench.pick(20, quick=3))

    bench.report.table(
        {
            name: {f"ms at {length:,} turns": rounds.median("ms", name) for length, rounds in alone.items()}
            | {
                f"steps/s, {chats} chats": together.median("steps/s", name),
                "messages a prompt": together.median("messages", name),
            }
            for name in contenders
        }
    )
    for client in (*CLIENTS, FLOOR):
        longest, fewest = (None, None) if client == FLOOR else (0.5, 4)
        for length, rounds in alone.items():
            best = min(PEERS, key=functools.partial(rounds.median, "ms"))
            time = rounds.ratio("ms", client, best)
            bench.report.ratio(f"{client}: time at {length:,} turns, against {best}", time, at_most=longest)
        best = max(PEERS, key=functools.partial(together.median, "steps/s"))
        rate = together.ratio("steps/s", client, best)
        bench.report.ratio(f"{client}: steps/s with {chats} chats, against {best}", rate, at_least=fewest)


def _contenders(bench: Bench) -> dict[str, Contender]:
    python = peers_python()
    turnkeep = bench.turnkeep()
    runner = "-m", "tests.load.chats"
    clients = {name: (entry, turnkeep.address) for name, entry in CLIENTS.items()}
    clients[FLOOR] = CLIENTS["Turnkeep, Client"], bench.fixed(b"").address
    processes = {
        name: bench.spawn(sys.executable, *runner, *arguments, TURNKEEP_API_KEY=bench.tenant.key)
        for name, arguments in clients.items()
    }
    for name, entry in PEERS.items():
        processes[name] = bench.spawn(python, *runner, entry, bench.new_database().url, **NO_TELEMETRY)
    return {name: Contender(bench, name, process) for name, process in processes.items()}
