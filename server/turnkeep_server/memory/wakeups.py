"""Wakes this process's watchers when their conversation changes, here or on another server."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from turnkeep_server.store.history import Cursor
from turnkeep_server.store.ids import ConversationKey
from turnkeep_server.store.watches import Watches

POLL_SECONDS = 0.025
ROLL_CALL_SECONDS = 1.0


class Bell:
    """What the watchers of one conversation share."""

    def __init__(self) -> None:
        # Each watcher's alarm, and the version plus chunk number that it has read up to.
        self.pulses: dict[asyncio.Event, int] = {}
        # Whether writers on other servers ring it.
        self.listening = False
        self.registering = asyncio.Lock()
        # Reads that began after the last ring. Watchers at the same cursor share one.
        self.reads: dict[Cursor, asyncio.Task[object]] = {}

    def ring(self, pulse: int | None = None) -> None:
        self.reads = {}
        for alarm, reached in self.pulses.items():
            # A restore can leave a watcher ahead, and it has to be told.
            if reached != pulse:
                alarm.set()


class Wakeups:
    def __init__(self, watches: Watches) -> None:
        self._watches = watches
        self._bells: dict[ConversationKey, Bell] = {}
        self._has_rows = False
        self._dropping = asyncio.Lock()

    def wake(self, key: ConversationKey) -> None:
        if bell := self._bells.get(key):
            bell.ring()

    @contextmanager
    def bell(self, key: ConversationKey, alarm: asyncio.Event) -> Iterator[Bell]:
        bell = self._bells.setdefault(key, Bell())
        bell.pulses[alarm] = -1
        try:
            yield bell
        finally:
            del bell.pulses[alarm]
            if not bell.pulses:
                del self._bells[key]

    async def listen(self, key: ConversationKey, bell: Bell) -> None:
        async with bell.registering:
            if not bell.listening:
                # A roll call may be deleting the row of this conversation's last watcher.
                async with self._dropping:
                    pass
                await self._watches.listen(key)
                bell.listening = self._has_rows = True
                bell.reads = {}

    async def poll(self) -> None:
        if self._bells:
            keys = await self._watches.rung()
            try:
                pulses = await asyncio.gather(*(self._watches.answer(key, keep=True) for key in keys))
            except Exception:
                # The answers may have committed, and then no later poll would find these rings.
                for key in keys:
                    self.wake(key)
                raise
            for key, pulse in zip(keys, pulses, strict=True):
                if bell := self._bells.get(key):
                    bell.ring(pulse)

    async def roll_call(self) -> None:
        """Finds the rows that have gone, as they do with Forget, or soon will. Deletes those not needed."""
        if not self._has_rows:
            return
        listening = [(key, bell) for key, bell in self._bells.items() if bell.listening]
        standing = await self._watches.standing()
        for key, bell in listening:
            if key not in standing:
                bell.listening = False
                bell.ring()
        self._has_rows = bool(standing or self._bells)
        async with self._dropping:
            idle = map(ConversationKey._make, standing.difference(self._bells))
            await asyncio.gather(*(self._watches.answer(key, keep=False) for key in idle))
