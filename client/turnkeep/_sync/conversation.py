# Generated from ../_async by client/generate_sync.py. Do not edit.
"""Appending to a conversation, reading its context and erasing it."""

from typing import Any, Unpack

from turnkeep._context import Context, ContextFields, context_options, join_pieces
from turnkeep._sync.history import History
from turnkeep._sync.notes import Notes
from turnkeep._sync.replies import Replies
from turnkeep._sync.retention import Retention
from turnkeep._sync.watching import Watching
from turnkeep._turns import Messages, TurnFields, add_turns
from turnkeep.v1.memory_pb2 import (
    AppendTurnRequest,
    AppendTurnResponse,
    ForgetRequest,
    ForgetResponse,
    GetContextRequest,
    GetContextResponse,
    StreamContextRequest,
)


class _StepFields(TurnFields, ContextFields, total=False):
    pass


class Conversation(Retention, History, Notes, Replies, Watching):
    """One conversation of one user. It holds only ids, so it is cheap to make and never stale."""

    def append(
        self,
        *messages: Messages,
        expected_head_seq: int | None = None,
        parent_seq: int | None = None,
        timeout: float | None = None,
        **fields: Unpack[TurnFields],
    ) -> AppendTurnResponse:
        """Stores all of the messages or none. When it returns, they are committed.

        A message is text (the user's, unless `role` is given), a `Turn`, a provider's dict (with `format`),
        an official SDK's message or response, or a list of those. With `expected_head_seq`, it raises
        `Aborted` if another writer came first. With `parent_seq`, it starts a branch under that turn.
        """
        request = self._append_request(messages, expected_head_seq, parent_seq, fields)
        response: AppendTurnResponse = self._write("AppendTurn", request, timeout)
        return response

    def get_context(self, *, timeout: float | None = None, **options: Unpack[ContextFields]) -> Context:
        """The part of the conversation that fits `token_budget`. `NotFound` before the first append."""
        request = GetContextRequest(
            user_id=self.user_id,
            conversation_id=self.conversation_id,
            options=context_options(options, self.format),
        )
        response: GetContextResponse = self._connection.call("GetContext", request, timeout)
        return Context(response.context)

    def append_and_get_context(
        self,
        *messages: Messages,
        expected_head_seq: int | None = None,
        parent_seq: int | None = None,
        timeout: float | None = None,
        **fields: Unpack[_StepFields],
    ) -> Context:
        """`append`, then `get_context`, in one round trip. It takes the arguments of both."""
        options: Any = {
            name: value for name, value in fields.items() if name in ContextFields.__annotations__
        }
        labels = {name: value for name, value in fields.items() if name == "format" or name not in options}
        request = self._append_request(
            messages, expected_head_seq, parent_seq, labels, context_options(options, self.format)
        )
        response: AppendTurnResponse = self._write("AppendTurn", request, timeout)
        if not response.context_too_large:
            return Context(response.context)
        read = StreamContextRequest(
            user_id=self.user_id, conversation_id=self.conversation_id, options=request.context
        )
        pieces = list(self._connection.stream("StreamContext", read, timeout))
        return Context(join_pieces(pieces))

    def forget(self, *, timeout: float | None = None) -> bool:
        """Erases the conversation and all that was derived from it, and says whether it existed."""
        request = ForgetRequest(user_id=self.user_id, conversation_id=self.conversation_id)
        response: ForgetResponse = self._connection.call("Forget", request, timeout)
        return response.existed

    def _append_request(
        self,
        messages: tuple[Messages, ...],
        expected_head_seq: int | None,
        parent_seq: int | None,
        fields: Any,
        context: dict[str, Any] | None = None,
    ) -> AppendTurnRequest:
        request = AppendTurnRequest(
            user_id=self.user_id,
            conversation_id=self.conversation_id,
            project_id=self.project_id,
            expected_head_seq=expected_head_seq,
            parent_seq=parent_seq,
            context=context,
        )
        add_turns(request.turns, messages, **{"format": self.format, **fields})
        return request
