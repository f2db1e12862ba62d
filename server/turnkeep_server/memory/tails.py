"""Keeps cached tails equal to what PostgreSQL holds.

A tail is served only while its stamp is the conversation's. Losing one, or replacing it with an older one,
costs a read and never gives a wrong answer.
"""

from turnkeep_server.context.notes import Notes
from turnkeep_server.context.tail import Tail
from turnkeep_server.errors import NotFound
from turnkeep_server.idle_cache import IdleCache
from turnkeep_server.pacing import in_thread
from turnkeep_server.records import SYSTEM, State, StoredTurn
from turnkeep_server.store.appends import Appended, NewTurns
from turnkeep_server.store.ids import ConversationKey
from turnkeep_server.store.reads import Reads

# Further behind than this, a fresh tail is cheaper than catching up.
_CATCH_UP_TURNS = 128
# Larger work goes to a thread, so that it does not hold up other calls.
INLINE_BYTES = 2 << 20


class Tails:
    def __init__(self, reads: Reads, cache: IdleCache) -> None:
        self._reads = reads
        self._cache = cache

    async def current(self, key: ConversationKey, known: Tail | None, room: int) -> tuple[Tail, int | None]:
        """The tail as of now, and the stamp of the user's facts."""
        # With a margin for the group that the tail starts in the middle of.
        span = max(room + room // 8 + 200, known.span if known else 0)
        try:
            caught_up = await self._catch_up(key, known) if known and known.span == span else None
            return caught_up or await self.load(key, span, span)
        except NotFound:
            self._cache.drop(key)
            raise

    async def _catch_up(self, key: ConversationKey, known: Tail) -> tuple[Tail, int | None] | None:
        """Reads only what is new, if the turns that are held are still the start of the path, unchanged."""
        old = known.state
        state, facts_stamp, turns = await self._reads.after(
            key, old.head_seq, old.head_stamp, _CATCH_UP_TURNS
        )
        if (
            turns is None
            or state.epoch != old.epoch
            or (turns[-1].seq if turns else old.head_seq) != state.head_seq
        ):
            return None
        if sum([len(turn.body) for turn in turns]) > INLINE_BYTES:
            return None
        tail = known.extended(state, turns)
        if state.notes_stamp != old.notes_stamp:
            stored, facts_stamp = await self._reads.tail(key, 0)
            notes = Notes.of_stored(stored)
            # A turn's encoding says whether it is pinned.
            if stored.state.stamp != state.stamp or notes.pinned_seqs != tail.notes.pinned_seqs:
                return None
            tail.notes = notes
        return self._keep(key, tail), facts_stamp

    async def load(self, key: ConversationKey, span: int, reach: int) -> tuple[Tail, int | None]:
        stored, facts_stamp = await self._reads.tail(key, reach)
        if sum([len(turn.body) + 1000 for turn in stored.turns]) > INLINE_BYTES:
            tail = await in_thread(max(len(turn.body) for turn in stored.turns), Tail.of_stored, stored, span)
        else:
            tail = Tail.of_stored(stored, span)
        return self._keep(key, tail), facts_stamp

    def after_append(self, key: ConversationKey, new: NewTurns, appended: Appended) -> Tail | None:
        """Extends the cached tail if it is the very one that the append followed."""
        known: Tail | None = self._cache.get(key)
        if known is None or known.state.stamp != appended.replaced_stamp:
            return None
        if not appended.added:
            return known
        if new.nbytes > INLINE_BYTES:
            self._cache.drop(key)
            return None
        old, stamp = known.state, appended.stamp
        parent, offset, systems, tokens = (
            old.head_seq,
            old.head_offset,
            old.path_system_turns,
            old.path_tokens,
        )
        first_new = appended.head_seq - appended.added + 1
        turns = []
        for seq, kind, cost, pinned, digest, body in zip(
            appended.seqs, new.kinds, new.tokens, new.pinned, appended.digests, new.bodies, strict=True
        ):
            if seq >= first_new:
                tokens += cost
                if kind == SYSTEM:
                    systems += 1
                else:
                    offset += cost
                turns.append(StoredTurn(seq, parent, offset, stamp, cost, kind, pinned, digest, body))
                parent = seq
        state = State(
            stamp, old.epoch, old.notes_stamp, appended.version, parent, stamp,
            offset, old.path_turns + len(turns), systems, tokens, old.project_id,
        )  # fmt: skip
        return self._keep(key, known.extended(state, turns))

    def _keep(self, key: ConversationKey, tail: Tail) -> Tail:
        self._cache.put(key, tail)
        return tail
