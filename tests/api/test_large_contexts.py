"""Contexts past the 4 MiB that a default gRPC client receives."""

import random

import pytest

from tests.api.calls import MIB, append, assistant, forget, get_context, system, tool_calls, tool_result, user
from turnkeep._context import join_pieces
from turnkeep.v1.context_pb2 import Context
from turnkeep.v1.memory_pb2 import StreamContextRequest
from turnkeep.v1.turn_pb2 import ROLE_USER, Part, Turn

BUDGET = 2_000_000


def image(size, seed=0):
    return Part(media={"mime_type": "image/png", "data": random.Random(seed).randbytes(size)})


def pieces(stub):
    request = StreamContextRequest(user_id="ana", conversation_id="chat", options={"token_budget": BUDGET})
    return list(stub.StreamContext(request))


def merged(pieces):
    whole = Context()
    for piece in pieces:
        assert not piece.continues
        whole.MergeFrom(piece.context)
    return whole


def contents(turns):
    return [(turn.role, turn.name, list(turn.parts), dict(turn.metadata)) for turn in turns]


def largest_turn():
    turn = Turn(id="largest", role=ROLE_USER, parts=[image(16 * MIB - 100)])
    turn.parts[0].media.data += bytes(16 * MIB - turn.ByteSize())
    assert turn.ByteSize() == 16 * MIB
    return [turn]


def long_text():
    # Three-byte letters at each alignment, so that some cut falls inside one.
    return [user("a" * shift + "—" * 1_450_000, name="Ana", metadata={"k": "v"}) for shift in range(3)]


def nested_parts():
    parts = ["before", image(5 * MIB, 1), "", image(3 * MIB, 2), image(3 * MIB, 3), "after"]
    return [user("Look."), tool_calls("a"), tool_result("a", *parts)]


@pytest.fixture(autouse=True)
def no_leftovers(stub):
    yield
    forget(stub, everything=True)


def test_a_small_context_streams_as_it_is_returned(stub):
    append(stub, system("Rules."), user("Hello"), assistant("Hi"))
    assert merged(pieces(stub)) == get_context(stub, token_budget=BUDGET)


def test_many_turns_past_4_mib_are_stored_flagged_and_streamed_by_plain_merging(stub, client):
    turns = [Turn(role=ROLE_USER, parts=[image(MIB, seed)]) for seed in range(9)]
    response = append(stub, *turns, context={"token_budget": BUDGET})
    assert (response.head_seq, response.context_too_large, response.HasField("context")) == (9, True, False)
    whole = merged(pieces(stub))
    assert contents(whole.turns) == contents(turns)
    assert whole == client.conversation("ana", "chat").get_context(token_budget=BUDGET).message


@pytest.mark.parametrize("make", [largest_turn, long_text, nested_parts])
def test_a_turn_past_4_mib_arrives_whole(two_stubs, client, make):
    turns = [system("Rules."), *make(), assistant("Seen.")]
    chat = client.conversation("ana", "chat")
    context = chat.append_and_get_context(turns, token_budget=BUDGET)
    # Not compared in the assert itself, where a failure would have pytest diff megabytes.
    intact = contents(context.turns) == contents(turns)
    assert intact
    streamed = pieces(two_stubs[1])
    assert any(piece.continues for piece in streamed)
    same = join_pieces(streamed) == context.message == chat.get_context(token_budget=BUDGET).message
    assert same


async def test_a_providers_request_past_4_mib_arrives_whole(async_client):
    url = "data:image/png;base64," + "QUJD" * (2 * MIB)
    message = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}
    chat = async_client.conversation("ana", "chat", format="openai_chat")
    intact = (await chat.append_and_get_context(message)).request == {"messages": [message]}
    assert intact
