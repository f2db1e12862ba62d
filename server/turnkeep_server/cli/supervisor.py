"""Keeps a number of worker processes serving one port."""

import asyncio
import json
import logging
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from subprocess import PIPE

from turnkeep_server.cli import lifetime
from turnkeep_server.cli.metrics import Totals
from turnkeep_server.cli.settings import Settings
from turnkeep_server.errors import StartupError
from turnkeep_server.rpc.throttle import SHARED_BYTES

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0
# Beyond the drain, for a worker to close its connections.
_CLOSING_SECONDS = 10.0
_LONGEST_LINE = 4 << 20


class _Worker:
    """A place that one process at a time fills. `worker.py` is the other end."""

    def __init__(self, settings: Settings, totals: Totals | None) -> None:
        self._settings = settings
        self._totals = totals
        self._process: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        assert self._settings.shared_memory is not None
        # A new interpreter, since gRPC does not survive a fork. -P keeps the current folder off its path.
        self._process = process = await asyncio.create_subprocess_exec(
            sys.executable,
            "-P",
            "-m",
            "turnkeep_server.cli.worker",
            stdin=PIPE,
            stdout=PIPE,
            limit=_LONGEST_LINE,
            pass_fds=[self._settings.shared_memory],
        )
        assert process.stdin and process.stdout
        process.stdin.write(pickle.dumps(self._settings))
        answer = await process.stdout.readline()
        if answer != b"\n":
            status = await process.wait()
            raise StartupError(
                answer.decode().strip() or f"a worker ended with status {status} as it started"
            )

    async def keep_filled(self) -> None:
        while self._process:
            if self._totals and self._process.stdout:
                # A worker that is killed as it writes leaves part of a line.
                while (line := await self._process.stdout.readline()).endswith(b"\n"):
                    await self._totals.publish(json.loads(line), self)
                self._totals.end(self)
            logger.warning("a worker ended with status %d; starting another", await self._process.wait())
            try:
                await self.start()
            except (StartupError, OSError) as error:
                logger.error("%s", error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def drain(self) -> None:
        if not (process := self._process):
            return
        assert process.stdin
        process.stdin.close()
        try:
            await asyncio.wait_for(process.wait(), self._settings.drain_seconds + _CLOSING_SECONDS)
        except TimeoutError:
            logger.error("a worker did not stop in time; killing it")
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


async def supervise(
    settings: Settings, count: int, announce: Callable[[str], None], totals: Totals | None
) -> None:
    """Serves until a signal comes. A worker that cannot start fails the start; a later one is tried again."""
    memory = os.memfd_create("turnkeep rate limits")
    os.ftruncate(memory, SHARED_BYTES)
    workers = [_Worker(replace(settings, shared_memory=memory), totals) for _ in range(count)]

    async def run() -> None:
        for outcome in await asyncio.gather(*(worker.start() for worker in workers), return_exceptions=True):
            if outcome:
                raise outcome
        announce(settings.listen)
        await asyncio.gather(*(worker.keep_filled() for worker in workers))

    stopping, running = asyncio.create_task(lifetime.stop_event().wait()), asyncio.create_task(run())
    await asyncio.wait([stopping, running], return_when=asyncio.FIRST_COMPLETED)
    running.cancel()
    try:
        with suppress(asyncio.CancelledError):
            await running
    finally:
        await asyncio.gather(*(worker.drain() for worker in workers))
