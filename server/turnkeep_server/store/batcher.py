"""Lets concurrent calls of one statement share a round trip and a commit."""

import asyncio
import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import asyncpg

from turnkeep_server.store.database import OUTAGES, Database, Row, is_outdated, outage

# grpc.aio admits about one call per pass of the event loop, so a batch sent at once would hold one call.
# Under load it is held until calls stop arriving or this many wait.
_FULL = 32
_QUIET_PASSES = 24
_MOST = 256
BATCH_SECONDS = 10.0
SIZE_BOUNDS = (1, 2, 4, 8, 16, 32, 64, 128)


class Batcher:
    """Runs a statement that returns exactly one row per call. A batch is one transaction.

    A call joins the next batch, never one already sent, so it sees every write acknowledged before it.
    """

    def __init__(self, database: Database, statement: str) -> None:
        self._database = database
        self._statement = statement
        self._loop = asyncio.get_running_loop()
        # Its own connection, so that calls waiting for locks in the pool cannot starve it.
        self._connection: asyncpg.Connection[Row] | None = None
        self._waiting: list[tuple[tuple[object, ...], asyncio.Future[Row]]] = []
        self._sender: asyncio.Task[None] | None = None
        self._had_company = False
        # For metrics: the first function or table that the statement names, and batches by size.
        self.name = next(iter(re.findall(r"turnkeep\.(\w+)", statement)), "")
        self.sizes = [0] * (len(SIZE_BOUNDS) + 1)
        self.calls = 0
        database.batchers.append(self)

    def call(self, arguments: tuple[object, ...]) -> asyncio.Future[Row]:
        """Cancelling the result leaves the rest of the batch alone."""
        result: asyncio.Future[Row] = self._loop.create_future()
        self._waiting.append((arguments, result))
        if self._sender is None:
            self._sender = self._loop.create_task(self._send_all())
        return result

    async def _send_all(self) -> None:
        try:
            while self._waiting:
                if self._had_company:
                    await self._hold()
                batch = [call for call in self._waiting[:_MOST] if not call[1].done()]
                del self._waiting[:_MOST]
                if batch:
                    await self._send(batch)
                self._had_company = len(batch) > 1 or bool(self._waiting)
        finally:
            self._sender = None

    async def _hold(self) -> None:
        quiet = 0
        while quiet < _QUIET_PASSES and (before := len(self._waiting)) < _FULL:
            await asyncio.sleep(0)
            quiet = quiet + 1 if len(self._waiting) == before else 0

    async def _send(self, batch: list[tuple[tuple[object, ...], asyncio.Future[Row]]]) -> None:
        self.sizes[bisect_left(SIZE_BOUNDS, len(batch))] += 1
        self.calls += len(batch)
        try:
            self._database.refuse_if_silent()
            if self._connection is None or self._connection.is_closed():
                self._connection = await self._database.connect()
            rows = await self._fetch(self._connection, [call[0] for call in batch])
            # With a row missing, callers would get each other's.
            answers = list(zip(batch, rows, strict=True))
        except Exception as error:
            self._disconnect()
            passing = isinstance(error, OUTAGES) or is_outdated(error)
            for _, result in batch:
                if not result.done():
                    result.set_exception(outage(error) if passing else error)
            return
        for (_, result), row in answers:
            if not result.done():
                result.set_result(row)

    async def _fetch(
        self, connection: "asyncpg.Connection[Row]", calls: list[tuple[object, ...]]
    ) -> Sequence[Any]:
        """One result per call, in order."""
        return await connection.fetchmany(self._statement, calls, timeout=BATCH_SECONDS)

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.terminate()
            self._connection = None
