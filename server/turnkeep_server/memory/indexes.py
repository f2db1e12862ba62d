"""Search indexes of whole conversations. They are only in memory, under the cache's limit and stamps."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import numpy as np

from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.context import recall
from turnkeep_server.context.wire import encoded_turn
from turnkeep_server.errors import NotFound
from turnkeep_server.idle_cache import IdleCache
from turnkeep_server.memory.wishes import Wishes
from turnkeep_server.records import STEP, StoredTurn
from turnkeep_server.store.ids import ConversationKey
from turnkeep_server.store.jobs import EMBEDDINGS, Order
from turnkeep_server.store.reads import Reads
from turnkeep_server.store.search import SearchData

_PAGE_TURNS = 1000
_INLINE_TOKENS = 1000


class Embeddings(NamedTuple):
    model: str
    # The vector of a tenant's query, or None if the model fails or is slow: words alone then decide.
    of_query: Callable[[str, str], Awaitable[Any]]


class Indexed:
    """An index, and how far along which path it has come."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.restart(None)

    def restart(self, epoch: int | None) -> None:
        self.index = recall.Index()
        self.epoch = epoch
        # Set only while the index holds the whole path as of that stamp.
        self.stamp: int | None = None
        self.last_seq, self.last_stamp = 0, 0
        self.unembedded: list[int] = []

    def extend(self, turns: list[StoredTurn]) -> None:
        self.index.extend([Turn.FromString(encoded_turn(turn)) for turn in turns if turn.kind <= STEP])

    @property
    def nbytes(self) -> int:
        return self.index.nbytes + 40 * len(self.unembedded) + 1000


class Indexes:
    def __init__(
        self, reads: Reads, data: SearchData, cache: IdleCache, wishes: Wishes, embeddings: Embeddings | None
    ) -> None:
        self._reads = reads
        self._data = data
        self._cache = cache
        self._wishes = wishes
        self._embeddings = embeddings

    async def vector(self, tenant: str, query: str) -> Any:
        return await self._embeddings.of_query(tenant, query) if self._embeddings else None

    @asynccontextmanager
    async def using(
        self, key: ConversationKey, stamp: int, vectors_before: int = 2**63 - 1
    ) -> AsyncIterator[Indexed]:
        """The index as of `stamp` or later, for the caller alone."""
        indexed: Indexed | None = self._cache.get((Indexed, key))
        if indexed is None:
            indexed = Indexed()
            self._cache.put((Indexed, key), indexed)
        while True:
            behind = indexed.stamp != stamp or (indexed.unembedded and indexed.unembedded[0] < vectors_before)
            # Shielded: a long conversation can take longer than one call's deadline, and a thread that is
            # extending the index must keep the lock.
            if behind and (failure := await asyncio.shield(self._catch_up(key, indexed, stamp))):
                raise failure
            async with indexed.lock:
                # Another caller's catch-up may have failed halfway.
                if indexed.stamp is not None:
                    yield indexed
                    return

    async def _catch_up(self, key: ConversationKey, indexed: Indexed, stamp: int) -> Exception | None:
        """Returns its failure, because the caller may have gone by then."""
        try:
            async with indexed.lock:
                if indexed.stamp != stamp:
                    await self._read_turns(key, indexed)
                if self._embeddings:
                    await self._read_vectors(key, indexed, self._embeddings.model)
        except Exception as error:
            if isinstance(error, NotFound):
                self._cache.drop((Indexed, key))
            return error
        self._cache.put((Indexed, key), indexed)
        return None

    async def _read_turns(self, key: ConversationKey, indexed: Indexed) -> None:
        indexed.stamp = None
        while indexed.stamp is None:
            state, _, turns = await self._reads.after(key, indexed.last_seq, indexed.last_stamp, _PAGE_TURNS)
            if indexed.last_seq and (turns is None or state.epoch != indexed.epoch):
                indexed.restart(state.epoch)
                continue
            indexed.epoch = state.epoch
            if turns:
                if sum(turn.tokens for turn in turns) > _INLINE_TOKENS:
                    await asyncio.to_thread(indexed.extend, turns)
                else:
                    indexed.extend(turns)
                indexed.last_seq, indexed.last_stamp = turns[-1].seq, turns[-1].stamp
                if self._embeddings:
                    indexed.unembedded += [turn.seq for turn in turns if turn.kind <= STEP]
            if not turns or indexed.last_seq == state.head_seq:
                indexed.stamp = state.stamp

    async def _read_vectors(self, key: ConversationKey, indexed: Indexed, model: str) -> None:
        while wanted := indexed.unembedded[:_PAGE_TURNS]:
            stored = await self._data.embeddings(key, model, wanted[0], wanted[-1])
            if found := [seq for seq in wanted if seq in stored]:
                vectors = np.frombuffer(b"".join(stored[seq] for seq in found), "<f4").reshape(len(found), -1)
                indexed.index.set_vectors(found, vectors)
            missing = [seq for seq in wanted if seq not in stored]
            indexed.unembedded[: len(wanted)] = missing
            if missing:
                self._wishes.add(key, EMBEDDINGS, Order(after_seq=missing[0] - 1), indexed.epoch)
                return
