"""GetContext and StreamContext."""

import asyncio
from collections.abc import AsyncIterator

from turnkeep.v1.context_pb2 import ContextOptions
from turnkeep.v1.memory_pb2 import GetContextRequest, StreamContextRequest, StreamContextResponse
from turnkeep_server.context.encode import encode
from turnkeep_server.context.groups import Group
from turnkeep_server.context.layout import Layout, Planner
from turnkeep_server.context.notes import NO_FACTS
from turnkeep_server.context.recipe import Recipe, checked_recipe
from turnkeep_server.context.tail import ShortTail, Tail
from turnkeep_server.context.tokens import DEFAULT_ENCODING, encoding
from turnkeep_server.context.wire import as_first_field
from turnkeep_server.idle_cache import IdleCache
from turnkeep_server.memory.fact_cache import FactCache
from turnkeep_server.memory.instructions import check_instructions, instructions_turn
from turnkeep_server.memory.pieces import MESSAGE_BYTES, pieces_of
from turnkeep_server.memory.requests import conversation_of
from turnkeep_server.memory.searching import Searching
from turnkeep_server.memory.tails import INLINE_BYTES, Tails
from turnkeep_server.memory.wishes import Wishes
from turnkeep_server.pacing import in_thread
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.ids import ConversationKey
from turnkeep_server.store.jobs import SUMMARY, Order
from turnkeep_server.store.reads import Reads

# Callers with a few budgets, such as one per model, all get remembered answers.
_ANSWERS_PER_TAIL = 4
_REMEMBERED_OPTIONS_BYTES = 32 << 10

# A tail, the stamp of the user's facts, and that of the project if it has been read.
View = tuple[Tail, int | None, int | None]


class Contexts:
    def __init__(
        self,
        reads: Reads,
        cache: IdleCache,
        tails: Tails,
        facts: FactCache,
        searching: Searching,
        wishes: Wishes,
    ) -> None:
        self._reads = reads
        self._cache = cache
        self._tails = tails
        self._facts = facts
        self._searching = searching
        self._wishes = wishes
        self._loaded_encodings = {DEFAULT_ENCODING}
        self.hits = self.misses = 0

    async def get_context(self, caller: Caller, request: GetContextRequest) -> bytes:
        return as_first_field(await self._read(conversation_of(caller, request), request.options))

    async def stream_context(
        self, caller: Caller, request: StreamContextRequest
    ) -> AsyncIterator[bytes | StreamContextResponse]:
        context = await self._read(conversation_of(caller, request), request.options)
        if len(context) <= MESSAGE_BYTES:
            yield as_first_field(context)
        else:
            pieces = pieces_of(context)
            while (piece := await in_thread(len(context), next, pieces, None)) is not None:
                yield piece

    async def _read(self, key: ConversationKey, options: ContextOptions) -> bytes:
        asked = options.SerializeToString()
        view = None
        tail: Tail | None = self._cache.get(key)
        if tail is not None:
            stamp, facts_stamp, project_stamp = await self._reads.current_stamps(key)
            if tail.state.stamp != stamp:
                # This process may have appended while the check was under way.
                tail = self._cache.get(key) or tail
            if tail.state.stamp == stamp:
                self.hits += 1
                answer = tail.answers.get((asked, facts_stamp, project_stamp))
                if answer is not None:
                    return answer
                view = tail, facts_stamp, project_stamp

        recipe = recipe_of(options, "options")
        answer, (tail, *stamps) = await self.build(key, view, recipe, options.instructions)
        passing = recipe.recall_tokens or recipe.query or self._facts.may_expire(key.owner, stamps[0])
        if len(asked) <= _REMEMBERED_OPTIONS_BYTES and not passing:
            if len(tail.answers) >= _ANSWERS_PER_TAIL:
                del tail.answers[next(iter(tail.answers))]
            tail.answers[asked, *stamps] = answer
            self._reweigh(key, tail)
        return answer

    async def build(
        self, key: ConversationKey, view: View | None, recipe: Recipe, instructions: str
    ) -> tuple[bytes, View]:
        """An encoded Context, and what it was built from. `view` must be as fresh as the call."""
        if recipe.encoding not in self._loaded_encodings:
            await asyncio.to_thread(encoding, recipe.encoding)
            self._loaded_encodings.add(recipe.encoding)
        prompt = (
            await instructions_turn(self._cache, key.tenant, instructions, recipe.encoding)
            if instructions
            else None
        )
        view, layout = await self._lay_out(key, view, recipe, prompt)
        tail = view[0]
        if layout.wish:
            self._wishes.add(key, SUMMARY, Order(*layout.wish), tail.state.notes_stamp)
        recalled = await self._searching.recall(key, tail, recipe, layout.recall) if layout.recall else None
        weight = tail.nbytes
        if weight > INLINE_BYTES:
            context = await in_thread(tail.largest, encode, tail, recipe, layout, recalled)
        else:
            context = encode(tail, recipe, layout, recalled)
        if tail.nbytes != weight:
            self._reweigh(key, tail)
        return context, view

    async def _lay_out(
        self, key: ConversationKey, view: View | None, recipe: Recipe, prompt: Group | None
    ) -> tuple[View, Layout]:
        if view is None or view[0].span < recipe.room:
            self.misses += 1
            view = await self._with_project(
                key, *await self._tails.current(key, self._cache.get(key), recipe.room)
            )
        elif view[0].outgrows(recipe.room):
            view = await self._with_project(key, *await self._tails.current(key, None, recipe.room))
        further = 1
        while True:
            tail, facts_stamp, project_stamp = view
            own = shared = NO_FACTS
            if facts_stamp is not None:
                own = await self._facts.of_user(key.owner, facts_stamp)
            if project_stamp is not None and tail.state.project_id is not None:
                shared = await self._facts.of_project(key.owner, tail.state.project_id, project_stamp)
            try:
                plan = Planner(tail, recipe, prompt, own, shared).layout
                return view, await in_thread(tail.largest, plan) if tail.nbytes > INLINE_BYTES else plan()
            except ShortTail:
                # Deletes, excerpts or a tokenizer that counts less have left room for older turns.
                held = tail.state.head_offset - tail.groups[0].offset if tail.groups else 0
                view = await self._with_project(
                    key, *await self._tails.load(key, tail.span, held + tail.span * further)
                )
                further *= 4

    async def _with_project(self, key: ConversationKey, tail: Tail, facts_stamp: int | None) -> View:
        project_id = tail.state.project_id
        return (
            tail,
            facts_stamp,
            None if project_id is None else await self._reads.project_stamp(key, project_id),
        )

    def _reweigh(self, key: ConversationKey, tail: Tail) -> None:
        if self._cache.get(key) is tail:
            self._cache.put(key, tail)


def recipe_of(options: ContextOptions, field: str) -> Recipe:
    check_instructions(options.instructions, field)
    return checked_recipe(options, field)
