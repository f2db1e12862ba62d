"""Provider messages in and requests out, through the API."""

import base64
import json
import math
import random
import statistics
import uuid

import grpc
import pytest

from tests import histories, sdk_types
from tests.api.calls import append, get_context, user
from tests.api.memory_calls import call
from tests.harness import refused
from tests.histories import answers, asks, native, says
from tests.sequence_rules import FORMATS, HISTORY_KEYS, faults, without_markers
from turnkeep.v1.context_pb2 import (
    LOSS_KIND_EXCERPT,
    LOSS_KIND_REASONING,
    LOSS_KIND_UNANSWERED_CALL,
)
from turnkeep.v1.turn_pb2 import (
    FORMAT_ANTHROPIC,
    FORMAT_GEMINI,
    FORMAT_OPENAI_CHAT,
    FORMAT_OPENAI_RESPONSES,
    Format,
    Native,
    Turn,
)
from turnkeep_server.formats import split_request

AMPLE = 1_000_000
each_format = pytest.mark.parametrize("format", FORMATS, ids=Format.Name)


class Conversation:
    def __init__(self, stub, turns):
        self._stub = stub
        self._id = uuid.uuid4().hex
        self.append(*turns)

    @classmethod
    def of_request(cls, stub, format, request):
        return cls(stub, [Turn(native=one) for one in split_request(format, request)])

    def append(self, *turns):
        for start in range(0, len(turns), 100):
            append(self._stub, *turns[start : start + 100], conversation_id=self._id)

    def context(self, format=0, budget=AMPLE, **options):
        return get_context(self._stub, "ana", self._id, format=format, token_budget=budget, **options)

    def request(self, format, budget=AMPLE, **options):
        return json.loads(self.context(format, budget, **options).request_json)


def assert_sendable(conversation, format, budget, stored=None):
    context = conversation.context(format, budget)
    request = json.loads(context.request_json)
    assert context.over_budget or context.token_count <= budget
    assert faults(format, request, stored, signed_calls=stored is None) == []
    # Providers have accepted a few things that their SDKs' types leave out. Those pass through as they are.
    if stored:
        written = sdk_types.entries(format, without_markers(request))
        written -= sdk_types.entries(format, without_markers(stored))
    else:
        written = sdk_types.entries(format, request)
    assert [entry for entry in written if not sdk_types.is_valid(format, *entry)] == []


@each_format
def test_an_accepted_history_comes_back_equal_in_its_own_format(stub, test_data, format):
    requests = histories.accepted_histories(test_data, format)
    for request in requests:
        history = {key: value for key, value in request.items() if key != "instructions"}
        conversation = Conversation.of_request(stub, format, history)
        context = conversation.context(format, instructions=request.get("instructions"))
        assert without_markers(json.loads(context.request_json)) == without_markers(request)
        assert not context.losses
    several = sum(len(request[HISTORY_KEYS[format]]) > 1 for request in requests)
    print(f"{len(requests)} histories, {several} of several messages")
    assert several > 10


def test_tau_bench_runs_come_back_equal_with_their_repeated_ids(stub, test_data):
    for request in histories.tau_bench(test_data):
        assert (
            Conversation.of_request(stub, FORMAT_OPENAI_CHAT, request).request(FORMAT_OPENAI_CHAT) == request
        )


@each_format
def test_recorded_histories_are_sendable_to_every_provider_at_every_budget(stub, test_data, format):
    for request in histories.accepted_histories(test_data, format):
        conversation = Conversation.of_request(stub, format, request)
        whole = conversation.context().token_count
        several = len(request[HISTORY_KEYS[format]]) > 1
        for target in FORMATS:
            for budget in (1, whole * 2 // 3, whole, AMPLE) if several else (AMPLE,):
                assert_sendable(conversation, target, budget, request if target == format else None)


@each_format
def test_tau_bench_runs_held_in_any_format_are_sendable_to_every_provider(stub, test_data, format):
    # A different tenth of the runs for each format.
    for request in histories.tau_bench(test_data)[format::10]:
        held = without_markers(Conversation.of_request(stub, FORMAT_OPENAI_CHAT, request).request(format))
        conversation = Conversation.of_request(stub, format, held)
        for target in FORMATS:
            for budget in (1, 2000, 2700, 4000, 6000, AMPLE):
                assert_sendable(conversation, target, budget, held if target == format else None)


def test_random_broken_histories_are_sendable_and_reading_them_changes_nothing(stub):
    for seed in range(30):
        print("seed", seed)
        conversation = Conversation(stub, histories.random_history(random.Random(seed)))
        before = conversation.context()
        for target in FORMATS:
            for budget in (1, 150, 700, 2500, AMPLE):
                assert_sendable(conversation, target, budget)
        assert conversation.context() == before


def reported_usage(response):
    usage = response.get("usage") or response.get("usageMetadata") or response
    keys = ("prompt_tokens", "promptTokenCount", "input_tokens")
    return sum(
        usage.get(key) or 0 for key in (*keys, "cache_read_input_tokens", "cache_creation_input_tokens")
    )


def counted_and_reported(stub, test_data, format):
    """For each recorded request of text alone, with no option that adds tokens: its model and two counts."""
    adds_tokens = {"tools", "mcp_servers", "thinking", "response_format", "web_search_options"}
    adds_tokens |= {"thinkingConfig", "responseSchema", "responseJsonSchema", "format"}
    for recording in filter(histories.stands_alone, histories.recordings(test_data, format)):
        request = recording["request"]
        options = {*request, *request.get("generationConfig", ()), *request.get("output_config", ())}
        if options & adds_tokens or not (reported := reported_usage(recording["response"] or {})):
            continue
        conversation = Conversation.of_request(stub, format, request)
        if all(part.HasField("text") for turn in conversation.context().turns for part in turn.parts):
            yield request.get("model", ""), conversation.context(format), reported


def test_counts_for_gpt_4_chat_models_are_within_3_percent_of_reported_usage(stub, test_data):
    rows = counted_and_reported(stub, test_data, FORMAT_OPENAI_CHAT)
    errors = [
        abs(context.token_count / usage - 1) for model, context, usage in rows if model.startswith("gpt-4")
    ]
    print(f"{len(errors)} requests, worst error {max(errors):.1%}")
    assert len(errors) >= 5
    assert max(errors) <= 0.03


@pytest.mark.parametrize("format", [FORMAT_ANTHROPIC, FORMAT_GEMINI], ids=Format.Name)
def test_no_estimate_is_more_than_32_tokens_under_reported_usage(stub, test_data, format):
    rows = list(counted_and_reported(stub, test_data, format))
    excess = [context.token_count - usage for _, context, usage in rows]
    print(
        f"{len(excess)} requests, excess {min(excess)} to {max(excess)}, median {statistics.median(excess)}"
    )
    assert len(excess) >= 10
    assert min(excess) >= -32
    assert all(context.estimated for _, context, _ in rows)


def test_a_multiplier_replaces_the_estimates_factor(stub):
    conversation = Conversation(stub, [says(0, "user", "word " * 500)])
    exact = conversation.context()
    doubled = conversation.context(FORMAT_GEMINI, token_multiplier=2)
    assert (exact.estimated, doubled.estimated) == (False, True)
    assert doubled.token_count == math.ceil(exact.token_count * 2)


@each_format
def test_the_question_the_call_and_an_excerpt_of_200_kb_fit_4000_tokens(stub, format):
    result = "FIRST " + "".join(f"row {number} is fine; " for number in range(12_000)) + "LAST"
    assert len(result) > 200_000
    turns = [
        says(format, "user", "Which rows?"),
        *asks(format, [("a", "find")]),
        answers(format, "a", "find", result),
    ]
    conversation = Conversation(stub, turns)
    for target in FORMATS:
        context = conversation.context(target, 4000)
        assert context.token_count <= 4000
        assert not context.over_budget
        assert all(word in context.request_json for word in ("Which rows?", "find", "FIRST", "seq 3", "LAST"))
        assert len(context.request_json) < 16_000
        assert (LOSS_KIND_EXCERPT, 3) in [(loss.kind, loss.seq) for loss in context.losses]
        assert_sendable(conversation, target, 4000)
    assert conversation.context().turns[2].parts[0].tool_result.parts[0].text == result


@pytest.mark.parametrize(
    "format", [FORMAT_OPENAI_RESPONSES, FORMAT_ANTHROPIC, FORMAT_GEMINI], ids=Format.Name
)
def test_reasoning_stays_or_goes_with_a_call_that_was_never_answered(stub, format):
    turns = [says(format, "user", "Book it."), *asks(format, [("a", "book")], "musing")]
    conversation = Conversation(stub, [*turns, says(format, "user", "Hello?")])
    whole = conversation.context(format)
    assert "musing" in whole.request_json
    assert [loss.kind for loss in whole.losses] == [LOSS_KIND_UNANSWERED_CALL]
    for budget in range(1, whole.token_count + 1, 3):
        sent = conversation.context(format, budget).request_json
        assert "musing" not in sent or '"book"' in sent
        for target in FORMATS:
            assert_sendable(conversation, target, budget)
    assert LOSS_KIND_REASONING in [loss.kind for loss in conversation.context(FORMAT_OPENAI_CHAT).losses]


@each_format
def test_half_a_surrogate_pair_returns_unchanged_in_native_json(stub, format):
    turn = says(format, "user", "cut \ud83d here")
    conversation = Conversation(stub, [turn])
    stored = conversation.context().turns[0]
    assert stored.native == turn.native
    assert stored.parts[0].text == "cut \ufffd here"
    for target in FORMATS:
        expected = "cut \\ud83d here" if target == format else "cut \ufffd here"
        assert expected in conversation.context(target).request_json


@pytest.mark.parametrize(
    "text", ['{"role": "user", "content": "secret', '{"secret":' + "[" * 128 + "]" * 128 + "}"]
)
def test_bad_native_json_is_refused_naming_the_turn(stub, text):
    with refused(grpc.StatusCode.INVALID_ARGUMENT) as failure:
        Conversation(stub, [says(0, "user", "Hi"), Turn(native=Native(format=FORMAT_OPENAI_CHAT, json=text))])
    assert "turns[1].native.json" in failure.message
    assert "secret" not in failure.message


def test_an_image_in_a_native_result_costs_the_same_whatever_its_size(stub):
    data = base64.b64encode(random.Random(0).randbytes(1_000_000)).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    result = {
        "type": "tool_result",
        "tool_use_id": "a",
        "content": [{"type": "text", "text": "seen " * 50}, image],
    }
    turns = [says(FORMAT_ANTHROPIC, role, "Short.") for role in ["user", "assistant"] * 5]
    turns += [
        *asks(FORMAT_ANTHROPIC, [("a", "look")]),
        native(FORMAT_ANTHROPIC, {"role": "user", "content": [result]}),
    ]
    conversation = Conversation(stub, turns)
    for target in FORMATS:
        context = conversation.context(target, 4000)
        assert context.omitted_turns == 0
        assert data in context.request_json
        assert "seen " * 50 in context.request_json
        assert_sendable(conversation, target, 4000)


@each_format
def test_a_trimmed_request_extends_the_one_before_until_the_window_steps(stub, format):
    conversation = Conversation(stub, [says(0, "system", "Be brief.")])
    previous, extended = [], 0
    for number in range(60):
        result = answers(FORMAT_OPENAI_CHAT, "same", "find", "row " * 30)
        conversation.append(
            says(0, "user", f"Question {number}"), *asks(FORMAT_OPENAI_CHAT, [("same", "find")]), result
        )
        history = without_markers(conversation.request(format, 2000))[HISTORY_KEYS[format]]
        extended += history[: len(previous)] == previous
        previous = history
    assert "Question 0" not in json.dumps(previous)
    assert extended >= 50


def test_a_regenerated_answer_is_sent_without_the_reasoning_of_the_one_it_replaced(stub):
    def answer(name):
        reasoning = {"type": "reasoning", "id": f"rs_{name}", "summary": []}
        message = {"type": "message", "id": f"msg_{name}", "role": "assistant", "content": name}
        return [histories.native(FORMAT_OPENAI_RESPONSES, item) for item in (reasoning, message)]

    append(stub, user("Why?"), *answer("old"))
    append(stub, *answer("new"), user("I see."), parent_seq=call(stub, "GetTurn", seq=3).turn.parent_seq)
    context = get_context(stub, format=FORMAT_OPENAI_RESPONSES)
    items = json.loads(context.request_json)["input"]
    assert [item["id"] for item in items if "id" in item] == ["rs_new", "msg_new"]
    assert [(loss.kind, loss.seq) for loss in context.losses] == [(LOSS_KIND_REASONING, 2)]


@pytest.mark.parametrize("method", ["EditTurn", "DeleteTurn"])
def test_thinking_is_left_out_once_an_earlier_turn_has_changed(two_stubs, method):
    def thinks():
        contexts = (get_context(stub, format=FORMAT_ANTHROPIC) for stub in two_stubs)
        return ["thinking" in context.request_json for context in contexts]

    writer = two_stubs[0]
    append(writer, user("Hello."), user("Find it."))
    assert thinks() == [False, False]
    append(writer, *histories.asks(FORMAT_ANTHROPIC, [("a", "find")], "Hm."))
    assert thinks() == [True, True]
    call(writer, method, seq=1, **({"turn": user("Goodbye.")} if method == "EditTurn" else {}))
    assert thinks() == [False, False]
    append(writer, histories.answers(FORMAT_ANTHROPIC, "a", "find", "Here."))
    assert thinks() == [False, False]
