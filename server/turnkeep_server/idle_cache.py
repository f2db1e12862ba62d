"""An LRU cache bounded in bytes, whose entries also go when idle, so that erased text leaves memory."""

import asyncio
from collections.abc import Hashable
from typing import Any, Protocol

from cachetools import LRUCache

# An entry goes at the second sweep after its last use.
SWEEP_SECONDS = 150.0


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


class _Slot:
    __slots__ = ("nbytes", "used", "value")

    def __init__(self, value: Sized, key_bytes: int) -> None:
        self.value: Any = value
        # With a small key, this slot and the LRU's own records.
        self.nbytes = value.nbytes + key_bytes + 700
        self.used = True


class IdleCache:
    """Holds no opinion on freshness: whoever reads an entry checks its stamp first."""

    def __init__(self, max_bytes: int) -> None:
        self._slots: LRUCache[Hashable, _Slot] = LRUCache(max_bytes, lambda slot: slot.nbytes)
        self.max_bytes = max_bytes

    @property
    def nbytes(self) -> int:
        return int(self._slots.currsize)

    def get(self, key: Hashable) -> Any:
        try:
            slot = self._slots[key]
        except KeyError:
            return None
        slot.used = True
        return slot.value

    def put(self, key: Hashable, value: Sized, key_bytes: int = 0) -> None:
        """Also records the new size of a value that has grown."""
        slot = _Slot(value, key_bytes)
        if slot.nbytes <= self.max_bytes:
            self._slots[key] = slot
        else:
            self.drop(key)

    def drop(self, key: Hashable) -> None:
        self._slots.pop(key, None)

    async def sweep(self) -> None:
        for count, key in enumerate(list(self._slots)):
            if key in self._slots:
                # Read past the LRU, which would count this as a use.
                slot = super(LRUCache, self._slots).__getitem__(key)
                if not slot.used:
                    del self._slots[key]
                slot.used = False
            if count % 200 == 0:
                await asyncio.sleep(0)
