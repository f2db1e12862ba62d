"""The neutral view of native JSON."""

import copy
import json
import random

import pytest

from tests import histories
from tests.histories import answers, asks, native
from tests.sequence_rules import FORMATS
from tests.unit.formats.blocks import Block, derived
from turnkeep.v1.turn_pb2 import (
    FORMAT_ANTHROPIC,
    FORMAT_GEMINI,
    FORMAT_OPENAI_CHAT,
    FORMAT_OPENAI_RESPONSES,
    ROLE_ASSISTANT,
    ROLE_SYSTEM,
    ROLE_TOOL,
    Native,
    Turn,
)
from turnkeep_server import formats
from turnkeep_server.context.tokens import MEDIA_TOKENS, count_turn
from turnkeep_server.errors import InvalidArgument

BLOB = "QUJD" * 50_000


@pytest.mark.parametrize("format", FORMATS)
def test_calls_and_results_read_alike_in_every_format(format):
    call = derived(asks(format, [("a", "find")])[0])
    result = derived(answers(format, "a", "find", "found")).parts[0].tool_result
    made = call.parts[0].tool_call
    assert (call.role, made.call_id, made.name, made.arguments) == (ROLE_ASSISTANT, "a", "find", "{}")
    assert (result.call_id, result.parts[0].text) == ("a", "found")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "not valid JSON"),
        ('{"role": "user", "content": "secret"} x', "not valid JSON"),
        ('["secret"]', "must be a JSON object"),
        ('{"role": "secret"}', "`role`"),
        ('{"role": "user", "content": 7}', "`content`"),
        ('{"role": "user", "content": "secret", "n": NaN}', "NaN"),
        ('{"role": "user", "content": "secret", "n": 1e999}', "too large"),
        ('{"role": "tool", "content": "secret"}', "`tool_call_id`"),
        ('{"role": "user", "secret": ' + "[" * 128 + "]" * 128 + "}", "128 deep"),
        ('{"secret": ' + "[" * 100_000, "128 deep"),
        ('{"role": "user", "content": [' + "{}," * 4096 + "{}]}", "the limit is 4096"),
    ],
    ids=range(11),
)
def test_bad_json_is_refused_with_its_cause_and_without_its_text(text, problem):
    with pytest.raises(InvalidArgument, match=r"^turns\[2\]\.native\.json ") as refusal:
        formats.derive(Turn(native=Native(format=FORMAT_OPENAI_CHAT, json=text)), "turns[2]")
    assert problem in str(refusal.value)
    assert "secret" not in str(refusal.value)


def test_parts_inside_results_count_towards_the_limit():
    result = {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": ""}] * 2047}
    assert len(derived(native(FORMAT_ANTHROPIC, {"role": "user", "content": [result] * 2})).parts) == 2
    with pytest.raises(InvalidArgument, match="the limit is 4096"):
        derived(native(FORMAT_ANTHROPIC, {"role": "user", "content": [result] * 3}))


def test_json_at_the_depth_limit_is_accepted():
    text = '{"role": "user", "content": "Hi", "extra": ' + "[" * 127 + "]" * 127 + ', "more": []}'
    assert derived(Turn(native=Native(format=FORMAT_OPENAI_CHAT, json=text))).parts[0].text == "Hi"


@pytest.mark.parametrize(
    ("format", "body"),
    [
        (0, {"role": "user", "content": "Hi"}),
        (99, {"role": "user", "content": "Hi"}),
        (FORMAT_GEMINI, {"role": "user", "content": "Hi"}),
        (FORMAT_ANTHROPIC, {"role": "user", "parts": [{"text": "Hi"}]}),
        (FORMAT_OPENAI_CHAT, {"role": "user", "parts": [{"text": "Hi"}]}),
        (FORMAT_OPENAI_RESPONSES, {"role": "user", "parts": [{"text": "Hi"}]}),
    ],
)
def test_a_message_under_the_wrong_format_is_refused_and_not_read_as_empty(format, body):
    with pytest.raises(InvalidArgument):
        derived(native(format, body))


def test_unknown_items_with_a_call_id_are_a_call_and_its_result():
    call = derived(native(FORMAT_OPENAI_RESPONSES, {"type": "warp_call", "call_id": "w"}))
    result = derived(native(FORMAT_OPENAI_RESPONSES, {"type": "warp_call_output", "call_id": "w"}))
    assert (call.role, result.role) == (ROLE_ASSISTANT, ROLE_TOOL)
    assert call.parts[0].opaque.call_id == result.parts[0].opaque.call_id == "w"


@pytest.mark.parametrize(
    ("format", "body"),
    [
        (FORMAT_OPENAI_CHAT, {"role": "user", "content": [{"type": "file", "file": {"file_data": BLOB}}]}),
        (FORMAT_OPENAI_RESPONSES, {"type": "image_generation_call", "id": "i", "result": BLOB}),
        (
            FORMAT_OPENAI_RESPONSES,
            {"type": "screen", "output": {"image_url": f"data:image/png;base64,{BLOB}"}},
        ),
        (FORMAT_ANTHROPIC, {"role": "user", "content": [{"type": "image", "source": {"file_id": "f"}}]}),
        (FORMAT_GEMINI, {"parts": [{"inline_data": {"mime_type": "image/png", "data": BLOB}}]}),
    ],
)
def test_a_file_has_a_flat_cost(format, body):
    assert MEDIA_TOKENS <= count_turn(derived(native(format, body))) < MEDIA_TOKENS + 50


def test_a_signature_is_not_counted_but_base64_that_a_tool_printed_is():
    signed = {"role": "model", "parts": [{"executableCode": {"code": "1"}, "thoughtSignature": BLOB}]}
    printed = {"type": "shell_call_output", "call_id": "s", "output": [{"stdout": BLOB}]}
    assert count_turn(derived(native(FORMAT_GEMINI, signed))) < 50
    assert count_turn(derived(native(FORMAT_OPENAI_RESPONSES, printed))) > 20_000


@pytest.mark.parametrize(
    "body",
    [
        {"role": "system", "parts": [{"text": "Be brief."}]},
        {"systemInstruction": {"role": "user", "parts": [{"text": "Be brief."}]}},
        {"system_instruction": "Be brief."},
    ],
)
def test_geminis_system_instruction_is_a_system_turn(body):
    turn = derived(native(FORMAT_GEMINI, body))
    assert (turn.role, turn.parts[0].text) == (ROLE_SYSTEM, "Be brief.")


def containers(value):
    if isinstance(value, dict | list) and value:
        yield value
        for child in value.values() if isinstance(value, dict) else value:
            yield from containers(child)


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_message_is_refused_or_else_renders_as_json_everywhere(test_data, format):
    rng = random.Random(format)
    natives = (
        one.json
        for request in histories.accepted_histories(test_data, format)
        for one in formats.split_request(format, request)
    )
    bodies = [json.loads(text) for text in sorted(set(natives)) if len(text) < 3000]
    junk = [None, "", "\udc00", 0, 1.5, True, [], {}, [[]], [{}], ["x"], {"type": []}, [{"type": {}}], "text"]
    outcomes = set()
    for _ in range(1500):
        body = copy.deepcopy(rng.choice(bodies))
        holder = rng.choice(list(containers(body)))
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if rng.random() < 0.2:
            del holder[key]
        else:
            holder[key] = rng.choice(junk)
        try:
            turn = derived(native(format, body))
        except InvalidArgument:
            outcomes.add("refused")
            continue
        outcomes.add("kept")
        for target in FORMATS:
            blocks = [Block([turn]), Block([turn])]
            request, _ = formats.render(target, blocks, stable=2, trimmed=rng.random() < 0.5)
            assert isinstance(json.loads(request.decode()), dict)
    assert outcomes == {"refused", "kept"}
