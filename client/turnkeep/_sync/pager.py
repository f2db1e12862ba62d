# Generated from ../_async by client/generate_sync.py. Do not edit.
"""Listings that span pages."""

import copy
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from turnkeep._sync.connection import Connection
from turnkeep.v1.history_pb2 import StreamTurnRequest
from turnkeep.v1.turn_pb2 import Turn

T = TypeVar("T")


class Pager(Generic[T]):
    """Iterate over it for every item, or use `page` or `pages` for whole responses. It calls as it goes."""

    def __init__(self, connection: Connection, request: Any, field: str, timeout: float | None) -> None:
        self._connection = connection
        self._request = request
        self._field = field
        self._timeout = timeout

    def page(self) -> Any:
        """The first response alone. Its `next_page_token` is the `page_token` of the next."""
        return self._fetch(self._request)

    def pages(self) -> Iterator[Any]:
        request = copy.copy(self._request)
        while True:
            page = self._fetch(request)
            request.page_token = page.next_page_token
            yield page
            if not request.page_token:
                return

    def __iter__(self) -> Iterator[T]:
        for page in self.pages():
            yield from getattr(page, self._field)

    def _fetch(self, request: Any) -> Any:
        method = request.DESCRIPTOR.name.removesuffix("Request")
        page = self._connection.call(method, request, self._timeout)
        if oversized := getattr(page, "oversized_seqs", None):
            for turn in page.turns:
                if turn.seq in oversized:
                    whole = whole_turn(
                        self._connection, request.user_id, request.conversation_id, turn.seq, self._timeout
                    )
                    turn.CopyFrom(whole)
            del oversized[:]
        return page


def whole_turn(
    connection: Connection, user_id: str, conversation_id: str, seq: int, timeout: float | None
) -> Turn:
    """A turn that was too large for the response that listed it."""
    request = StreamTurnRequest(user_id=user_id, conversation_id=conversation_id, seq=seq)
    pieces = [piece.data for piece in connection.stream("StreamTurn", request, timeout)]
    return Turn.FromString(b"".join(pieces))
