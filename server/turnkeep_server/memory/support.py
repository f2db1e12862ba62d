"""All that a support key may do. An RPC without an attribute of its name here is refused."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from typing import Any, cast

from google.protobuf.message import Message

from turnkeep.v1.conversation_pb2 import Conversation, ListConversationsRequest, ListConversationsResponse
from turnkeep.v1.watch_pb2 import WatchConversationRequest, WatchConversationResponse
from turnkeep_server.errors import PermissionDenied
from turnkeep_server.idle_cache import IdleCache
from turnkeep_server.memory import masked_stores as stores
from turnkeep_server.memory.browsing import Browsing
from turnkeep_server.memory.contexts import Contexts
from turnkeep_server.memory.conversations import Conversations
from turnkeep_server.memory.fact_cache import FactCache
from turnkeep_server.memory.facts import FactKeeping
from turnkeep_server.memory.indexes import Indexes
from turnkeep_server.memory.notes import Noting
from turnkeep_server.memory.projects import Sharing
from turnkeep_server.memory.searching import Searching
from turnkeep_server.memory.tails import Tails
from turnkeep_server.memory.watching import Watching
from turnkeep_server.memory.wishes import Wishes
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.database import Database
from turnkeep_server.store.keyring import Keyring
from turnkeep_server.store.locks import Locks

Read = Callable[[Caller, Any], Awaitable[Message]]


class SupportView:
    def __init__(
        self,
        database: Database,
        keyring: Keyring,
        cache: IdleCache,
        conversations: Conversations,
        noting: Noting,
        watching: Watching,
    ) -> None:
        """`cache` must be the view's own: it keeps masked copies under the usual keys."""
        self._conversations = conversations
        self._watching = watching
        locks, reads = Locks(database, keyring), stores.MaskedReads(database, keyring)
        data = stores.MaskedSearchData(database, keyring, locks)
        facts = stores.MaskedFacts(database, keyring, locks)
        projects = stores.MaskedProjects(database, keyring, locks)
        # These reads start no job. They use no embeddings either, which were made from the unmasked text.
        wishes = Wishes(())
        searching = Searching(reads, data, Indexes(reads, data, cache, wishes, None))
        contexts = Contexts(
            reads, cache, Tails(reads, cache), FactCache(facts, projects, cache), searching, wishes
        )
        browsing = Browsing(stores.MaskedHistory(database, keyring))

        self.get_context = contexts.get_context
        self.stream_context = contexts.stream_context
        self.search_turns = searching.search_turns
        self.list_turns = browsing.list_turns
        self.list_alternatives = browsing.list_alternatives
        self.get_turn = browsing.get_turn
        self.stream_turn = browsing.stream_turn
        self.list_facts = FactKeeping(facts).list_facts
        self.list_project_facts = Sharing(projects).list_project_facts
        self.get_conversation = _masking(conversations.get_conversation)
        self.get_pins = _masking(noting.get_pins)
        self.get_summary = _masking(noting.get_summary)

    async def list_conversations(
        self, caller: Caller, request: ListConversationsRequest
    ) -> ListConversationsResponse:
        # A filter matches exactly, so one that masking leaves alone can only find labels that are shown.
        asked = Conversation(metadata=request.metadata)
        await stores.mask_all([asked])
        if dict(asked.metadata) != dict(request.metadata):
            raise PermissionDenied("a support key may not filter by a label that is masked; leave it out")
        response = await self._conversations.list_conversations(caller, request)
        await stores.mask_all([response])
        return response

    async def watch_conversation(
        self, caller: Caller, request: WatchConversationRequest
    ) -> AsyncIterator[WatchConversationResponse]:
        """Without chunks, which may end in the middle of any value. A reply arrives whole, as its turn."""
        pages = cast(AsyncGenerator[bytes, None], self._watching.watch_conversation(caller, request))
        first = True
        async with aclosing(pages):
            async for encoded in pages:
                page = WatchConversationResponse.FromString(encoded)
                events = [event for event in page.events if not event.HasField("chunk")]
                if events or first:
                    await stores.mask_all(events)
                    yield WatchConversationResponse(events=events, resume_token=page.resume_token)
                first = False


def _masking(read: Read) -> Read:
    async def masked_read(caller: Caller, request: Any) -> Message:
        response = await read(caller, request)
        await stores.mask_all([response])
        return response

    return masked_read
