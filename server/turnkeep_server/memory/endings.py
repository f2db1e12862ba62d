"""Makes a streamed reply a turn. It works from what is stored, so any server can end any reply."""

import logging
from contextlib import suppress

from turnkeep.v1.turn_pb2 import Role, Turn, TurnStatus
from turnkeep_server.errors import AlreadyExists, DataLoss, InvalidArgument, NotFound, Rewound
from turnkeep_server.failures import log_failure
from turnkeep_server.memory.intake import take_in
from turnkeep_server.memory.wakeups import Wakeups
from turnkeep_server.store.appends import NewTurns
from turnkeep_server.store.ids import ConversationKey
from turnkeep_server.store.replies import Cause, Draft, Ended, Replies, ReplyEnded

log = logging.getLogger(__name__)


class Endings:
    def __init__(self, replies: Replies, wakeups: Wakeups) -> None:
        self._replies = replies
        self._wakeups = wakeups

    async def end(
        self,
        key: ConversationKey,
        reply_id: int,
        cause: Cause,
        final: Turn | None = None,
        lease_seconds: int | None = None,
        acknowledged_bytes: int = 0,
    ) -> Ended:
        ended = None
        while ended is None:
            draft = await self._replies.draft(key, reply_id)
            if len(draft.text) < acknowledged_bytes:
                raise Rewound
            turn = await _turn_of(draft, final or Turn(), whole=cause == "finished")
            ended = await self._replies.end(draft, turn, cause, lease_seconds)
        self._wakeups.wake(key)
        return ended

    async def end_if_open(self, key: ConversationKey, reply_id: int, cause: Cause) -> None:
        with suppress(NotFound, ReplyEnded, AlreadyExists):
            await self.end(key, reply_id, cause)

    async def end_abandoned(self, key: ConversationKey) -> None:
        for reply_id in await self._replies.abandoned(key):
            await self.end_if_open(key, reply_id, "abandoned")

    async def sweep(self) -> None:
        """Ends the replies whose server has gone, and deletes the chunks of those that ended a while ago."""
        for key, reply_id, ended in await self._replies.due():
            try:
                await (
                    self._replies.drop(key, reply_id)
                    if ended
                    else self.end_if_open(key, reply_id, "abandoned")
                )
            except DataLoss as error:
                log_failure(log, "ending an abandoned reply", error)


async def _turn_of(draft: Draft, final: Turn, *, whole: bool) -> NewTurns | None:
    turn = Turn(role=Role.ROLE_ASSISTANT)
    turn.MergeFrom(draft.labels)
    turn.MergeFrom(final)
    turn.id = draft.labels.id
    if not (turn.parts or turn.HasField("native")):
        if not (draft.text or whole):
            return None
        turn.parts.add(text=draft.text.decode())
    status = TurnStatus.TURN_STATUS_COMPLETE if whole else TurnStatus.TURN_STATUS_INTERRUPTED
    return await take_in_reply(turn, "finish.turn", status)


async def take_in_reply(turn: Turn, field: str, status: TurnStatus) -> NewTurns:
    new = await take_in([turn], status, field)
    if turn.role != Role.ROLE_ASSISTANT:
        raise InvalidArgument(f"{field}.role", "must be assistant, or unset")
    if any(new.pinned):
        raise InvalidArgument(
            f"{field}.pinned", "cannot be set on a streamed reply; pin it when it has ended"
        )
    return new
