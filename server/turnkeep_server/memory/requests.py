"""Reads from a request whose data it is about. The tenant always comes from the API key."""

from typing import Protocol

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
