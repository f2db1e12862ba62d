"""Ends open streams whose key is revoked, or whose server is stopping."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from turnkeep_server.errors import TurnkeepError, Unauthenticated, Unavailable
from turnkeep_server.rpc.authentication import Authenticator


class OpenStreams:
    def __init__(self, authenticator: Authenticator) -> None:
        self._authenticator = authenticator
        # By authorization header. The value says whether the stream would never end by itself.
        self._tasks: dict[str, dict[asyncio.Task[object], bool]] = {}
        self._verdicts: dict[asyncio.Task[object], TurnkeepError] = {}

    @contextmanager
    def watching(self, header: str, *, endless: bool) -> Iterator[None]:
        """Raises the reason when the current task's stream is cut."""
        task = asyncio.current_task()
        assert task is not None
        self._tasks.setdefault(header, {})[task] = endless
        try:
            yield
        except asyncio.CancelledError:
            if task in self._verdicts and not task.uncancel():
                raise self._verdicts[task] from None
            raise
        finally:
            self._verdicts.pop(task, None)
            del self._tasks[header][task]
            if not self._tasks[header]:
                del self._tasks[header]

    async def cut_revoked(self) -> None:
        for header in list(self._tasks):
            try:
                self._authenticator.trusted(header) or await self._authenticator.verify(header)
            except Unauthenticated as error:
                for task in self._tasks.get(header, ()):
                    self._cut(task, error)

    def cut_endless(self) -> None:
        for tasks in self._tasks.values():
            for task, endless in tasks.items():
                if endless:
                    self._cut(
                        task, Unavailable("this server is stopping; resume on another", "SERVER_STOPPING")
                    )

    def _cut(self, task: asyncio.Task[object], reason: TurnkeepError) -> None:
        if task not in self._verdicts:
            self._verdicts[task] = reason
            task.cancel()
