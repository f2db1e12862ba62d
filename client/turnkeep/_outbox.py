"""The requests of a stream, as the iterator that gRPC sends from. `None` ends it."""

import asyncio
import queue
from collections.abc import AsyncIterator, Iterator

from google.protobuf.message import Message


class Outbox(queue.SimpleQueue[Message | None]):
    def requests(self) -> Iterator[Message | None]:
        return iter(self.get, None)


class AsyncOutbox(asyncio.Queue[Message | None]):
    async def requests(self) -> AsyncIterator[Message]:
        while (request := await self.get()) is not None:
            yield request
