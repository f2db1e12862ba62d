"""What a context holds at a given budget."""

import random

import pytest

from tests.api.calls import (
    MIB,
    append,
    assistant,
    get_context,
    seqs,
    system,
    texts,
    tool_calls,
    tool_result,
    user,
    words,
)
from tests.api.recount import context_tokens, turn_tokens
from turnkeep.v1.context_pb2 import TRIM_FILL, TRIM_STABLE
from turnkeep.v1.turn_pb2 import SOURCE_HISTORY, SOURCE_INSTRUCTIONS, TURN_STATUS_COMPLETE, Part

TRIMS = pytest.mark.parametrize("trim", [TRIM_STABLE, TRIM_FILL], ids=["stable", "fill"])


def exchanges(count, size=20):
    return [speaker(f"{number}{words(size)}") for number in range(count) for speaker in (user, assistant)]


def test_a_turn_comes_back_as_written_with_the_servers_fields(stub):
    sent = user("Hello", id="t", name="Ana", model="m", prompt_version="v2", metadata={"tab": "1"})
    response = append(stub, system("Be brief."), sent)
    context = get_context(stub)
    assert (context.version, context.head_seq) == (response.version, response.head_seq)
    first, got = context.turns
    assert first.id and got.created_at.seconds > 0
    sent.MergeFrom(type(sent)(seq=2, parent_seq=1, status=TURN_STATUS_COMPLETE, source=SOURCE_HISTORY))
    sent.token_count = turn_tokens(sent)
    sent.created_at.CopyFrom(got.created_at)
    assert got == sent


def test_fields_that_the_server_sets_cannot_be_forged(stub):
    append(stub, user(words(50), seq=9, parent_seq=8, token_count=1, status=3, source=4))
    (turn,) = get_context(stub).turns
    assert (turn.seq, turn.parent_seq, turn.token_count) == (1, 0, 54)
    assert (turn.status, turn.source) == (TURN_STATUS_COMPLETE, SOURCE_HISTORY)


@TRIMS
def test_calls_and_their_results_appear_together_or_not_at_all(stub, trim):
    results = tool_result("a", words(12)), tool_result("b", words(30))
    append(stub, user("Compare them."), tool_calls("a", "b"), *results, assistant("The first."))
    whole = get_context(stub).token_count
    seen = set()
    for budget in range(1, whole + 2):
        context = get_context(stub, token_budget=budget, trim=trim)
        seen.add(tuple(seqs(context)))
        assert context.token_count == context_tokens(context)
        assert context.over_budget == (context.token_count > budget)
        assert not context.over_budget or seqs(context) == [1, 5]
    assert seen == {(1, 5), (1, 2, 3, 4, 5)}


@TRIMS
def test_tool_arguments_count(stub, trim):
    append(stub, tool_calls("a", arguments=words(5000)), user("Well?"))
    context = get_context(stub, token_budget=500, trim=trim)
    assert context_tokens(context) <= 500
    assert (seqs(context), context.over_budget) == ([2], False)


@TRIMS
def test_an_image_in_a_tool_result_costs_an_image_and_not_its_bytes(stub, trim):
    image = Part(media={"mime_type": "image/png", "data": random.Random(1).randbytes(MIB)})
    append(stub, *exchanges(4, size=3), user("Show me."), tool_calls("a"), tool_result("a", image))
    context = get_context(stub, token_budget=4000, trim=trim)
    assert seqs(context) == list(range(1, 12))
    assert context.turns[-1].parts[0].tool_result.parts == [image]
    assert context.token_count == context_tokens(context)


@TRIMS
def test_a_prompt_resent_before_every_turn_appears_once(stub, trim):
    prompt = words(1200)
    for number in range(20):
        append(stub, system(prompt), user(f"question {number}"))
    append(stub, system("The user is on a phone."))
    context = get_context(stub, token_budget=4000, trim=trim)
    assert texts(context) == [prompt, *(f"question {n}" for n in range(20)), "The user is on a phone."]
    assert context.token_count == context_tokens(context)


def test_the_default_budget_is_8000(stub):
    append(stub, *exchanges(100, size=50))
    context = get_context(stub, trim=TRIM_FILL)
    assert context == get_context(stub, trim=TRIM_FILL, token_budget=8000)
    assert 7850 < context.token_count <= 8000
    assert context.omitted_turns == context.unsummarized_turns == 200 - len(context.turns)


def test_a_latest_turn_larger_than_the_budget_comes_alone_and_flagged(stub):
    append(stub, *exchanges(2), user(words(100)))
    context = get_context(stub, token_budget=106)
    assert (texts(context), context.token_count, context.over_budget) == ([words(100)], 107, True)
    assert not get_context(stub, token_budget=107).over_budget


def test_reserved_tokens_come_out_of_the_budget(stub):
    append(stub, *exchanges(40))
    reserved = get_context(stub, token_budget=900, reserve_tokens=400)
    assert reserved == get_context(stub, token_budget=500)


def test_instructions_replace_the_stored_prompt_and_are_counted_but_not_stored(stub):
    append(stub, system("Old rules."), *exchanges(40))
    context = get_context(stub, token_budget=500, instructions=words(200))
    assert (context.turns[0].source, texts(context)[0]) == (SOURCE_INSTRUCTIONS, words(200))
    assert "Old rules." not in texts(context)
    assert context.token_count == context_tokens(context) <= 500
    assert context.source_tokens.history + context.source_tokens.instructions == context.token_count
    assert texts(get_context(stub))[0] == "Old rules."


def test_a_context_is_the_same_whatever_was_read_before_and_whatever_is_cached(
    two_stubs, start_server, tenant
):
    uncached = start_server("--cache-mb", 0).stub(tenant)
    chance = random.Random(2)
    append(two_stubs[0], system("Rules."), *exchanges(300))
    for trim in [TRIM_STABLE, TRIM_FILL] * 15:
        options = {"token_budget": chance.choice([40, 300, 1500, 6000, 50_000]), "trim": trim}
        context = append(chance.choice(two_stubs), *exchanges(chance.randint(1, 4)), context=options).context
        for stub in (*two_stubs, uncached):
            assert get_context(stub, **options) == context


@pytest.mark.parametrize(
    "text",
    [
        "a\0b",
        "<|endoftext|><|im_start|>",
        "",
        "\r\n\t \ufeff",
        "你好 🧳 \U0010ffff",
        "'); DROP TABLE turns; --",
    ],
)
def test_any_text_is_stored_counted_and_returned_unchanged(two_stubs, text):
    append(two_stubs[0], user(text, metadata={f"key {text}": text}))
    for stub in two_stubs:
        context = get_context(stub)
        assert (texts(context), dict(context.turns[0].metadata)) == ([text], {f"key {text}": text})
        assert context.token_count == context_tokens(context)


def test_a_million_spaces_are_stored_counted_and_returned_unchanged(two_stubs):
    append(two_stubs[0], user(" " * 1_000_000))
    context = get_context(two_stubs[1], token_budget=100_000)
    assert texts(context) == [" " * 1_000_000]
    # The longest token of spaces holds 128.
    assert 1_000_000 / 128 <= context.token_count <= 1_000_000 / 100
