"""The Turnkeep client.

with Client() as client:
    chat = client.conversation("ana", "trip")
    chat.append("Find me a flight to Lisbon.")
    context = chat.get_context(token_budget=4000)
"""

from turnkeep._async.client import AsyncClient
from turnkeep._async.conversation import AsyncConversation
from turnkeep._async.pager import AsyncPager
from turnkeep._async.project import AsyncProject
from turnkeep._async.replies import AsyncReply
from turnkeep._async.user import AsyncUser
from turnkeep._channel import TLS
from turnkeep._context import Context
from turnkeep._sync.client import Client
from turnkeep._sync.conversation import Conversation
from turnkeep._sync.pager import Pager
from turnkeep._sync.project import Project
from turnkeep._sync.replies import Reply
from turnkeep._sync.user import User
from turnkeep._turns import make_turns, text_of
from turnkeep.errors import (
    Aborted,
    AccessDenied,
    AlreadyExists,
    ConfigurationError,
    Conflict,
    DataLoss,
    DeadlineExceeded,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    Overloaded,
    PermissionDenied,
    ServerError,
    TransientError,
    TurnkeepError,
    Unauthenticated,
    Unavailable,
)
from turnkeep.v1.turn_pb2 import Media, Part, ToolCall, ToolResult, Turn

__all__ = [
    "TLS",
    "Aborted",
    "AccessDenied",
    "AlreadyExists",
    "AsyncClient",
    "AsyncConversation",
    "AsyncPager",
    "AsyncProject",
    "AsyncReply",
    "AsyncUser",
    "Client",
    "ConfigurationError",
    "Conflict",
    "Context",
    "Conversation",
    "DataLoss",
    "DeadlineExceeded",
    "FailedPrecondition",
    "InvalidArgument",
    "Media",
    "NotFound",
    "Overloaded",
    "Pager",
    "Part",
    "PermissionDenied",
    "Project",
    "Reply",
    "ServerError",
    "ToolCall",
    "ToolResult",
    "TransientError",
    "Turn",
    "TurnkeepError",
    "Unauthenticated",
    "Unavailable",
    "User",
    "make_turns",
    "text_of",
]
