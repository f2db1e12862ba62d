# Generated from ../_async by client/generate_sync.py. Do not edit.
"""Reading stored turns, changing them, and moving between branches."""

from typing import Any

from turnkeep._sync.handle import ConversationHandle
from turnkeep._sync.pager import Pager, whole_turn
from turnkeep._turns import Message, one_turn
from turnkeep.v1 import history_pb2 as pb
from turnkeep.v1.turn_pb2 import Turn


class History(ConversationHandle):
    def list_turns(
        self,
        *,
        newest_first: bool = False,
        all_branches: bool = False,
        page_size: int = 0,
        page_token: str = "",
        timeout: float | None = None,
    ) -> Pager[Turn]:
        """The path to the head, or with `all_branches` every turn. Deleted turns are tombstones."""
        request = pb.ListTurnsRequest(
            **self._ids,
            newest_first=newest_first,
            all_branches=all_branches,
            page_size=page_size,
            page_token=page_token,
        )
        return Pager(self._connection, request, "turns", timeout)

    def list_alternatives(
        self, seq: int, *, page_size: int = 0, page_token: str = "", timeout: float | None = None
    ) -> Pager[Turn]:
        """The turns that have the same parent as this one, itself included."""
        request = pb.ListAlternativesRequest(**self._ids, seq=seq, page_size=page_size, page_token=page_token)
        return Pager(self._connection, request, "turns", timeout)

    def get_turn(self, seq: int, *, timeout: float | None = None) -> Turn:
        request = pb.GetTurnRequest(**self._ids, seq=seq)
        response: pb.GetTurnResponse = self._connection.call("GetTurn", request, timeout)
        if response.oversized:
            return whole_turn(self._connection, self.user_id, self.conversation_id, seq, timeout)
        return response.turn

    def edit_turn(self, seq: int, message: Message, *, timeout: float | None = None, **fields: Any) -> int:
        """Replaces a turn's content for good, and returns the version. It takes what `append` takes."""
        turn = one_turn(message, **{"role": None, "format": self.format, **fields})
        request = pb.EditTurnRequest(**self._ids, seq=seq, turn=turn)
        response: pb.EditTurnResponse = self._connection.call("EditTurn", request, timeout)
        return response.version

    def delete_turn(self, seq: int, *, timeout: float | None = None) -> int:
        """Erases a turn and all that was derived from it, and returns the version."""
        request = pb.DeleteTurnRequest(**self._ids, seq=seq)
        response: pb.DeleteTurnResponse = self._connection.call("DeleteTurn", request, timeout)
        return response.version

    def set_head(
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
        response: pb.SetHeadResponse = self._write("SetHead", request, timeout)
        return response
