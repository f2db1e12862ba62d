"""Relays that cut a connection at a chosen point of a write."""

import asyncio
import contextlib
import re

from tests.robustness.history import MARK_PREFIX

_SYNC, _FLUSH = b"S\0\0\0\4", b"H\0\0\0\4"
_PREPARED_WRITE = re.compile(rb"(__asyncpg_stmt_\w+\0)[^\0]*turnkeep\.(?:append_turns|rewrite_turn|mark_)")


class Relay:
    """Between clients and a server. `connect` opens the onward connection."""

    def __init__(self, connect):
        self._connect = connect
        self._tasks = set()
        self._armed = None
        self._cut = asyncio.Event()

    @property
    def connections(self):
        return len(self._tasks)

    async def cut(self, when):
        """Returns once a write's connection has been cut, "before" or "after" its commit."""
        self._cut.clear()
        self._armed = when
        await self._cut.wait()

    async def serve(self, reader, writer):
        self._tasks.add(task := asyncio.current_task())
        try:
            with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
                answers, onward = await self._connect()
                with contextlib.closing(onward):
                    await self._relay(reader, writer, answers, onward)
        finally:
            self._tasks.remove(task)

    async def close(self):
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks)

    async def _relay(self, requests, back, answers, onward):
        doomed, statements = False, set()

        async def forward():
            nonlocal doomed
            while data := await requests.read(1 << 20):
                if self._is_write(data, statements) and self._armed:
                    when, self._armed, doomed = self._armed, None, True
                    self._cut.set()
                    if when == "before":
                        onward.write(self._short_of_commit(data))
                        return
                onward.write(data)

        async def answer():
            while (data := await answers.read(1 << 20)) and not (doomed and self._is_result(data)):
                back.write(data)

        pumps = [asyncio.create_task(forward()), asyncio.create_task(answer())]
        try:
            await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for pump in pumps:
                pump.cancel()
            await asyncio.gather(*pumps, return_exceptions=True)

    def _is_write(self, data, statements):
        return MARK_PREFIX.encode() in data

    def _short_of_commit(self, data):
        return data[: data.index(MARK_PREFIX.encode())]

    def _is_result(self, data):
        """Whether it has an HTTP/2 DATA or HEADERS frame, and not only pings and window updates."""
        start = 0
        while start + 9 <= len(data):
            if data[start + 3] <= 1:
                return True
            start += 9 + int.from_bytes(data[start : start + 3])
        return False


class DatabaseRelay(Relay):
    """Between a server and PostgreSQL. `plain_text` keeps any message that had a mark in it."""

    plain_text = b""

    def _is_write(self, data, statements):
        if MARK_PREFIX.encode() in data:
            self.plain_text = data
        statements.update(_PREPARED_WRITE.findall(data))
        return data.startswith(b"B") and data.endswith(_SYNC) and any(name in data for name in statements)

    def _short_of_commit(self, data):
        # PostgreSQL runs the statement, and would commit at the Sync.
        return data.removesuffix(_SYNC) + _FLUSH

    def _is_result(self, data):
        return True
