"""StreamReply."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial

from turnkeep.v1.lease_pb2 import LeaseAction
from turnkeep.v1.reply_pb2 import ReplyFinish, StreamReplyRequest, StreamReplyResponse
from turnkeep.v1.turn_pb2 import Role, Turn, TurnStatus
from turnkeep_server.errors import Aborted, InvalidArgument, TurnkeepError
from turnkeep_server.memory.endings import Endings, take_in_reply
from turnkeep_server.memory.leasing import DEFAULT_SECONDS, Leasing, claim_of, optional_seq
from turnkeep_server.memory.requests import conversation_of
from turnkeep_server.memory.wakeups import Wakeups
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.ids import new_stamp
from turnkeep_server.store.outcomes import Claim
from turnkeep_server.store.replies import Replies, Reply

# A reply that its server has not renewed for this long is abandoned.
_HOLD_SECONDS = 5
_RENEW_SECONDS = 1.0
_MAX_CHUNK_BYTES = 1 << 20
# Leaves room for the labels within a turn's 16 MiB.
_MAX_TEXT_BYTES = 15 << 20
_WAITING_BYTES = 64 << 10


class _Inbox:
    """Reads on while a write is under way, so that the chunks which arrive meanwhile share the next one."""

    def __init__(self) -> None:
        self.arrived = asyncio.Event()
        self.heard_at = time.monotonic()
        self.chunks = 0
        # Set after the last chunk.
        self.ending: ReplyFinish | Exception | None = None
        self._text = bytearray()
        self._taken = asyncio.Event()

    def take(self) -> bytes:
        text, self._text = bytes(self._text), bytearray()
        self.arrived.clear()
        self._taken.set()
        return text

    async def fill(self, requests: AsyncIterator[StreamReplyRequest]) -> None:
        try:
            self.ending = await self._read(requests)
        except Exception as error:
            self.ending = error
        self.arrived.set()

    async def _read(self, requests: AsyncIterator[StreamReplyRequest]) -> ReplyFinish | Exception:
        total = 0
        async for request in requests:
            if request.HasField("finish"):
                return request.finish
            if not request.HasField("chunk"):
                raise InvalidArgument("step", "must be chunk or finish, after the first message")
            text = request.chunk.encode()
            total += len(text)
            if len(text) > _MAX_CHUNK_BYTES:
                raise InvalidArgument("chunk", f"is {len(text):,} bytes; the limit is 1 MiB. Split it.")
            if total > _MAX_TEXT_BYTES:
                raise InvalidArgument("chunk", "takes the reply past its limit of 15 MiB")
            self._text += text
            self.chunks += 1
            self.heard_at = time.monotonic()
            self.arrived.set()
            if len(self._text) > _WAITING_BYTES:
                self._taken.clear()
                await self._taken.wait()
        # gRPC reports a caller that has gone just like one that has closed its side.
        return EOFError()


class Replying:
    def __init__(self, replies: Replies, leasing: Leasing, endings: Endings, wakeups: Wakeups) -> None:
        self._replies = replies
        self._leasing = leasing
        self._endings = endings
        self._wakeups = wakeups
        self._interruptions: set[asyncio.Task[None]] = set()

    async def stream_reply(
        self, caller: Caller, requests: AsyncIterator[StreamReplyRequest]
    ) -> AsyncIterator[StreamReplyResponse]:
        try:
            first = await asyncio.wait_for(anext(requests, None), DEFAULT_SECONDS)
        except TimeoutError:
            first = None
        if first is None or not first.HasField("start"):
            raise InvalidArgument("step", "must be start in the first message")
        claim = claim_of(first.start, "start.") or Claim(
            os.urandom(16).hex(), LeaseAction.LEASE_ACTION_TAKE, DEFAULT_SECONDS, new_stamp()
        )
        keep_lease = first.start.HasField("lease") and claim.action != LeaseAction.LEASE_ACTION_RELEASE
        reply, turn_id = await self._start(caller, first, claim)

        inbox, ended = _Inbox(), None
        reading = asyncio.create_task(inbox.fill(requests))
        try:
            yield StreamReplyResponse(turn_id=turn_id)
            stored = acknowledged = 0
            renewed_at = time.monotonic()
            ending = None
            while ending is None:
                with suppress(TimeoutError):
                    async with asyncio.timeout(renewed_at + _RENEW_SECONDS - time.monotonic()):
                        await inbox.arrived.wait()
                text, chunks, ending, now = inbox.take(), inbox.chunks, inbox.ending, time.monotonic()
                if now - inbox.heard_at > claim.seconds and not text and ending is None:
                    raise Aborted(
                        f"no chunk came for {claim.seconds} seconds, so the reply has ended as interrupted; "
                        "send empty chunks while the model thinks",
                        "REPLY_EXPIRED",
                    )
                renew = now - renewed_at >= _RENEW_SECONDS
                if text or renew:
                    await self._replies.extend(reply, stored, text, _HOLD_SECONDS if renew else None)
                    stored, renewed_at = stored + len(text), now if renew else renewed_at
                if text:
                    self._wakeups.wake(reply.key)
                if chunks > acknowledged:
                    acknowledged = chunks
                    yield StreamReplyResponse(acknowledged_chunks=acknowledged)

            if isinstance(ending, EOFError):
                ending, keep_lease = ReplyFinish(interrupted=True), False
            elif isinstance(ending, Exception):
                raise ending
            ended = await self._endings.end(
                reply.key,
                reply.reply_id,
                "interrupted" if ending.interrupted else "finished",
                ending.turn,
                claim.seconds if keep_lease else None,
                stored,
            )
            yield StreamReplyResponse(
                acknowledged_chunks=acknowledged, turn_id=turn_id, ended=True, **ended._asdict()
            )
        finally:
            reading.cancel()
            if ended is None:
                # In a task of its own, because gRPC cancels this one when the caller goes.
                task = asyncio.create_task(self._interrupt(reply))
                self._interruptions.add(task)
                task.add_done_callback(self._interruptions.discard)
                await asyncio.shield(task)

    async def _start(self, caller: Caller, request: StreamReplyRequest, claim: Claim) -> tuple[Reply, str]:
        key, start = conversation_of(caller, request), request.start
        parent = optional_seq(start, "parent_seq", "start.")
        expected_head = optional_seq(start, "expected_head_seq", "start.")
        labels = await _labels(start.turn)
        taking = claim.action == LeaseAction.LEASE_ACTION_TAKE
        held = claim._replace(
            action=claim.action if taking else LeaseAction.LEASE_ACTION_KEEP, seconds=_HOLD_SECONDS
        )
        write = partial(self._replies.start, key, labels, parent, expected_head)
        return await self._leasing.in_turn(key, held, write), labels.id

    async def _interrupt(self, reply: Reply) -> None:
        # If the database is away, a sweep ends the reply once it is back.
        with suppress(TurnkeepError):
            await self._endings.end_if_open(reply.key, reply.reply_id, "interrupted")


async def _labels(given: Turn) -> Turn:
    """Checks them now, by making an empty reply of them, so that nothing can stop the reply from ending."""
    if given.parts or given.HasField("native"):
        raise InvalidArgument("start.turn", "holds content; send that as chunks, or in finish.turn")
    empty = Turn(role=Role.ROLE_ASSISTANT, parts=[{"text": ""}])
    empty.MergeFrom(given)
    new = await take_in_reply(empty, "start.turn", TurnStatus.TURN_STATUS_COMPLETE)
    labels = Turn.FromString(new.bodies[0])
    labels.ClearField("parts")
    return labels
