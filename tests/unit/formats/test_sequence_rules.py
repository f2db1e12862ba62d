"""The checkers that the format tests rely on accept what providers accepted, and can fail."""

import json

import pytest

from tests import histories, sdk_types
from tests.histories import answers, asks, says
from tests.sequence_rules import FORMATS, HISTORY_KEYS, ORPHAN, UNANSWERED, faults
from turnkeep.v1.turn_pb2 import FORMAT_ANTHROPIC as ANTHROPIC
from turnkeep.v1.turn_pb2 import FORMAT_GEMINI as GEMINI
from turnkeep.v1.turn_pb2 import FORMAT_OPENAI_CHAT as CHAT
from turnkeep.v1.turn_pb2 import FORMAT_OPENAI_RESPONSES as RESPONSES


def request_of(format, script):
    """u: the user speaks; t: the model; c:ID,ID: it calls; k:ID: it thinks, then calls; r:ID: a result."""
    turns = []
    for word in script.split():
        kind, _, ids = word.partition(":")
        if kind in "ck":
            turns += asks(format, [(id, "find") for id in ids.split(",")], "hm" if kind == "k" else "")
        elif kind == "r":
            turns.append(answers(format, ids, "find", "found"))
        else:
            turns.append(says(format, "user" if kind == "u" else "assistant", "Hi"))
    return {HISTORY_KEYS[format]: [json.loads(turn.native.json) for turn in turns]}


@pytest.mark.parametrize("format", FORMATS)
def test_every_accepted_recording_passes(test_data, format):
    for request in histories.accepted_histories(test_data, format):
        assert faults(format, request, request) == []


def test_the_recording_that_was_refused_for_its_order_fails(test_data):
    [refused] = [one for one in histories.recordings(test_data, RESPONSES) if one["status"] != 200]
    assert faults(RESPONSES, refused["request"]) == ["reasoning lacks its follower"]


@pytest.mark.parametrize(
    ("format", "script", "fault"),
    [
        *((format, "u r:a", ORPHAN) for format in FORMATS),
        *((format, "u c:a u", UNANSWERED) for format in FORMATS),
        *((format, "u c:a,b r:a u", UNANSWERED) for format in FORMATS),
        (CHAT, f"u c:{'x' * 41}", "over 40"),
        (ANTHROPIC, "u c:a r:a c:a r:a", "repeats"),
        (ANTHROPIC, "u c:a.b r:a.b", "illegal"),
        (ANTHROPIC, "u c:a,b r:a r:b", UNANSWERED),
        (ANTHROPIC, "t u", "first message"),
        (GEMINI, "c:a r:a", "does not follow"),
        (GEMINI, "u t c:a r:a", "does not follow"),
        (GEMINI, "u c:a,b r:a r:b", UNANSWERED),
    ],
)
def test_a_broken_order_fails(format, script, fault):
    assert faults(format, request_of(format, "u k:a r:a t u")) == []
    assert fault in " ".join(faults(format, request_of(format, script)))


def test_parted_reasoning_fails():
    stored = request_of(RESPONSES, "u k:a r:a")
    user, reasoning, *rest = stored["input"]
    assert "reasoning and its follower are parted" in faults(RESPONSES, {"input": [user, *rest]}, stored)
    assert "reasoning lacks its follower" in faults(RESPONSES, {"input": [user, reasoning, user]})


def test_stale_thinking_empty_text_and_a_fifth_marker_fail():
    stored = request_of(ANTHROPIC, "u t u k:a r:a")
    stale = {"messages": stored["messages"][2:]}
    assert faults(ANTHROPIC, stale, stored) == ["a thinking block or its prompt has changed"]
    blocks = [{"type": "text", "text": " ", "cache_control": {"type": "ephemeral"}}] * 5
    found = faults(ANTHROPIC, {"messages": [{"role": "user", "content": blocks}]})
    assert found == ["a text block is empty", "more than 4 cache markers"]


def test_an_unsigned_call_fails_only_in_the_current_turn():
    for script, count in (("u c:a r:a", 1), ("u c:a r:a t u", 0)):
        request = request_of(GEMINI, script)
        del request["contents"][1]["parts"][0]["thoughtSignature"]
        assert len(faults(GEMINI, request, signed_calls=True)) == count


@pytest.mark.parametrize("format", FORMATS)
def test_the_sdk_check_finds_a_wrong_key_inside_a_call(format):
    call = asks(format, [("a", "find")])[0].native.json
    assert sdk_types.is_valid(format, HISTORY_KEYS[format], call)
    assert not sdk_types.is_valid(format, HISTORY_KEYS[format], call.replace('"name"', '"tool"'))
