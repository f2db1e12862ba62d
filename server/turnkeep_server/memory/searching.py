"""SearchTurns, and the recall section of a context."""

import asyncio
import heapq
from contextlib import suppress
from typing import Any

from turnkeep.v1.search_pb2 import SearchHit, SearchTurnsRequest, SearchTurnsResponse
from turnkeep.v1.turn_pb2 import Role, Source
from turnkeep_server.context.encode import Recalled
from turnkeep_server.context.groups import Group
from turnkeep_server.context.layout import RecallRoom
from turnkeep_server.context.recipe import MAX_QUERY_BYTES, Recipe
from turnkeep_server.context.tail import Tail
from turnkeep_server.context.tokens import DEFAULT_ENCODING, TURN_OVERHEAD, count_text
from turnkeep_server.context.wire import encoded_turn
from turnkeep_server.errors import InvalidArgument, NotFound
from turnkeep_server.memory.indexes import Indexes
from turnkeep_server.memory.pieces import MESSAGE_BYTES
from turnkeep_server.memory.requests import checked_text, conversation_of, owner_of
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.ids import ConversationKey
from turnkeep_server.store.reads import Reads
from turnkeep_server.store.search import SearchData

_DEFAULT_HITS = 10
_MAX_HITS = 100
_CONVERSATIONS_PER_READ = 500


class Searching:
    def __init__(self, reads: Reads, data: SearchData, indexes: Indexes) -> None:
        self._reads = reads
        self._data = data
        self._indexes = indexes

    async def recall(
        self, key: ConversationKey, tail: Tail, recipe: Recipe, room: RecallRoom
    ) -> Recalled | None:
        query = recipe.query or tail.question()
        if not query:
            return None
        vector = await self._indexes.vector(key.tenant, query)
        latest = tail.latest_user_turn
        upto_seq = latest.seq if latest else room.before_seq
        allowed = asked = room.tokens - TURN_OVERHEAD
        async with self._indexes.using(key, tail.state.stamp, room.before_seq) as indexed:
            while True:
                seqs, text, tokens = indexed.index.recall(
                    query, vector, room.before_seq, asked, room.exclude, upto_seq
                )
                if not seqs:
                    return None
                if recipe.encoding != DEFAULT_ENCODING:
                    tokens = count_text(text, recipe.encoding)
                if tokens <= allowed:
                    break
                asked = asked * allowed // tokens - 8
        return Recalled(
            seqs, Group.of_text(Role.ROLE_USER, Source.SOURCE_RECALL, text, tokens + TURN_OVERHEAD)
        )

    async def search_turns(self, caller: Caller, request: SearchTurnsRequest) -> SearchTurnsResponse:
        owner, query = owner_of(caller, request), checked_text(request.query, "query", MAX_QUERY_BYTES >> 10)
        if not 0 <= request.limit <= _MAX_HITS:
            raise InvalidArgument("limit", f"is {request.limit}; it must be from 1 to {_MAX_HITS}")
        limit = request.limit or _DEFAULT_HITS
        vector = await self._indexes.vector(caller.tenant, query)
        response = SearchTurnsResponse()
        if request.HasField("conversation_id"):
            key = conversation_of(caller, request)
            stamp = (await self._reads.current_stamps(key))[0]
            if stamp is None:
                raise NotFound
            hits = await self._hits(key, stamp, query, vector, limit, response)
        elif request.all_conversations:
            hits, after = [], ""
            while page := await self._data.conversation_stamps(owner, after, _CONVERSATIONS_PER_READ):
                for key, stamp in page:
                    with suppress(NotFound):
                        hits += await self._hits(key, stamp, query, vector, limit, response)
                    await asyncio.sleep(0)
                hits = heapq.nlargest(limit, hits, key=lambda hit: hit.score)
                after = page[-1][0].conversation_id
        else:
            raise InvalidArgument("scope", "is missing; set conversation_id, or all_conversations to true")

        room, present = MESSAGE_BYTES, []
        for conversation_id in dict.fromkeys(hit.conversation_id for hit in hits):
            by_seq = {hit.seq: hit for hit in hits if hit.conversation_id == conversation_id}
            with suppress(NotFound):
                for turn in (await self._data.turns(ConversationKey(*owner, conversation_id), list(by_seq)))[
                    1
                ]:
                    present.append(by_seq[turn.seq])
                    if len(turn.body) <= room:
                        room -= len(turn.body)
                        by_seq[turn.seq].turn.ParseFromString(encoded_turn(turn))
        response.hits.extend(sorted(present, key=lambda hit: -hit.score))
        return response

    async def _hits(
        self,
        key: ConversationKey,
        stamp: int,
        query: str,
        vector: Any,
        limit: int,
        response: SearchTurnsResponse,
    ) -> list[SearchHit]:
        async with self._indexes.using(key, stamp) as indexed:
            response.unembedded_turns += len(indexed.unembedded)
            found = indexed.index.search(query, vector, limit)
        return [SearchHit(conversation_id=key.conversation_id, seq=seq, score=score) for seq, score in found]
