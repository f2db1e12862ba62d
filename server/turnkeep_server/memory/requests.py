"""Checks the fields that many requests share. The tenant always comes from the API key."""

from typing import Protocol

from turnkeep_server.errors import InvalidArgument
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.ids import ConversationKey, Owner, checked_id


class ForUser(Protocol):
    @property
    def user_id(self) -> str: ...


class ForConversation(ForUser, Protocol):
    @property
    def conversation_id(self) -> str: ...


def owner_of(caller: Caller, request: ForUser) -> Owner:
    return Owner(checked_id(request.user_id, "user_id"), caller.tenant)


def conversation_of(caller: Caller, request: ForConversation) -> ConversationKey:
    return ConversationKey(
        checked_id(request.user_id, "user_id"),
        caller.tenant,
        checked_id(request.conversation_id, "conversation_id"),
    )


def checked_text(text: str, field: str, limit_kib: int) -> str:
    if not text or text.isspace():
        raise InvalidArgument(field, "is empty; it is required")
    if (size := len(text.encode())) > limit_kib << 10:
        raise InvalidArgument(field, f"is {size:,} bytes; the limit is {limit_kib} KiB")
    return text


def checked_seq(seq: int, field: str) -> int:
    if seq < 1:
        raise InvalidArgument(field, f"is {seq}; turns are numbered from 1")
    return seq
