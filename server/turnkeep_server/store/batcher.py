"""Lets concurrent calls of one statement share a round trip and a commit."""

import asyncio

import asyncpg

from turnkeep_server.store.database import OUTAGES, Database, Row, outage

# grpc.aio admits about one call per pass of the event loop, so a batch sent at once would hold one call.
# Under load it is held until calls stop arriving or this many wait.
_FULL = 32
_QUIET_PASSES = 8
_MOST = 256
_SECONDS = 10.0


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
        self.batches = 0
        self.calls = 0
        database.on_close.callback(self._disconnect)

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
        self.batches += 1
        self.calls += len(batch)
        try:
            if self._connection is None or self._connection.is_closed():
                self._connection = await self._database.connect()
            rows = await self._connection.fetchmany(
                self._statement, [call[0] for call in batch], timeout=_SECONDS
            )
            # With a row missing, callers would get each other's.
            answers = list(zip(batch, rows, strict=True))
        except Exception as error:
            self._disconnect()
            for _, result in batch:
                if not result.done():
                    result.set_exception(outage(error) if isinstance(error, OUTAGES) else error)
            return
        for (_, result), row in answers:
            if not result.done():
                result.set_result(row)

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.terminate()
            self._connection = None
