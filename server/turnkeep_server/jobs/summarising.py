"""Rolls a conversation's summary forward by one bounded step."""

from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.context.wire import encoded_turn
from turnkeep_server.jobs.summarisers import Summariser
from turnkeep_server.jobs.summarisers.material import summary_cost
from turnkeep_server.records import STEP, StoredSummary, StoredTurn
from turnkeep_server.store.jobs import Job, JobQueue
from turnkeep_server.store.reads import Reads
from turnkeep_server.store.summaries import Summaries

_PAGE_TURNS = 300
_NOTHING_YET = StoredSummary(0, 0, 0, False, "")


class Summarising:
    def __init__(self, summariser: Summariser, reads: Reads, summaries: Summaries, queue: JobQueue) -> None:
        self._summariser = summariser
        self._reads = reads
        self._summaries = summaries
        self._queue = queue

    async def step(self, job: Job) -> None:
        basis = await self._summaries.newest(job.key)
        old = basis.summary or _NOTHING_YET
        state, _, following = await self._reads.after(job.key, old.through_seq, basis.turn_stamp, _PAGE_TURNS)
        if following is None or state.epoch != basis.epoch:
            await self._queue.release(job, 0)
            return
        goal = state.head_offset - job.order.spare_tokens
        taken = self._next_turns(following, old.through_offset, goal)
        # With no new turns, a summary made for a larger budget is still shortened.
        if not taken and (old.from_caller or summary_cost(old.text) <= job.order.tokens):
            await self._queue.finish(job)
            return
        turns = [Turn.FromString(encoded_turn(turn)) for turn in taken if turn.kind <= STEP]
        text = await self._summariser.summarise(old.text, turns, job.order.tokens)
        seq, offset = (
            (taken[-1].seq, taken[-1].token_offset) if taken else (old.through_seq, old.through_offset)
        )
        summary = StoredSummary(seq, offset, old.covered_turns + len(turns), False, text, summary_cost(text))
        await self._summaries.put_rolled(job, basis, summary, done=offset >= goal or not taken)

    def _next_turns(self, following: list[StoredTurn], offset: int, goal: int) -> list[StoredTurn]:
        """Up to the turn that reaches `goal`, or as many as the summariser takes at once."""
        taken: list[StoredTurn] = []
        limit = offset + self._summariser.window
        for turn in following:
            if offset >= goal or (taken and turn.token_offset > limit):
                break
            taken.append(turn)
            offset = turn.token_offset
        return taken
