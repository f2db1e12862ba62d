# Generated from ../_async by client/generate_sync.py. Do not edit.
"""A conversation's pins, decisions and summary, and searching it."""

from turnkeep._sync.handle import ConversationHandle
from turnkeep._sync.search import search
from turnkeep.v1 import notes_pb2 as pb
from turnkeep.v1.search_pb2 import SearchHit, SearchTurnsRequest


class Notes(ConversationHandle):
    def pin(self, seq: int, *, timeout: float | None = None) -> None:
        """Keeps a turn at the front of the context after it leaves the window."""
        self._connection.call("PinTurn", pb.PinTurnRequest(**self._ids, seq=seq), timeout)

    def unpin(self, seq: int, *, timeout: float | None = None) -> None:
        self._connection.call("UnpinTurn", pb.UnpinTurnRequest(**self._ids, seq=seq), timeout)

    def add_decision(self, text: str, *, id: str = "", timeout: float | None = None) -> pb.Decision:
        """Pins a short statement. It replaces the decision with this `id`."""
        request = pb.AddDecisionRequest(**self._ids, text=text, decision_id=id)
        response: pb.AddDecisionResponse = self._connection.call("AddDecision", request, timeout)
        return response.decision

    def delete_decision(self, id: str, *, timeout: float | None = None) -> bool:
        """Says whether it existed."""
        request = pb.DeleteDecisionRequest(**self._ids, decision_id=id)
        response: pb.DeleteDecisionResponse = self._connection.call("DeleteDecision", request, timeout)
        return response.existed

    def get_pins(self, *, timeout: float | None = None) -> pb.GetPinsResponse:
        request = pb.GetPinsRequest(**self._ids)
        response: pb.GetPinsResponse = self._connection.call("GetPins", request, timeout)
        return response

    def put_summary(
        self, text: str, *, through_seq: int | None = None, timeout: float | None = None
    ) -> pb.Summary:
        """Replaces the summaries with your own, which covers the path up to `through_seq` or the head."""
        request = pb.PutSummaryRequest(**self._ids, text=text, through_seq=through_seq)
        response: pb.PutSummaryResponse = self._connection.call("PutSummary", request, timeout)
        return response.summary

    def get_summary(self, *, timeout: float | None = None) -> pb.Summary | None:
        request = pb.GetSummaryRequest(**self._ids)
        response: pb.GetSummaryResponse = self._connection.call("GetSummary", request, timeout)
        return response.summary if response.HasField("summary") else None

    def search(self, query: str, *, limit: int = 0, timeout: float | None = None) -> list[SearchHit]:
        """The turns of the current path that match best."""
        return search(self._connection, SearchTurnsRequest(**self._ids, query=query, limit=limit), timeout)
