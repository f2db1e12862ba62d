"""Embeds a conversation's turns in the background, and queries as they come."""

import asyncio
import logging
from typing import Any

from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.idle_cache import IdleCache
from turnkeep_server.jobs.embedders import Embedder, embedding_text
from turnkeep_server.jobs.endpoint import ModelError
from turnkeep_server.store.jobs import Job, JobQueue
from turnkeep_server.store.search import SearchData

_STEP_TURNS = 32
_QUERY_SECONDS = 2.0

log = logging.getLogger(__name__)


class Embedding:
    def __init__(self, embedder: Embedder, data: SearchData, queue: JobQueue, cache: IdleCache) -> None:
        self._embedder = embedder
        self._data = data
        self._queue = queue
        self._cache = cache

    async def step(self, job: Job) -> None:
        model = self._embedder.name
        seqs = await self._data.unembedded(job.key, model, job.order.after_seq, _STEP_TURNS)
        if not seqs:
            await self._queue.finish(job)
            return
        epoch, turns = await self._data.turns(job.key, seqs)
        vectors = await self._embedder.embed([embedding_text(Turn.FromString(turn.body)) for turn in turns])
        encoded = {
            turn.seq: vector.astype("<f4").tobytes() for turn, vector in zip(turns, vectors, strict=True)
        }
        await self._data.put_embeddings(job, epoch, model, encoded)

    async def of_query(self, tenant: str, query: str) -> Any:
        """Remembered, because every call of a tool loop asks the same question."""
        vector = self._cache.get((Embedding, tenant, query))
        if vector is None:
            try:
                (vector,) = await asyncio.wait_for(self._embedder.embed([query]), _QUERY_SECONDS)
            except (ModelError, TimeoutError) as error:
                log.warning(
                    "a query was matched by its words alone: %s", str(error) or "the model was too slow"
                )
                return None
            self._cache.put((Embedding, tenant, query), vector, key_bytes=len(query.encode()))
        return vector
