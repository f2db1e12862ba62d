"""EditTurn, DeleteTurn and SetHead."""

from functools import partial

from turnkeep.v1 import history_pb2 as pb
from turnkeep.v1.turn_pb2 import Role, Turn, TurnStatus
from turnkeep_server.errors import FailedPrecondition, InvalidArgument
from turnkeep_server.idle_cache import IdleCache
from turnkeep_server.memory.intake import take_in
from turnkeep_server.memory.leasing import Leasing, claim_of, optional_seq
from turnkeep_server.memory.requests import checked_seq, conversation_of
from turnkeep_server.memory.wakeups import Wakeups
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.history import History
from turnkeep_server.store.ids import ConversationKey
from turnkeep_server.store.revisions import Revisions

_KEPT_UNLESS_SET = ("name", "model", "prompt_version", "metadata", "created_at")


class Revising:
    def __init__(
        self, revisions: Revisions, history: History, leasing: Leasing, wakeups: Wakeups, cache: IdleCache
    ) -> None:
        self._revisions = revisions
        self._history = history
        self._leasing = leasing
        self._wakeups = wakeups
        self._cache = cache

    async def edit_turn(self, caller: Caller, request: pb.EditTurnRequest) -> pb.EditTurnResponse:
        key, seq = conversation_of(caller, request), checked_seq(request.seq, "seq")
        version = None
        while version is None:
            page = await self._history.turns(key, "one", seq=seq)
            (old,) = page.turns
            if old.status == TurnStatus.TURN_STATUS_DELETED:
                raise FailedPrecondition(f"turn {seq} is deleted; append a new turn instead", "TURN_DELETED")
            turn = _edited(old, request.turn)
            new = await take_in([turn], field="turn")
            if turn.role != old.role:
                raise InvalidArgument(
                    "turn.role", f"must stay {Role.Name(old.role)}; append under the turn's parent instead"
                )
            version = await self._revisions.edit(key, page, new)
        self._changed(key)
        return pb.EditTurnResponse(version=version)

    async def delete_turn(self, caller: Caller, request: pb.DeleteTurnRequest) -> pb.DeleteTurnResponse:
        key = conversation_of(caller, request)
        version = await self._revisions.delete(key, checked_seq(request.seq, "seq"))
        self._changed(key)
        return pb.DeleteTurnResponse(version=version)

    async def set_head(self, caller: Caller, request: pb.SetHeadRequest) -> pb.SetHeadResponse:
        key, seq = conversation_of(caller, request), optional_seq(request, "seq")
        if seq is None:
            raise InvalidArgument("seq", "is missing; it is required, and 0 empties the path")
        expected_head = optional_seq(request, "expected_head_seq")
        move = partial(self._revisions.move_head, key, seq, request.to_leaf, expected_head)
        version, head_seq = await self._leasing.in_turn(key, claim_of(request), move)
        self._changed(key)
        return pb.SetHeadResponse(version=version, head_seq=head_seq)

    def _changed(self, key: ConversationKey) -> None:
        # Its stamp already keeps the cached tail from being served. This frees the old text sooner.
        self._cache.drop(key)
        self._wakeups.wake(key)


def _edited(old: Turn, new: Turn) -> Turn:
    given = {field.name for field, _ in new.ListFields()}
    turn = Turn(
        **{
            field.name: value
            for field, value in old.ListFields()
            if field.name in _KEPT_UNLESS_SET and field.name not in given
        }
    )
    turn.role = old.role
    turn.MergeFrom(new)
    turn.id = old.id
    # A turn that was read, changed and sent back has both. Its old JSON would undo a change to its parts.
    if new.parts and new.native == old.native and new.parts != old.parts:
        turn.ClearField("native")
    return turn
