"""A tail that grew in the cache, and one read from the middle of the table, must give the same context."""

import json
import random

import grpc
import pytest

from tests.api.calls import append, assistant, get_context, system, tool_calls, tool_result, user, words
from tests.api.memory_calls import call
from tests.api.recount import context_tokens, turn_tokens
from tests.harness import Server
from tests.histories import random_history
from tests.sequence_rules import FORMATS, faults
from turnkeep.v1.context_pb2 import TRIM_FILL, TRIM_STABLE
from turnkeep.v1.turn_pb2 import ROLE_ASSISTANT, Turn


@pytest.fixture(scope="module")
def cold_server(database):
    with Server(database, "--cache-mb", 0) as server:
        yield server.start()


def broken_turn(rng):
    """Any turn at all, so that calls go unanswered and results come late or twice."""
    text, call_id = words(rng.choice((1, 5, 30, 30, 200))), rng.choice("abc")
    return rng.choices(
        [
            user(text, pinned=rng.random() < 0.1),
            assistant(text),
            tool_calls(*rng.sample("abc", rng.randint(1, 2))),
            tool_result(call_id, text * rng.choice((1, 1, 8))),
            system(f"Prompt {rng.randrange(4)}.{words(20)}"),
            Turn(role=ROLE_ASSISTANT, parts=[{"opaque": {"json": "{}", "token_count": 0}}]),
        ],
        (2, 4, 3, 5, 1, 0.2),
    )[0]


def open_calls(context):
    """The calls left unanswered at the end. Any other call must be answered before the user speaks."""
    waiting = []
    for turn in context.turns:
        for part in turn.parts:
            if part.HasField("tool_call"):
                waiting.append(part.tool_call.call_id)
            elif part.HasField("tool_result"):
                waiting.remove(part.tool_result.call_id)
        assert not (waiting and turn.role == user("").role)
    return waiting


@pytest.mark.parametrize("seed", range(4))
def test_any_history_gives_every_server_the_same_sendable_context(two_stubs, cold_server, tenant, seed):
    rng = random.Random(seed)
    readers = (*two_stubs, cold_server.stub(tenant))
    budgets = rng.sample((60, 300, 700, 1100, 1600), 2)
    for _ in range(120):
        append(readers[0], *(broken_turn(rng) for _ in range(rng.randint(1, 3))))
        budget, trim = rng.choice(budgets), rng.choice((TRIM_FILL, TRIM_STABLE))
        extended, caught_up, cold = (get_context(each, token_budget=budget, trim=trim) for each in readers)
        assert extended == caught_up == cold
        open_calls(cold)
        # The recount knows no opaque parts, and these cost nothing.
        for turn in cold.turns:
            if turn.parts[0].HasField("opaque"):
                turn.parts[0].text = ""
        assert context_tokens(cold) == cold.token_count
        assert cold.over_budget == (cold.token_count > budget)
        assert all(turn.token_count == turn_tokens(turn) for turn in cold.turns)


def any_change(rng, last_seq):
    """The name and fields of a call that changes notes, stored turns or the head."""
    seq, text = (
        rng.randint(max(last_seq - 30, 1), last_seq),
        f"Note {rng.random()}{words(rng.choice((3, 60)))}",
    )
    return rng.choice(
        [
            ("PinTurn", {"seq": seq}),
            ("UnpinTurn", {"seq": seq}),
            ("AddDecision", {"text": text}),
            ("PutSummary", {"text": text, "through_seq": seq}),
            ("AddFact", {"text": text, "source": {"conversation_id": "chat", "seq": seq}}),
            ("EditTurn", {"seq": seq, "turn": {"parts": [{"text": text}]}}),
            ("DeleteTurn", {"seq": seq}),
            ("SetHead", {"seq": seq, "to_leaf": rng.random() < 0.5}),
        ]
    )


def test_notes_edits_and_branches_give_every_server_the_same_sendable_request(two_stubs, cold_server, tenant):
    rng = random.Random(0)
    readers = (*two_stubs, cold_server.stub(tenant))
    call(readers[0], "SetFactsEnabled", enabled=True)
    for _ in range(8):
        last_seq = append(rng.choice(two_stubs), *random_history(rng)).head_seq
        for _ in range(4):
            method, fields = any_change(rng, last_seq)
            try:
                call(rng.choice(two_stubs), method, **fields)
            except grpc.RpcError as refusal:
                # A deleted turn, one beside the path, or text in place of a tool's result.
                assert refusal.code().name in ("NOT_FOUND", "FAILED_PRECONDITION", "INVALID_ARGUMENT")
            budget, format = rng.choice((700, 2500)), rng.choice(FORMATS)
            options = {"token_budget": budget, "format": format, "recall_tokens": rng.choice((0, 200))}
            first, second, cold = (get_context(each, **options) for each in readers)
            assert first == second == cold
            assert cold.over_budget == (cold.token_count > budget)
            assert faults(format, json.loads(cold.request_json), signed_calls=True) == []
