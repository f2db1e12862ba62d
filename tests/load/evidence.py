"""How much of LoCoMo's evidence recall and summaries keep, measured through the public API."""

import contextlib
import uuid
from pathlib import Path

import grpc

from tests import locomo
from tests.harness import wait_until
from turnkeep.v1.memory_pb2 import AppendTurnRequest, ForgetRequest, GetContextRequest
from turnkeep.v1.memory_service_pb2_grpc import MemoryServiceStub
from turnkeep.v1.search_pb2 import SearchTurnsRequest
from turnkeep.v1.turn_pb2 import SOURCE_HISTORY, SOURCE_RECALL, SOURCE_SUMMARY, Turn
from turnkeep_server.context.quoting import escape
from turnkeep_server.context.tokens import CONTEXT_OVERHEAD, count_turn

BUDGET = 2000
RECALL_TOKENS = 1500
# A summary gets a fifth of this.
SUMMARY_BUDGET = 3500
_BATCH = 50


def run(data: Path, address: str, key: str) -> dict:
    """The share of questions whose evidence turns are all in the context, whole, with and without recall."""
    conversations = locomo.conversations(data)
    hits, window_hits = [], []
    with _new_user(address, key) as user:
        for number, conversation in enumerate(conversations):
            user.append(number, conversation.turns)
            user.wait_for_embeddings(number)
        for number, conversation in enumerate(conversations):
            window = user.context(number, token_budget=BUDGET)
            for question in conversation.questions:
                options = {"token_budget": BUDGET, "recall_tokens": RECALL_TOKENS, "query": question.text}
                context = user.context(number, **options)
                hits.append(all(_holds(context, turn) for turn in question.evidence))
                window_hits.append(all(_holds(window, turn) for turn in question.evidence))
    return {"questions": len(hits), "recall": sum(hits) / len(hits), "window": sum(window_hits) / len(hits)}


def run_summaries(data: Path, address: str, key: str) -> dict:
    """Counts the left-out turns' short answers in the summary, and in as many tokens of the newest."""
    totals = {"answers": 0, "summary": 0, "newest_turns": 0}
    with _new_user(address, key) as user:
        for number, conversation in enumerate(locomo.conversations(data)):
            for start in range(0, len(conversation.turns), _BATCH):
                user.append(number, conversation.turns[start : start + _BATCH])
                context = user.summarised_context(number)
            shown = {turn.seq for turn in context.turns}
            left_out = [turn for turn in conversation.turns if turn.seq not in shown]
            answers = conversation.short_answers(left_out)
            newest = locomo.newest(left_out, context.source_tokens.summary, count_turn)
            totals["answers"] += len(answers)
            totals["summary"] += len(locomo.stated(answers, _text(context, SOURCE_SUMMARY)))
            totals["newest_turns"] += len(locomo.stated(answers, locomo.turns_text(newest)))
    return totals


def _text(context, source):
    return locomo.turns_text(turn for turn in context.turns if turn.source == source)


def _holds(context, turn):
    line = f"\n{turn.name}: {escape(turn.parts[0].text)}\n"
    if turn.seq in context.recalled_seqs and line in _text(context, SOURCE_RECALL):
        return True
    return any(
        (each.source, each.id, each.parts) == (SOURCE_HISTORY, turn.id, turn.parts) for each in context.turns
    )


class _User:
    def __init__(self, channel, key):
        self._stub, self._id = MemoryServiceStub(channel), f"recall-{uuid.uuid4()}"
        self._call = {"metadata": (("authorization", f"Bearer {key}"),), "timeout": 60}

    def append(self, number, turns):
        for start in range(0, len(turns), _BATCH):
            batch = [
                Turn(id=turn.id, role=turn.role, name=turn.name, parts=turn.parts, created_at=turn.created_at)
                for turn in turns[start : start + _BATCH]
            ]
            request = AppendTurnRequest(user_id=self._id, conversation_id=str(number), turns=batch)
            self._stub.AppendTurn(request, **self._call)

    def context(self, number, **options):
        request = GetContextRequest(user_id=self._id, conversation_id=str(number), options=options)
        context = self._stub.GetContext(request, **self._call).context
        cost = CONTEXT_OVERHEAD + sum(map(count_turn, context.turns))
        assert cost <= options["token_budget"], f"a context of {cost} tokens is over its budget"
        return context

    def summarised_context(self, number):
        def caught_up():
            context = self.context(number, token_budget=SUMMARY_BUDGET)
            return None if context.unsummarized_turns else context

        return wait_until(caught_up, "the summary; are summaries on?")

    def wait_for_embeddings(self, number):
        request = SearchTurnsRequest(user_id=self._id, conversation_id=str(number), query="anything")
        wait_until(
            lambda: not self._stub.SearchTurns(request, **self._call).unembedded_turns, "the embeddings"
        )

    def forget(self):
        self._stub.Forget(ForgetRequest(user_id=self._id, everything=True), **self._call)


@contextlib.contextmanager
def _new_user(address, key):
    with grpc.insecure_channel(address) as channel:
        user = _User(channel, key)
        try:
            yield user
        finally:
            user.forget()
