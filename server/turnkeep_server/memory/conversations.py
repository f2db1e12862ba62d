"""CreateConversation, GetConversation, UpdateConversation and ListConversations."""

from collections.abc import Collection, Mapping

from turnkeep.v1 import conversation_pb2 as pb
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.memory.paging import page_position, page_size, page_token
from turnkeep_server.memory.requests import conversation_of, owner_of
from turnkeep_server.memory.wakeups import Wakeups
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.catalog import CHANGEABLE, TOP, Catalog, Position
from turnkeep_server.store.ids import checked_id
from turnkeep_server.store.retention import MAX_SECONDS

_MAX_TITLE_BYTES = 1024
_MAX_LABELS = 64
_MAX_METADATA_BYTES = 16 << 10
# With the limits above, a page fits a default client's 4 MiB.
_MAX_PAGE_SIZE = 200


class Conversations:
    def __init__(self, catalog: Catalog, wakeups: Wakeups) -> None:
        self._catalog = catalog
        self._wakeups = wakeups

    async def create_conversation(
        self, caller: Caller, request: pb.CreateConversationRequest
    ) -> pb.CreateConversationResponse:
        key, new = conversation_of(caller, request), request.conversation
        _check(new, CHANGEABLE)
        if new.project_id:
            checked_id(new.project_id, "conversation.project_id")
        await self._catalog.create(key, new)
        return pb.CreateConversationResponse(conversation=await self._catalog.get(key))

    async def get_conversation(
        self, caller: Caller, request: pb.GetConversationRequest
    ) -> pb.GetConversationResponse:
        conversation = await self._catalog.get(conversation_of(caller, request))
        return pb.GetConversationResponse(conversation=conversation)

    async def update_conversation(
        self, caller: Caller, request: pb.UpdateConversationRequest
    ) -> pb.UpdateConversationResponse:
        key, new = conversation_of(caller, request), request.conversation
        given = {field.name for field, _ in new.ListFields()}
        fields = set(request.update_mask.paths) or given.intersection(CHANGEABLE)
        if fields == {"*"}:
            fields = set(CHANGEABLE)
        if not fields.issubset(CHANGEABLE):
            raise InvalidArgument(
                "update_mask", "may name title, metadata, reply_policy and retention, or be `*`"
            )
        _check(new, fields)
        implied = list(request.update_mask.paths) in ([], ["*"])
        if implied and new.project_id and new.project_id != (await self._catalog.get(key)).project_id:
            raise InvalidArgument("conversation.project_id", "is fixed when the conversation is created")
        if fields:
            await self._catalog.update(key, new, fields)
            self._wakeups.wake(key)
        return pb.UpdateConversationResponse(conversation=await self._catalog.get(key))

    async def list_conversations(
        self, caller: Caller, request: pb.ListConversationsRequest
    ) -> pb.ListConversationsResponse:
        owner = owner_of(caller, request)
        project_id = checked_id(request.project_id, "project_id") if request.project_id else None
        _check_metadata(request.metadata, "metadata")
        size = min(page_size(request.page_size), _MAX_PAGE_SIZE)
        listing = repr(("conversations", project_id, sorted(request.metadata.items())))
        after = Position(*page_position(request.page_token, listing, *TOP))
        conversations, last = await self._catalog.page(owner, project_id, request.metadata, after, size)
        return pb.ListConversationsResponse(
            conversations=conversations, next_page_token=page_token(listing, *last) if last else ""
        )


def _check(new: pb.Conversation, fields: Collection[str]) -> None:
    if "title" in fields and (size := len(new.title.encode())) > _MAX_TITLE_BYTES:
        raise InvalidArgument("conversation.title", f"is {size:,} bytes; the limit is {_MAX_TITLE_BYTES:,}")
    if "metadata" in fields:
        _check_metadata(new.metadata, "conversation.metadata")
    if "reply_policy" in fields and new.reply_policy not in pb.ReplyPolicy.values():
        raise InvalidArgument("conversation.reply_policy", "must be allow, reject or queue")
    for limit, seconds in new.retention.ListFields() if "retention" in fields else ():
        if not 1 <= seconds <= MAX_SECONDS:
            raise InvalidArgument(
                f"conversation.retention.{limit.name}",
                f"is {seconds}; it must be from 1 to {MAX_SECONDS:,}, or unset",
            )


def _check_metadata(metadata: Mapping[str, str], field: str) -> None:
    if len(metadata) > _MAX_LABELS:
        raise InvalidArgument(field, f"has {len(metadata):,} entries; the limit is {_MAX_LABELS}")
    size = sum(len(name.encode()) + len(value.encode()) for name, value in metadata.items())
    if size > _MAX_METADATA_BYTES:
        raise InvalidArgument(field, f"is {size:,} bytes; the limit is 16 KiB")
