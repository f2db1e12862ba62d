# Generated from ../_async by client/generate_sync.py. Do not edit.
"""A conversation's title, metadata and reply policy."""

from collections.abc import Mapping
from typing import Any, TypedDict, Unpack

from turnkeep._names import POLICIES, PolicyName
from turnkeep._sync.handle import ConversationHandle
from turnkeep.errors import AlreadyExists
from turnkeep.v1 import conversation_pb2 as pb


class _Fields(TypedDict, total=False):
    title: str
    metadata: Mapping[str, str]
    reply_policy: PolicyName


class Description(ConversationHandle):
    def create(
        self, *, exist_ok: bool = False, timeout: float | None = None, **fields: Unpack[_Fields]
    ) -> pb.Conversation:
        """With `exist_ok`, a conversation that exists is returned as it is, in place of `AlreadyExists`."""
        new = pb.Conversation(project_id=self.project_id, **_values(fields))
        request = pb.CreateConversationRequest(**self._ids, conversation=new)
        try:
            return self._described("CreateConversation", request, timeout)
        except AlreadyExists:
            if not exist_ok:
                raise
        return self.get(timeout=timeout)

    def get(self, *, timeout: float | None = None) -> pb.Conversation:
        return self._described("GetConversation", pb.GetConversationRequest(**self._ids), timeout)

    def update(self, *, timeout: float | None = None, **fields: Unpack[_Fields]) -> pb.Conversation:
        """Changes only what is given. `metadata` is replaced whole."""
        request = pb.UpdateConversationRequest(
            **self._ids, conversation=_values(fields), update_mask={"paths": list(fields)}
        )
        return self._described("UpdateConversation", request, timeout)

    def _described(self, method: str, request: Any, timeout: float | None) -> pb.Conversation:
        conversation: pb.Conversation = (self._connection.call(method, request, timeout)).conversation
        return conversation


def _values(fields: _Fields) -> dict[str, Any]:
    return {**fields, "reply_policy": POLICIES[fields.get("reply_policy")]}
