"""Background work that calls have found to be needed. A call only notes it; the job runner queues it."""

import asyncio
from collections.abc import Collection

from cachetools import TTLCache

from turnkeep_server.store.ids import ConversationKey
from turnkeep_server.store.jobs import EMBEDDINGS, Order

_MOST = 10_000
# A wish that is lost, as in a crash, is made again by a call after this long.
_REPEAT_SECONDS = 30


class Wishes:
    def __init__(self, kinds: Collection[str]) -> None:
        self._kinds = kinds
        self._pending: dict[tuple[ConversationKey, str], Order] = {}
        self._made: TTLCache[object, bool] = TTLCache(_MOST, _REPEAT_SECONDS)
        self.arrived = asyncio.Event()

    def add(self, key: ConversationKey, kind: str, order: Order, state: object) -> None:
        """The same wish is not repeated while `state` stays the same."""
        if kind in self._kinds and (key, kind, order, state) not in self._made and len(self._pending) < _MOST:
            self._made[key, kind, order, state] = True
            self._pending[key, kind] = min(order, self._pending.get((key, kind), order))
            self.arrived.set()

    def appended(self, key: ConversationKey, seqs: list[int]) -> None:
        if EMBEDDINGS in self._kinds:
            self.add(key, EMBEDDINGS, Order(after_seq=min(seqs) - 1), None)

    def take(self) -> dict[tuple[ConversationKey, str], Order]:
        taken, self._pending = self._pending, {}
        self.arrived.clear()
        return taken
