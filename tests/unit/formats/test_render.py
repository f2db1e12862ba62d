"""Requests rendered from blocks."""

import json

import pytest

from tests.histories import answers, asks, native, says
from tests.sequence_rules import FORMATS, faults, without_markers
from tests.unit.formats.blocks import blocks_of, rendered
from turnkeep.v1.context_pb2 import LOSS_KIND_CALL_ID, LOSS_KIND_REASONING, LOSS_KIND_UNSUPPORTED_PART
from turnkeep.v1.turn_pb2 import FORMAT_ANTHROPIC as ANTHROPIC
from turnkeep.v1.turn_pb2 import FORMAT_GEMINI as GEMINI
from turnkeep.v1.turn_pb2 import FORMAT_OPENAI_CHAT as CHAT
from turnkeep.v1.turn_pb2 import FORMAT_OPENAI_RESPONSES as RESPONSES
from turnkeep.v1.turn_pb2 import ROLE_USER, SOURCE_REPAIR, Media, Native, Part, Turn
from turnkeep_server import formats

MARKER = {"type": "ephemeral"}


def question():
    return says(0, "user", "Hi")


def loop(format, call_id, thought=""):
    return [*asks(format, [(call_id, "find")], thought), answers(format, call_id, "find", "found")]


@pytest.mark.parametrize("format", FORMATS)
def test_native_json_is_sent_byte_for_byte(format):
    text = (
        '{ "role":"user", "content" : "\\u00e9", "parts":[{"text":"a"}], "n":[1.10, 9007199254740993, null] }'
    )
    blocks = blocks_of(Turn(native=Native(format=format, json=text)))
    assert text.encode() in formats.render(format, blocks, stable=0, trimmed=False)[0]


@pytest.mark.parametrize("format", FORMATS)
def test_a_block_is_converted_once(format):
    blocks = blocks_of(
        says(0, "system", "Be brief."), question(), loop(CHAT, "a"), loop(ANTHROPIC, "a", "hm")
    )
    for count, trimmed in [(3, False), (4, False), (4, True)]:
        formats.render(format, blocks[:count], stable=count, trimmed=trimmed)
    assert [block.reads for block in blocks] == [1, 1, 1, 1]


@pytest.mark.parametrize("format", FORMATS)
def test_a_request_does_not_depend_on_what_was_rendered_before(format):
    def history():
        return blocks_of(question(), loop(0, "a"), says(0, "assistant", "So."), loop(0, "a"), loop(0, "a"))

    warm = history()
    for start in (0, 2, 3, 0, 4):
        cold = formats.render(format, history()[start:], stable=9, trimmed=True)
        assert formats.render(format, warm[start:], stable=9, trimmed=True) == cold


def test_only_the_ids_that_must_change_do():
    groups = [loop(CHAT, call_id) for call_id in ("a", "a", "b.c", "d")]
    request, losses = rendered(ANTHROPIC, question(), *groups)
    ids = [message["content"][0]["id"] for message in request["messages"][1::2]]
    assert (ids[0], ids[3]) == ("a", "d")
    assert losses == [(LOSS_KIND_CALL_ID, 4), (LOSS_KIND_CALL_ID, 6)]
    assert faults(ANTHROPIC, request) == []


def test_anthropics_own_repeated_ids_change_only_once_the_history_is_not_as_stored():
    def history(first):
        return question(), loop(first, "a"), loop(ANTHROPIC, "a")

    assert rendered(ANTHROPIC, *history(ANTHROPIC))[1] == []
    assert rendered(ANTHROPIC, *history(ANTHROPIC), trimmed=True)[1] == [(LOSS_KIND_CALL_ID, 4)]
    assert rendered(ANTHROPIC, *history(CHAT))[1] == [(LOSS_KIND_CALL_ID, 4)]


def test_a_new_id_leaves_the_rest_of_a_native_message_alone():
    request, _ = rendered(ANTHROPIC, question(), loop(ANTHROPIC, "b.c", "hm"))
    assert request["messages"][1]["content"][0] == {"type": "thinking", "thinking": "hm", "signature": "c2ln"}
    assert faults(ANTHROPIC, request) == []


def test_a_gemini_result_takes_the_name_of_the_call_that_its_id_answers():
    request, _ = rendered(
        GEMINI, question(), [*asks(GEMINI, [("a", "find")]), answers(GEMINI, "a", "book", "")]
    )
    assert request["contents"][2]["parts"][0]["functionResponse"]["name"] == "find"


def test_results_without_ids_answer_calls_in_order_even_after_a_stand_in():
    def group():
        stand_in = answers(0, "", "find", "unknown")
        stand_in.source = SOURCE_REPAIR
        return [*asks(GEMINI, [("", "find")] * 2), stand_in, answers(GEMINI, "", "find", "first")]

    replies = rendered(GEMINI, question(), group())[0]["contents"][2]["parts"]
    assert [part["functionResponse"]["response"]["output"] for part in replies] == ["first", "unknown"]
    _, asking, *results = rendered(CHAT, question(), group())[0]["messages"]
    by_id = {result["tool_call_id"]: result["content"] for result in results}
    assert [by_id[call["id"]] for call in asking["tool_calls"]] == ["first", "unknown"]


@pytest.mark.parametrize("source", [RESPONSES, ANTHROPIC, GEMINI])
@pytest.mark.parametrize("target", FORMATS)
def test_reasoning_goes_only_to_its_own_provider(source, target):
    request, losses = rendered(target, question(), loop(source, "a", "musing"))
    assert ("musing" in json.dumps(request)) == ("c2ln" in json.dumps(request)) == (source == target)
    assert losses == ([] if source == target else [(LOSS_KIND_REASONING, 2)])


def test_thinking_goes_once_its_prompt_has_changed():
    trimmed = rendered(ANTHROPIC, question(), loop(ANTHROPIC, "a", "musing"), trimmed=True)
    new_prompt = rendered(ANTHROPIC, question(), loop(ANTHROPIC, "a", "musing"), says(0, "system", "Hurry."))
    for request, losses in (trimmed, new_prompt):
        assert "musing" not in json.dumps(request)
        assert losses == [(LOSS_KIND_REASONING, 2)]


def test_responses_reasoning_goes_when_its_follower_has_lost_its_id():
    reasoning = asks(RESPONSES, [("a", "find")], "musing")[0]
    request, losses = rendered(RESPONSES, question(), [reasoning, says(RESPONSES, "assistant", "Yes.")])
    assert [item.get("role") for item in request["input"]] == ["user", "assistant"]
    assert losses == [(LOSS_KIND_REASONING, 2)]


def test_cache_markers_end_the_system_prompt_and_the_stable_prefix_and_stored_ones_go():
    marked = {"content": [{"type": "text", "text": "]}", "cache_control": MARKER}], "role": "user"}
    turns = [says(0, "system", "Be brief."), *(native(ANTHROPIC, marked) for _ in range(6))]
    request, _ = rendered(ANTHROPIC, *turns, stable=5)
    assert request["system"] == [{"type": "text", "text": "Be brief.", "cache_control": MARKER}]
    assert [
        at for at, message in enumerate(request["messages"]) if "cache_control" in message["content"][0]
    ] == [3]


def test_a_native_string_becomes_a_block_for_a_marker_only_when_trimmed():
    assert rendered(ANTHROPIC, says(ANTHROPIC, "user", "Hi"))[0]["messages"][0]["content"] == "Hi"
    request, _ = rendered(ANTHROPIC, says(ANTHROPIC, "user", "Hi"), trimmed=True)
    assert request["messages"][0]["content"] == [{"type": "text", "text": "Hi", "cache_control": MARKER}]


def test_a_whole_anthropic_response_is_sent_back_as_a_message():
    content = [{"type": "text", "text": "Hello"}]
    response = {"id": "m", "type": "message", "role": "assistant", "content": content, "usage": {}}
    request, _ = rendered(ANTHROPIC, question(), native(ANTHROPIC, response), stable=0)
    assert request["messages"][1] == {"role": "assistant", "content": content}


@pytest.mark.parametrize("own", [False, True])
def test_later_system_turns_join_the_system_prompt_once_each(own):
    def history(format):
        prompts = [says(format if own else 0, "system", text) for text in ("A", "A", "B")]
        return [turn for prompt in prompts for turn in (prompt, question(), says(0, "assistant", "So."))]

    system = without_markers(rendered(ANTHROPIC, *history(ANTHROPIC))[0]["system"])
    assert system == [{"type": "text", "text": "A"}, {"type": "text", "text": "B"}]
    assert rendered(GEMINI, *history(GEMINI))[0]["systemInstruction"] == {
        "parts": [{"text": "A"}, {"text": "B"}]
    }


@pytest.mark.parametrize("format", [ANTHROPIC, GEMINI])
def test_a_history_that_opens_with_the_model_gets_a_user_turn_first(format):
    request, _ = rendered(format, says(0, "assistant", "Welcome."), loop(0, "a"))
    assert faults(format, request, signed_calls=True) == []
    assert "Welcome." in json.dumps(request)


def test_arguments_that_are_not_an_object_are_kept_whole():
    def broken():
        [call] = asks(0, [("a", "find")])
        call.parts[0].tool_call.arguments = '{"city": "Par'
        return call

    assert rendered(RESPONSES, broken())[0]["input"][0]["arguments"] == '{"city": "Par'
    assert rendered(ANTHROPIC, broken())[0]["messages"][1]["content"][0]["input"] == {
        "arguments": '{"city": "Par'
    }


def test_another_providers_opaque_call_goes_with_its_result():
    def group():
        return [
            native(RESPONSES, {"type": kind, "call_id": "w"}) for kind in ("warp_call", "warp_call_output")
        ]

    assert len(rendered(RESPONSES, question(), group())[0]["input"]) == 3
    request, losses = rendered(CHAT, question(), group())
    assert request == {"messages": [{"role": "user", "content": "Hi"}]}
    assert losses == [(LOSS_KIND_UNSUPPORTED_PART, 2), (LOSS_KIND_UNSUPPORTED_PART, 3)]


def test_a_custom_tools_converted_result_is_a_custom_output():
    call = native(RESPONSES, {"type": "custom_tool_call", "call_id": "a", "name": "run", "input": "ls"})
    request, _ = rendered(RESPONSES, [call, answers(0, "a", "run", "done")])
    assert request["input"][1] == {"type": "custom_tool_call_output", "call_id": "a", "output": "done"}


def test_legacy_function_messages_stay_as_they_are_and_convert():
    messages = [
        {"role": "assistant", "content": None, "function_call": {"name": "find", "arguments": "{}"}},
        {"role": "function", "name": "find", "content": "found"},
    ]
    assert rendered(CHAT, [native(CHAT, message) for message in messages]) == ({"messages": messages}, [])
    assert faults(ANTHROPIC, rendered(ANTHROPIC, [native(CHAT, message) for message in messages])[0]) == []


@pytest.mark.parametrize("format", FORMATS)
def test_a_file_is_converted_or_reported(format):
    files = [Media(mime_type="image/png", data=b"picture"), Media(mime_type="video/mp4", url="gs://b/film")]
    request, losses = rendered(format, Turn(role=ROLE_USER, parts=[Part(media=file) for file in files]))
    assert "cGljdHVyZQ==" in json.dumps(request)
    assert ("gs://b/film" in json.dumps(request)) == (format == GEMINI)
    assert losses == ([] if format == GEMINI else [(LOSS_KIND_UNSUPPORTED_PART, 1)])


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_says_which_user_spoke_and_that_a_tool_failed(format):
    group = loop(0, "a")
    group[1].parts[0].tool_result.is_error = True
    sent = json.dumps(rendered(format, Turn(role=ROLE_USER, name="ana", parts=[Part(text="Hi")]), group)[0])
    assert "ana" in sent
    assert "error" in sent.lower()
