"""Listings that span pages."""

import copy
from collections.abc import AsyncIterator
from typing import Any, Generic, TypeVar

from turnkeep._async.connection import AsyncConnection
from turnkeep.v1.history_pb2 import StreamTurnRequest
from turnkeep.v1.turn_pb2 import Turn

T = TypeVar("T")


class AsyncPager(Generic[T]):
    """Iterate over it for every item, or use `page` or `pages` for whole responses. It calls as it goes."""

    def __init__(self, connection: AsyncConnection, request: Any, field: str, timeout: float | None) -> None:
        self._connection = connection
        self._request = request
        self._field = field
        self._timeout = timeout

    async def page(self) -> Any:
        """The first response alone. Its `next_page_token` is the `page_token` of the next."""
        return await self._fetch(self._request)

    async def pages(self) -> AsyncIterator[Any]:
        request = copy.copy(self._request)
        while True:
            page = await self._fetch(request)
            request.page_token = page.next_page_token
            yield page
            if not request.page_token:
                return

    async def __aiter__(self) -> AsyncIterator[T]:
        async for page in self.pages():
            for item in getattr(page, self._field):
                yield item

    async def _fetch(self, request: Any) -> Any:
        method = request.DESCRIPTOR.name.removesuffix("Request")
        page = await self._connection.call(method, request, self._timeout)
        if oversized := getattr(page, "oversized_seqs", None):
            for turn in page.turns:
                if turn.seq in oversized:
                    whole = await whole_turn(
                        self._connection, request.user_id, request.conversation_id, turn.seq, self._timeout
                    )
                    turn.CopyFrom(whole)
            del oversized[:]
        return page


async def whole_turn(
    connection: AsyncConnection, user_id: str, conversation_id: str, seq: int, timeout: float | None
) -> Turn:
    """A turn that was too large for the response that listed it."""
    request = StreamTurnRequest(user_id=user_id, conversation_id=conversation_id, seq=seq)
    pieces = [piece.data async for piece in connection.stream("StreamTurn", request, timeout)]
    return Turn.FromString(b"".join(pieces))
