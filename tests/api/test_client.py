"""What the Python client's handles do."""

import asyncio
import pickle

import pytest

import turnkeep
from tests.api.calls import MIB, seqs, texts, tool_calls, tool_result, user, words
from turnkeep.v1.turn_pb2 import ROLE_ASSISTANT, ROLE_SYSTEM, ROLE_USER


@pytest.fixture
def chat(client):
    return client.conversation("ana", "chat")


def test_a_chat_step_is_two_calls(chat):
    chat.append("Be brief.", role="system")
    context = chat.append_and_get_context("Hello", token_budget=4000)
    assert [turnkeep.text_of(turn) for turn in context.turns] == ["Be brief.", "Hello"]
    assert context == chat.get_context(token_budget=4000)
    assert chat.append("", role=ROLE_ASSISTANT, expected_head_seq=context.head_seq).seqs == [3]
    assert [turn.role for turn in chat.get_context().turns] == [ROLE_SYSTEM, ROLE_USER, ROLE_ASSISTANT]
    assert (chat.forget(), chat.forget()) == (True, False)


async def test_the_async_client_serves_many_tasks_at_once(async_client):
    chats = [async_client.conversation("ana", str(number)) for number in range(20)]
    contexts = await asyncio.gather(*(chat.append_and_get_context(chat.conversation_id) for chat in chats))
    assert [texts(context) for context in contexts] == [[str(number)] for number in range(20)]
    assert await async_client.user("ana").forget()
    with pytest.raises(turnkeep.NotFound) as caught:
        await chats[0].get_context()
    assert caught.value.reason == "CONVERSATION_NOT_FOUND"


def test_an_async_client_can_be_made_before_its_event_loop(server, tenant):
    client = turnkeep.AsyncClient(server.address, tenant.key)

    async def main():
        async with client:
            return await client.conversation("ana", "chat").append("Hello")

    assert asyncio.run(main()).seqs == [1]


def test_options_and_fields_reach_the_server(chat):
    chat.append([words(100)] * 30)
    labels = {"name": "Ana", "model": "m", "prompt_version": "v", "metadata": {"tab": "1"}}
    options = {"token_budget": 2000, "reserve_tokens": 500, "instructions": "Rules.", "trim": "fill"}
    context = chat.append_and_get_context("Hi", **labels, **options)
    assert 1400 < context.token_count <= 1500 and texts(context)[0] == "Rules."
    assert {name: getattr(context.turns[-1], name) for name in labels} == labels
    with pytest.raises(turnkeep.InvalidArgument, match="token_budget"):
        chat.get_context(token_budget=0)
    with pytest.raises(ValueError, match="token_bugdet"):
        chat.append_and_get_context("Hi", token_bugdet=5)


def test_the_callers_turns_are_never_changed_so_one_can_be_said_twice(chat):
    again = user("Again")
    assert chat.append(again, again, name="Ana").seqs == [1, 2]
    assert chat.append(again).seqs == [3]
    assert again == user("Again")


def test_a_callers_id_makes_a_repeated_append_harmless(chat):
    prepared = turnkeep.make_turns("And then?")
    for _ in range(2):
        assert chat.append("Look.", [tool_calls("a"), tool_result("a", "ok", id="own")], id="m").seqs == [
            1,
            2,
            3,
        ]
        assert chat.append(prepared).seqs == [4]
    assert [turn.id for turn in chat.get_context().turns[:3]] == ["m", "m.1", "own"]
    with pytest.raises(turnkeep.AlreadyExists):
        chat.append("Something else.", id="m")


def test_a_moved_head_is_reported_with_the_new_one(chat):
    chat.append("one", "two")
    with pytest.raises(turnkeep.Conflict) as caught:
        chat.append("three", expected_head_seq=0)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.reason, error.head_seq) == (turnkeep.Aborted, "HEAD_MOVED", 2)


@pytest.mark.parametrize(
    ("message", "fields", "field"),
    [
        (turnkeep.Turn(parts=[{"text": "no role"}]), {}, "turns[1].role"),
        ("text", {"role": "robot"}, "role"),
        ("half of \ud83e", {}, "turns[1]"),
        (None, {}, "turns[1]"),
        (b"bytes", {}, "turns[1]"),
        ({"role": "user", "content": "hi"}, {}, "format"),
        ({"role": "user", "content": "hi"}, {"format": "openai"}, "format"),
        ({"role": "user", "content": object()}, {"format": "anthropic"}, "turns[1]"),
        ({"role": "user", "content": float("nan")}, {"format": "anthropic"}, "turns[1]"),
    ],
)
def test_a_bad_message_names_its_field_and_stores_nothing(chat, message, fields, field):
    with pytest.raises(turnkeep.InvalidArgument) as caught:
        chat.append("fine", message, **fields)
    assert caught.value.field == field
    assert not chat.forget()


def test_a_request_too_large_for_grpc_itself_is_bad_input_and_not_overload(chat):
    with pytest.raises(turnkeep.InvalidArgument, match="32 MiB"):
        chat.append(["x" * (11 * MIB)] * 6)


def test_a_context_without_a_format_says_why_it_has_no_request(chat):
    context = chat.append_and_get_context("Hello")
    assert seqs(pickle.loads(pickle.dumps(context))) == [1]
    with pytest.raises(turnkeep.InvalidArgument, match="format"):
        _ = context.request
