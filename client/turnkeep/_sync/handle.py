# Generated from ../_async by client/generate_sync.py. Do not edit.
"""What every area of a conversation's operations builds on.

An area is a subclass in a module of its own, and `conversation.py` inherits from them all.
"""

from dataclasses import dataclass, field

from turnkeep._names import FormatName
from turnkeep._sync.connection import Connection


@dataclass(frozen=True)
class ConversationHandle:
    _connection: Connection = field(repr=False)
    user_id: str
    conversation_id: str
    project_id: str
    format: FormatName | None
