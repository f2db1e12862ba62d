"""ListTurns, ListAlternatives, GetTurn and StreamTurn."""

from collections.abc import AsyncIterator

from turnkeep.v1 import history_pb2 as pb
from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.memory.paging import page_position, page_size, page_token
from turnkeep_server.memory.pieces import MESSAGE_BYTES
from turnkeep_server.memory.requests import checked_seq, conversation_of
from turnkeep_server.pacing import make_way
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.history import History, Scope, TurnPage

_PIECE_BYTES = 1 << 20
# By `all_branches` and `newest_first`.
_SCOPES: tuple[tuple[Scope, Scope], ...] = (("path", "path_back"), ("all", "all_back"))


class Browsing:
    def __init__(self, history: History) -> None:
        self._history = history

    async def list_turns(self, caller: Caller, request: pb.ListTurnsRequest) -> pb.ListTurnsResponse:
        page, token = await self._page(
            caller, request, _SCOPES[request.all_branches][request.newest_first], 0
        )
        oversized = [turn.seq for turn in page.turns if cut_to_fit(turn)]
        return pb.ListTurnsResponse(
            turns=page.turns,
            next_page_token=token,
            version=page.version,
            head_seq=page.head_seq,
            forked_seqs=page.forked,
            oversized_seqs=oversized,
        )

    async def list_alternatives(
        self, caller: Caller, request: pb.ListAlternativesRequest
    ) -> pb.ListAlternativesResponse:
        page, token = await self._page(caller, request, "siblings", checked_seq(request.seq, "seq"))
        oversized = [turn.seq for turn in page.turns if cut_to_fit(turn)]
        return pb.ListAlternativesResponse(
            turns=page.turns,
            next_page_token=token,
            current_seq=max(page.on_path, default=0),
            oversized_seqs=oversized,
        )

    async def get_turn(self, caller: Caller, request: pb.GetTurnRequest) -> pb.GetTurnResponse:
        turn = await self._one(caller, request)
        oversized = cut_to_fit(turn)
        return pb.GetTurnResponse(turn=turn, oversized=oversized)

    async def stream_turn(
        self, caller: Caller, request: pb.StreamTurnRequest
    ) -> AsyncIterator[pb.StreamTurnResponse]:
        encoded = (await self._one(caller, request)).SerializeToString()
        await make_way(len(encoded))
        for start in range(0, len(encoded), _PIECE_BYTES):
            yield pb.StreamTurnResponse(data=encoded[start : start + _PIECE_BYTES])

    async def _one(self, caller: Caller, request: pb.GetTurnRequest | pb.StreamTurnRequest) -> Turn:
        key = conversation_of(caller, request)
        return (await self._history.turns(key, "one", seq=checked_seq(request.seq, "seq"))).turns[0]

    async def _page(
        self,
        caller: Caller,
        request: pb.ListTurnsRequest | pb.ListAlternativesRequest,
        scope: Scope,
        seq: int,
    ) -> tuple[TurnPage, str]:
        key = conversation_of(caller, request)
        listing = f"turns {scope} {seq} {key.conversation_id}"
        (after,) = page_position(request.page_token, listing, 0)
        page = await self._history.turns(key, scope, seq=seq, after=after, limit=page_size(request.page_size))
        return page, page_token(listing, page.turns[-1].seq) if page.more else ""


def cut_to_fit(turn: Turn) -> bool:
    """Removes the content of a turn that a default client could not receive, and says whether it did."""
    oversized = turn.ByteSize() > MESSAGE_BYTES
    if oversized:
        turn.ClearField("parts")
        turn.ClearField("native")
    return oversized
