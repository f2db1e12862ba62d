# Generated from ../_async by client/generate_sync.py. Do not edit.
"""What every area of a conversation's operations builds on.

An area is a subclass in a module of its own, and `conversation.py` inherits from them all.
"""

from dataclasses import dataclass, field
from typing import Any

from turnkeep._leases import LeaseHolder
from turnkeep._names import FormatName
from turnkeep._sync.connection import Connection


@dataclass(frozen=True)
class ConversationHandle:
    _connection: Connection = field(repr=False)
    user_id: str
    conversation_id: str
    project_id: str
    format: FormatName | None
    # Set on the handle that `exchange` yields.
    _holder: LeaseHolder | None = field(default=None, repr=False)

    @property
    def _ids(self) -> dict[str, Any]:
        return {"user_id": self.user_id, "conversation_id": self.conversation_id}

    def _write(self, method: str, request: Any, timeout: float | None) -> Any:
        """Makes a call that the reply policy governs."""
        if self._holder is None:
            return self._connection.call(method, request, timeout)
        with self._holder.claim() as lease:
            request.lease.CopyFrom(lease)
            return self._connection.call(method, request, timeout)
