"""The RPCs on pins, decisions and summaries."""

from turnkeep.v1 import notes_pb2 as api
from turnkeep_server.memory.requests import checked_seq, checked_text, conversation_of
from turnkeep_server.records import StoredSummary
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.ids import checked_id
from turnkeep_server.store.pins import Pins
from turnkeep_server.store.summaries import Summaries

_DECISION_KIB = 4
_SUMMARY_KIB = 256


class Noting:
    def __init__(self, pins: Pins, summaries: Summaries) -> None:
        self._pins = pins
        self._summaries = summaries

    async def pin_turn(self, caller: Caller, request: api.PinTurnRequest) -> api.PinTurnResponse:
        await self._pins.set_pinned(conversation_of(caller, request), checked_seq(request.seq, "seq"), True)
        return api.PinTurnResponse()

    async def unpin_turn(self, caller: Caller, request: api.UnpinTurnRequest) -> api.UnpinTurnResponse:
        await self._pins.set_pinned(conversation_of(caller, request), checked_seq(request.seq, "seq"), False)
        return api.UnpinTurnResponse()

    async def add_decision(self, caller: Caller, request: api.AddDecisionRequest) -> api.AddDecisionResponse:
        decision = await self._pins.put_decision(
            conversation_of(caller, request),
            request.decision_id and checked_id(request.decision_id, "decision_id"),
            checked_text(request.text, "text", _DECISION_KIB),
        )
        return api.AddDecisionResponse(decision=decision)

    async def delete_decision(
        self, caller: Caller, request: api.DeleteDecisionRequest
    ) -> api.DeleteDecisionResponse:
        key = conversation_of(caller, request)
        existed = await self._pins.delete_decision(key, checked_id(request.decision_id, "decision_id"))
        return api.DeleteDecisionResponse(existed=existed)

    async def get_pins(self, caller: Caller, request: api.GetPinsRequest) -> api.GetPinsResponse:
        seqs, decisions = await self._pins.all(conversation_of(caller, request))
        return api.GetPinsResponse(pinned_seqs=seqs, decisions=decisions)

    async def put_summary(self, caller: Caller, request: api.PutSummaryRequest) -> api.PutSummaryResponse:
        summary = await self._summaries.put_own(
            conversation_of(caller, request),
            checked_text(request.text, "text", _SUMMARY_KIB),
            checked_seq(request.through_seq, "through_seq") if request.HasField("through_seq") else None,
        )
        return api.PutSummaryResponse(summary=summary_message(summary))

    async def get_summary(self, caller: Caller, request: api.GetSummaryRequest) -> api.GetSummaryResponse:
        summary = (await self._summaries.newest(conversation_of(caller, request))).summary
        return api.GetSummaryResponse(summary=summary_message(summary) if summary else None)


def summary_message(summary: StoredSummary) -> api.Summary:
    return api.Summary(text=summary.text, through_seq=summary.through_seq, from_caller=summary.from_caller)
