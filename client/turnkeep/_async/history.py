"""Reading stored turns, changing them, and moving between branches."""

from typing import Any

from turnkeep._async.handle import AsyncConversationHandle
from turnkeep._async.pager import AsyncPager, whole_turn
from turnkeep._turns import Message, one_turn
from turnkeep.v1 import history_pb2 as pb
from turnkeep.v1.turn_pb2 import Turn


class AsyncHistory(AsyncConversationHandle):
    def list_turns(
        self,
        *,
        newest_first: bool = False,
        all_branches: bool = False,
        page_size: int = 0,
        page_token: str = "",
        timeout: float | None = None,
    ) -> AsyncPager[Turn]:
        """The path to the head, or with `all_branches` every turn. Deleted turns are tombstones."""
        request = pb.ListTurnsRequest(
            **self._ids,
            newest_first=newest_first,
            all_branches=all_branches,
            page_size=page_size,
            page_token=page_token,
        )
        return AsyncPager(self._connection, request, "turns", timeout)

    def list_alternatives(
        self, seq: int, *, page_size: int = 0, page_token: str = "", timeout: float | None = None
    ) -> AsyncPager[Turn]:
        """The turns that have the same parent as this one, itself included."""
        request = pb.ListAlternativesRequest(**self._ids, seq=seq, page_size=page_size, page_token=page_token)
        return AsyncPager(self._connection, request, "turns", timeout)

    async def get_turn(self, seq: int, *, timeout: float | None = None) -> Turn:
        request = pb.GetTurnRequest(**self._ids, seq=seq)
        response: pb.GetTurnResponse = await self._connection.call("GetTurn", request, timeout)
        if response.oversized:
            return await whole_turn(self._connection, self.user_id, self.conversation_id, seq, timeout)
        return response.turn

    async def edit_turn(
        self, seq: int, message: Message, *, timeout: float | None = None, **fields: Any
    ) -> int:
        """Replaces a turn's content for good, and returns the version. It takes what `append` takes."""
        turn = one_turn(message, **{"role": None, "format": self.format, **fields})
        request = pb.EditTurnRequest(**self._ids, seq=seq, turn=turn)
        response: pb.EditTurnResponse = await self._connection.call("EditTurn", request, timeout)
        return response.version

    async def delete_turn(self, seq: int, *, timeout: float | None = None) -> int:
        """Erases a turn and all that was derived from it, and returns the version."""
        request = pb.DeleteTurnRequest(**self._ids, seq=seq)
        response: pb.DeleteTurnResponse = await self._connection.call("DeleteTurn", request, timeout)
        return response.version

    async def set_head(
        self,
        seq: int,
        *,
        to_leaf: bool = False,
        expected_head_seq: int | None = None,
        timeout: float | None = None,
    ) -> pb.SetHeadResponse:
        """Makes the path end at this turn, or with `to_leaf` at the end of its newest branch."""
        request = pb.SetHeadRequest(
            **self._ids, seq=seq, to_leaf=to_leaf, expected_head_seq=expected_head_seq
        )
        response: pb.SetHeadResponse = await self._write("SetHead", request, timeout)
        return response
