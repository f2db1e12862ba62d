# Generated from ../_async by client/generate_sync.py. Do not edit.
"""Holding a conversation for one exchange, and streaming a reply into it."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, Self

from turnkeep._leases import LeaseHolder
from turnkeep._names import FormatName
from turnkeep._outbox import Outbox
from turnkeep._sync.connection import Connection
from turnkeep._sync.handle import ConversationHandle
from turnkeep._turns import Message, one_turn
from turnkeep.errors import (
    Aborted,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    TransientError,
    TurnkeepError,
)
from turnkeep.v1.lease_pb2 import UpdateLeaseRequest
from turnkeep.v1.reply_pb2 import ReplyFinish, ReplyStart, StreamReplyRequest, StreamReplyResponse
from turnkeep.v1.turn_pb2 import Turn

# How far `write` may run ahead of the server, so that a model is not slowed by the round trip.
_UNACKNOWLEDGED = 32
# A chunk is at most 1 MiB, and a character at most four bytes.
_CHUNK_CHARACTERS = 1 << 18


class Reply:
    """A reply that is being streamed. Once it has ended, `seq` is its turn, or 0 if it left none."""

    def __init__(self, connection: Connection, format: FormatName | None, timeout: float) -> None:
        self.turn_id = ""
        self.seq = 0
        self._format = format
        self._outbox = Outbox()
        self._responses = connection.stream("StreamReply", self._outbox.requests(), timeout)
        self._sent = self._acknowledged = 0
        self._open = True

    def write(self, text: str | None) -> None:
        """Adds text. An empty string or None only tells the server that the model is still working."""
        for start in range(0, len(text or " "), _CHUNK_CHARACTERS):
            try:
                request = StreamReplyRequest(chunk=(text or "")[start : start + _CHUNK_CHARACTERS])
            except UnicodeError:
                problem = "holds half of a surrogate pair, which is not Unicode text"
                raise InvalidArgument.about("chunk", problem) from None
            self._send(request)
            self._sent += 1
            while self._sent - self._acknowledged > _UNACKNOWLEDGED:
                self._receive()

    def flush(self) -> None:
        """Returns when all that was written is committed."""
        while self._acknowledged < self._sent:
            self._receive()

    def finish(
        self, message: Message | None = None, *, interrupted: bool = False, **fields: Any
    ) -> StreamReplyResponse:
        """Ends the reply. `message` is the model's whole answer, and replaces the text that was written."""
        if message is None:
            turn = Turn(**fields)
        else:
            turn = one_turn(message, **{"role": "assistant", "format": self._format, **fields})
        self._send(StreamReplyRequest(finish=ReplyFinish(turn=turn, interrupted=interrupted)))
        while not (response := self._receive()).ended:
            pass
        self.seq = response.seq
        self._close()
        for _ in self._responses:
            pass
        return response

    def _send(self, request: StreamReplyRequest) -> None:
        self._check_open()
        self._outbox.put_nowait(request)

    def _receive(self) -> StreamReplyResponse:
        self._check_open()
        try:
            response: StreamReplyResponse = self._responses.__next__()
        except BaseException:
            self._close()
            raise
        self._acknowledged = response.acknowledged_chunks
        return response

    def _check_open(self) -> None:
        if not self._open:
            raise FailedPrecondition("the reply has ended", reason="REPLY_ENDED")

    def _close(self) -> None:
        self._open = False
        self._outbox.put_nowait(None)


class Replies(ConversationHandle):
    @contextmanager
    def exchange(self, *, seconds: int = 60, timeout: float | None = None) -> Iterator[Self]:
        """Yields a handle whose first write takes the conversation's lease, and releases it afterwards.

        Each write renews the lease for `seconds`. Under the default reply policy, it has no effect.
        """
        holder = LeaseHolder(seconds)
        try:
            yield dataclasses.replace(self, _holder=holder)
        finally:
            if holder.may_hold:
                request = UpdateLeaseRequest(**self._ids, lease=holder.release())
                # A lease that cannot be released has gone already, or will run out.
                with suppress(Aborted, NotFound, TransientError):
                    self._connection.call("UpdateLease", request, timeout)

    def renew(self, *, timeout: float | None = None) -> None:
        """Inside `exchange`: takes or renews the lease without writing, as during a slow tool call."""
        self._write("UpdateLease", UpdateLeaseRequest(**self._ids), timeout)

    @contextmanager
    def stream_reply(
        self,
        *,
        parent_seq: int | None = None,
        expected_head_seq: int | None = None,
        timeout: float = 3600.0,
        **fields: Any,
    ) -> Iterator[Reply]:
        """Yields a reply to write to. Leaving the block finishes it; an exception marks it interrupted.

        `fields` are its `id`, `name`, `model`, `prompt_version` and `metadata`. `timeout` covers all of it.
        """
        start = ReplyStart(turn=fields, parent_seq=parent_seq, expected_head_seq=expected_head_seq)
        reply = Reply(self._connection, self.format, timeout)
        with self._holder.claim() if self._holder else nullcontext() as lease:
            if lease is not None:
                start.lease.CopyFrom(lease)
            reply._send(StreamReplyRequest(**self._ids, start=start))
            reply.turn_id = (reply._receive()).turn_id
        try:
            yield reply
        except BaseException:
            with suppress(TurnkeepError):
                reply.finish(interrupted=True)
            raise
        if reply._open:
            reply.finish()
