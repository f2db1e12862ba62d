"""What every area of a conversation's operations builds on.

An area is a subclass in a module of its own, and `conversation.py` inherits from them all.
"""

from dataclasses import dataclass, field

from turnkeep._async.connection import AsyncConnection
from turnkeep._names import FormatName


@dataclass(frozen=True)
class AsyncConversationHandle:
    _connection: AsyncConnection = field(repr=False)
    user_id: str
    conversation_id: str
    project_id: str
    format: FormatName | None
