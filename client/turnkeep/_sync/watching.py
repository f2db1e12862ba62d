# Generated from ../_async by client/generate_sync.py. Do not edit.
"""Following a conversation's changes."""

import math
import time
from collections.abc import Iterator

from turnkeep._sync.handle import ConversationHandle
from turnkeep._sync.pager import whole_turn
from turnkeep.errors import Overloaded, Unavailable
from turnkeep.v1.watch_pb2 import Event, WatchConversationRequest


class Watching(ConversationHandle):
    def watch(self, after_version: int | None = None, *, timeout: float | None = None) -> Iterator[Event]:
        """Yields each change after this version, or else after the iteration begins.

        It resumes by itself, without a gap or a repeat, unless no server answers for `timeout` seconds.
        It raises `NotFound` when the conversation is forgotten.
        """
        request = WatchConversationRequest(**self._ids, after_version=after_version)
        patience = self._connection.timeout if timeout is None else timeout
        lost_at = None
        while True:
            try:
                for response in self._connection.stream("WatchConversation", request, math.inf):
                    # Before any is yielded, so that a failure here repeats none of them.
                    for event in response.events:
                        if event.oversized:
                            self._fill(event, timeout)
                    request.resume_token, lost_at = response.resume_token, None
                    for event in response.events:
                        yield event
            except Unavailable:
                # gRPC's own retries space these attempts out.
                lost_at = lost_at or time.monotonic()
                if time.monotonic() - lost_at >= patience:
                    raise
            except Overloaded as error:
                if error.reason != "WATCHER_STALLED":
                    raise

    def _fill(self, event: Event, timeout: float | None) -> None:
        turn = event.appended if event.HasField("appended") else event.edited
        turn.CopyFrom(whole_turn(self._connection, self.user_id, self.conversation_id, turn.seq, timeout))
        event.oversized = False
