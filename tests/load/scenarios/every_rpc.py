"""Milliseconds for each RPC, one call at a time, through the stubs, both clients and the command line"""

import asyncio
import contextlib
import functools
import inspect
import subprocess
import sys
import time
import uuid

from google.protobuf.message_factory import GetMessageClass

from tests import harness
from tests.load import workload
from tests.load.bench import Bench, Figures, Target
from tests.load.ghz import SERVICE
from tests.load.report import BenchError
from tests.load.shapes import Shape, shapes
from tests.load.tour import CONVERSATION, Stop, tour
from turnkeep import AsyncClient, Client


class Stubs:
    """Makes a stop's call with the generated stub, from a request that is built before the clock starts."""

    watch = reply = None

    def __init__(self, target: Target, admin: harness.Tenant) -> None:
        self.client = self.admin = Client(target.address, target.tenant.key)
        self._target, self._admin = target, admin

    def prepare(self, stop: Stop, user_id: str):
        method = SERVICE.methods_by_name[stop.label.split()[0].rstrip(",")]
        ids = {"user_id": user_id, "conversation_id": CONVERSATION, "project_id": user_id}
        ids = {name: value for name, value in ids.items() if name in method.input_type.fields_by_name}
        request_type = GetMessageClass(method.input_type)
        if method.client_streaming:
            request = iter([request_type(**ids | fields) for fields in stop.fields])
        else:
            request = request_type(**ids | stop.fields)
        caller = self._admin if method.name == "ListAuditRecords" else self._target.tenant
        send = functools.partial(getattr(self._target.stub, method.name), request, metadata=caller.metadata)
        if method.name == "WatchConversation":
            return lambda: next(response for response in send() if response.events)
        return (lambda: list(send())) if method.server_streaming else send


class Blocking:
    client_type = Client

    def __init__(self, target: Target, admin: harness.Tenant) -> None:
        self.client = self.client_type(target.address, target.tenant.key)
        self.admin = self.client_type(target.address, admin.key)

    def prepare(self, stop: Stop, user_id: str):
        return stop.through_client

    def watch(self, chat, after: int):
        with contextlib.closing(chat.watch(after)) as events:
            return next(events)

    def reply(self, chat, chunks: list[str]):
        with chat.stream_reply() as reply:
            for chunk in chunks:
                reply.write(chunk)


class Awaiting(Blocking):
    client_type = AsyncClient

    async def watch(self, chat, after: int):
        async with contextlib.aclosing(chat.watch(after)) as events:
            return await anext(events)

    async def reply(self, chat, chunks: list[str]):
        async with chat.stream_reply() as reply:
            for chunk in chunks:
                await reply.write(chunk)


def run(bench: Bench) -> None:
    warm, cold = bench.turnkeep(), bench.turnkeep("--cache-mb", "0")
    admin = bench.database.new_tenant(bench.tenant.name, "admin")
    interfaces = {
        "stubs": (warm, Stubs(warm, admin)),
        "stubs, no cache": (cold, Stubs(cold, admin)),
        "Client": (warm, Blocking(warm, admin)),
        "AsyncClient": (warm, Awaiting(warm, admin)),
    }
    commands = {}
    with asyncio.Runner() as runner:

        def lap(shape: Shape, target: Target, interface) -> Figures:
            return runner.run(_timed_tour(shape, interface, _new_user(bench, target, shape)))

        for name, shape in shapes(quick=bench.report.quick).items():
            laps = {title: functools.partial(lap, shape, *each) for title, each in interfaces.items()}
            if name == "usual":
                # Opens connections and prepares statements.
                first_laps = {title: each() for title, each in laps.items()}
                _check_complete(first_laps["stubs"])
            medians = bench.interleave(
                laps | {"CLI": functools.partial(_commands, bench, warm, shape)}
            ).medians()
            commands[name] = medians.pop("CLI")
            bench.report.note(f"{name}: {len(shape.turns):,} turns, a budget of {shape.budget:,}")
            bench.report.table(_transposed(medians))
        for client in (interfaces["AsyncClient"][1].client, interfaces["AsyncClient"][1].admin):
            runner.run(client.close())
    bench.report.note("Commands, from the start of the process to its end")
    bench.report.table(_transposed(commands))


def _new_user(bench: Bench, target: Target, shape: Shape) -> str:
    """One whose conversation has been read in each way, and whose summary is made."""
    user_id = uuid.uuid4().hex
    workload.store(target, user_id, shape.turns, user_id=user_id, conversation_id=CONVERSATION)
    with Client(target.address, target.tenant.key) as client:
        chat = client.conversation(user_id, CONVERSATION)
        for _ in range(2):
            for options in ({}, {"format": "anthropic"}, {"recall_tokens": shape.budget // 4}):
                chat.get_context(token_budget=shape.budget, **options)
            bench.settle(0.15)
    return user_id


async def _timed_tour(shape: Shape, interface, user_id: str) -> Figures:
    figures, answer = {}, None
    stops = tour(shape, interface.client, interface.admin, user_id, interface)
    with contextlib.suppress(StopIteration):
        while stop := stops.send(answer):
            if call := interface.prepare(stop, user_id):
                started = time.perf_counter()
                answer = await _finished(call())
                figures[stop.label] = (time.perf_counter() - started) * 1000
                if getattr(answer, "refusals", None):
                    raise BenchError(f"{stop.label}: {answer.refusals[0].message}")
    return figures


async def _finished(answer):
    if inspect.isasyncgen(answer):
        return [item async for item in answer]
    if inspect.isgenerator(answer):
        return list(answer)
    return await answer if inspect.isawaitable(answer) else answer


def _commands(bench: Bench, target: Target, shape: Shape) -> Figures:
    user_id = _new_user(bench, target, shape)
    chat = user_id, CONVERSATION
    environment = harness.environment(TURNKEEP_ADDRESS=target.address, TURNKEEP_API_KEY=target.tenant.key)
    figures = {}
    for name, *arguments in (
        ["--version"],
        ["conversations", user_id],
        ["show", *chat],
        ["search", user_id, shape.text()],
        ["context", *chat, f"--budget={shape.budget}"],
        ["append", *chat, shape.text()],
        ["export", "--user", user_id, bench.folder / user_id],
        ["forget", *chat, "--yes"],
    ):
        command = [sys.executable, "-m", "turnkeep_server", name, *arguments]
        started = time.perf_counter()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        figures[name] = (time.perf_counter() - started) * 1000
        if done.returncode:
            raise BenchError(done.stderr)
    return figures


def _check_complete(figures: Figures) -> None:
    if missing := set(SERVICE.methods_by_name) - {label.split()[0].rstrip(",") for label in figures}:
        raise BenchError(f"the tour leaves out {', '.join(sorted(missing))}")


def _transposed(columns: dict[str, Figures]) -> dict[str, Figures]:
    rows = next(iter(columns.values()))
    return {row: {name: column.get(row) for name, column in columns.items()} for row in rows}
