"""WatchConversation. A watcher is a cursor: nothing is queued for it, and it reads a page when ready."""

import asyncio
from collections.abc import AsyncIterator
from typing import NamedTuple

from turnkeep.v1.watch_pb2 import WatchConversationRequest, WatchConversationResponse
from turnkeep_server.errors import InvalidArgument, Overloaded
from turnkeep_server.memory.browsing import cut_to_fit
from turnkeep_server.memory.leasing import optional_seq
from turnkeep_server.memory.paging import page_position, page_token
from turnkeep_server.memory.requests import conversation_of
from turnkeep_server.memory.wakeups import Bell, Wakeups
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.catalog import Catalog
from turnkeep_server.store.history import Cursor, History
from turnkeep_server.store.ids import ConversationKey

# A reader that accepts nothing for this long is cut off.
STALL_SECONDS = 30.0
# A burst of watchers leaves the other connections to calls.
_CONNECTIONS = 3


class _Page(NamedTuple):
    encoded: bytes
    cursor: Cursor
    has_events: bool
    more: bool


class Watching:
    def __init__(self, history: History, catalog: Catalog, wakeups: Wakeups) -> None:
        self._history = history
        self._catalog = catalog
        self._wakeups = wakeups
        self._connections = asyncio.Semaphore(_CONNECTIONS)

    async def watch_conversation(
        self, caller: Caller, request: WatchConversationRequest
    ) -> AsyncIterator[bytes]:
        key, alarm = conversation_of(caller, request), asyncio.Event()
        cursor = await self._start(key, request)
        first = True
        with self._wakeups.bell(key, alarm) as bell:
            while True:
                alarm.clear()
                if not bell.listening:
                    async with self._connections:
                        await self._wakeups.listen(key, bell)
                # A read that began before this call did could hold text that was deleted before it.
                page = await (self._read(key, cursor) if first else self._shared_read(key, cursor, bell))
                cursor, more = page.cursor, page.more
                bell.pulses[alarm] = cursor.version + cursor.chunk
                if first or page.has_events:
                    try:
                        async with asyncio.timeout(STALL_SECONDS) as patience:
                            yield page.encoded
                    except GeneratorExit:
                        # The timeout cancelled the write that the caller of this generator was waiting for.
                        if not patience.expired():
                            raise
                        raise Overloaded(
                            f"the watcher accepted nothing for {STALL_SECONDS:g} seconds; "
                            "resume from the last resume_token",
                            "WATCHER_STALLED",
                        ) from None
                first = False
                del page
                if not more:
                    await alarm.wait()

    async def _start(self, key: ConversationKey, request: WatchConversationRequest) -> Cursor:
        if not request.resume_token:
            async with self._connections:
                return await self._history.cursor_at(key, optional_seq(request, "after_version"))
        try:
            return Cursor(*page_position(request.resume_token, _listing(key), *[0] * len(Cursor._fields)))
        except InvalidArgument:
            raise InvalidArgument(
                "resume_token", "is not from a watch of this conversation; pass it unchanged"
            ) from None

    async def _shared_read(self, key: ConversationKey, cursor: Cursor, bell: Bell) -> _Page:
        if len(bell.pulses) == 1:
            return await self._read(key, cursor)
        reads = bell.reads
        if cursor not in reads:
            reads[cursor] = asyncio.create_task(self._read_for_all(key, cursor))
            reads[cursor].add_done_callback(lambda _: reads.pop(cursor))
        page = await asyncio.shield(reads[cursor])
        if isinstance(page, Exception):
            raise page
        assert isinstance(page, _Page)
        return page

    async def _read_for_all(self, key: ConversationKey, cursor: Cursor) -> _Page | Exception:
        """Returns its failure, because every watcher may have gone by then."""
        try:
            return await self._read(key, cursor)
        except Exception as error:
            return error

    async def _read(self, key: ConversationKey, after: Cursor) -> _Page:
        async with self._connections:
            events, cursor, more = await self._history.events(key, after)
            if updates := [event.updated for event in events if event.HasField("updated")]:
                conversation = await self._catalog.get(key)
                for update in updates:
                    update.CopyFrom(conversation)
        for event in events:
            if (change := event.WhichOneof("change")) in ("appended", "edited"):
                event.oversized = cut_to_fit(getattr(event, str(change)))
        response = WatchConversationResponse(events=events, resume_token=page_token(_listing(key), *cursor))
        return _Page(response.SerializeToString(), cursor, bool(events), more)


def _listing(key: ConversationKey) -> str:
    return f"watch {key.conversation_id}"
