"""UpdateLease, and the waiting that a conversation's reply policy asks of writers."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from turnkeep.v1.lease_pb2 import LeaseAction, UpdateLeaseRequest, UpdateLeaseResponse
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.memory.endings import Endings
from turnkeep_server.memory.requests import conversation_of
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.ids import ConversationKey, checked_id, new_stamp
from turnkeep_server.store.outcomes import Claim, NotYet
from turnkeep_server.store.replies import Replies

DEFAULT_SECONDS = 60
_MAX_SECONDS = 3600
_ACTIONS = frozenset(LeaseAction.values()) - {LeaseAction.LEASE_ACTION_UNSPECIFIED}
# Between a waiting write's attempts. SQL keeps its place in the queue for two seconds.
_SHORTEST_PAUSE, _USUAL_PAUSE, _LONGEST_PAUSE = 0.005, 0.05, 0.5

T = TypeVar("T")


class Leasing:
    def __init__(self, replies: Replies, endings: Endings) -> None:
        self._replies = replies
        self._endings = endings

    async def update_lease(self, caller: Caller, request: UpdateLeaseRequest) -> UpdateLeaseResponse:
        key, claim = conversation_of(caller, request), claim_of(request)
        if claim is None:
            raise InvalidArgument("lease", "is missing; it is required")
        await self.in_turn(key, claim, partial(self._replies.update_lease, key))
        return UpdateLeaseResponse()

    async def in_turn(
        self, key: ConversationKey, claim: Claim | None, write: Callable[[Claim | None], Awaitable[T]]
    ) -> T:
        """Repeats `write` for as long as it raises `NotYet`."""
        pause = _SHORTEST_PAUSE
        while True:
            started = time.monotonic()
            try:
                return await write(claim)
            except NotYet as refusal:
                queued = refusal.queued
            if not queued:
                await self._endings.end_abandoned(key)
            elif claim is None:
                claim = Claim("", LeaseAction.LEASE_ACTION_UNSPECIFIED, 0, new_stamp())
            else:
                # A large write costs more to repeat, so it is repeated less often.
                await asyncio.sleep(min(pause + 3 * (time.monotonic() - started), _LONGEST_PAUSE))
                pause = min(2 * pause, _USUAL_PAUSE)


def claim_of(message: Any, prefix: str = "") -> Claim | None:
    if not message.HasField("lease"):
        return None
    lease = message.lease
    if lease.action not in _ACTIONS:
        raise InvalidArgument(f"{prefix}lease.action", "must be take, keep or release")
    if not 0 <= lease.seconds <= _MAX_SECONDS:
        raise InvalidArgument(
            f"{prefix}lease.seconds", f"is {lease.seconds}; it must be from 1 to {_MAX_SECONDS:,}"
        )
    lease_id = checked_id(lease.id, f"{prefix}lease.id")
    return Claim(lease_id, lease.action, lease.seconds or DEFAULT_SECONDS, new_stamp())


def optional_seq(message: Any, field: str, prefix: str = "") -> int | None:
    """A field in which 0 means the start of the conversation."""
    if not message.HasField(field):
        return None
    seq: int = getattr(message, field)
    if seq < 0:
        raise InvalidArgument(prefix + field, f"is {seq}; it cannot be negative")
    return seq
