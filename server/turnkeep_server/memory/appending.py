"""AppendTurn."""

from functools import partial

from turnkeep.v1.memory_pb2 import AppendTurnRequest, AppendTurnResponse
from turnkeep_server.context.wire import header
from turnkeep_server.memory.contexts import Contexts, recipe_of
from turnkeep_server.memory.intake import take_in
from turnkeep_server.memory.leasing import Leasing, claim_of, optional_seq
from turnkeep_server.memory.pieces import MESSAGE_BYTES
from turnkeep_server.memory.requests import conversation_of
from turnkeep_server.memory.tails import Tails
from turnkeep_server.memory.wakeups import Wakeups
from turnkeep_server.memory.wishes import Wishes
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.appends import Appends
from turnkeep_server.store.ids import checked_id


class Appending:
    def __init__(
        self,
        appends: Appends,
        tails: Tails,
        contexts: Contexts,
        leasing: Leasing,
        wakeups: Wakeups,
        wishes: Wishes,
    ) -> None:
        self._appends = appends
        self._tails = tails
        self._contexts = contexts
        self._leasing = leasing
        self._wakeups = wakeups
        self._wishes = wishes

    async def append_turn(self, caller: Caller, request: AppendTurnRequest) -> bytes:
        key = conversation_of(caller, request)
        project_id = checked_id(request.project_id, "project_id") if request.project_id else None
        expected_head = optional_seq(request, "expected_head_seq")
        parent, claim = optional_seq(request, "parent_seq"), claim_of(request)
        recipe = recipe_of(request.context, "context") if request.HasField("context") else None
        turns = await take_in(request.turns)

        write = partial(self._appends.append, key, turns, expected_head, project_id, parent)
        appended = await self._leasing.in_turn(key, claim, write)
        self._wakeups.wake(key)
        self._wishes.appended(key, appended.seqs)
        tail = self._tails.after_append(key, turns, appended)

        response = AppendTurnResponse(
            seqs=appended.seqs, version=appended.version, head_seq=appended.head_seq
        )
        if recipe is not None:
            view = None if tail is None else (tail, appended.facts_stamp, appended.project_stamp)
            context, _ = await self._contexts.build(key, view, recipe, request.context.instructions)
            if len(context) <= MESSAGE_BYTES:
                prefix = header(AppendTurnResponse.CONTEXT_FIELD_NUMBER, len(context))
                return b"".join((response.SerializeToString(), prefix, context))
            response.context_too_large = True
        return response.SerializeToString()
