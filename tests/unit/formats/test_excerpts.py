"""Tool results cut to a limit."""

import json
import random

import pytest

from tests.histories import answers, asks, native
from tests.unit.formats.blocks import blocks_of
from turnkeep.v1.turn_pb2 import FORMAT_ANTHROPIC, FORMAT_OPENAI_RESPONSES, TURN_STATUS_EXCERPT
from turnkeep_server.context import excerpts
from turnkeep_server.context.excerpts import excerpt
from turnkeep_server.context.tokens import count_text, count_turn


def group(*results, format=FORMAT_ANTHROPIC):
    calls = [(str(number), "find") for number in range(len(results))]
    replies = [answers(format, *call, text) for call, text in zip(calls, results, strict=True)]
    return blocks_of([*asks(format, calls, "musing"), *replies])[0].turns()


@pytest.mark.parametrize("encoding", ["o200k_base", "cl100k_base"])
def test_results_fit_the_limit_and_use_most_of_it(encoding):
    rng = random.Random(0)
    for _ in range(15):
        units = rng.choices(["word ", "长城", "🙂", "a1+", "\n-"], k=3)
        turns = group("tiny", *(unit * rng.randint(2000, 9000) for unit in units))
        limit = rng.randint(300, 1500)
        cut = excerpt(turns, limit, encoding)
        assert 0.8 * limit < sum(count_turn(turn, encoding) for turn in cut[1:]) <= limit
        assert cut[:2] == turns[:2]
        assert cut == excerpt(turns, limit, encoding)


def test_an_excerpt_is_a_head_and_a_tail_around_its_seq_and_nothing_else_holds_the_middle():
    turns = group("HEAD " + "row " * 3000 + "MIDDLE " + "row " * 3000 + "TAIL")
    cut = excerpt(turns, 200, "o200k_base")[1]
    text = cut.parts[0].tool_result.parts[0].text
    assert (text[:4], text[-4:], "seq 2 " in text) == ("HEAD", "TAIL", True)
    assert (cut.seq, cut.status, cut.token_count) == (2, TURN_STATUS_EXCERPT, count_turn(cut))
    assert b"MIDDLE" not in cut.SerializeToString()
    assert "MIDDLE" in turns[1].native.json


def test_results_within_the_limit_are_untouched():
    turns = group("row " * 50, "row " * 200)
    assert excerpt(turns, sum(map(count_turn, turns[1:])), "o200k_base") == turns


def test_a_users_words_beside_a_result_are_not_cut():
    words = "please " * 2000
    content = [
        {"type": "tool_result", "tool_use_id": "a", "content": "row " * 2000},
        {"type": "text", "text": words},
    ]
    turns = blocks_of(native(FORMAT_ANTHROPIC, {"role": "user", "content": content}))[0].turns()
    [cut] = excerpt(turns, 100, "o200k_base")
    assert (cut.status, cut.parts[1].text) == (TURN_STATUS_EXCERPT, words)


def test_an_opaque_result_keeps_its_shape():
    item = {"type": "shell_call_output", "call_id": "s", "output": [{"stdout": "row " * 9000, "stderr": ""}]}
    [cut] = excerpt(blocks_of(native(FORMAT_OPENAI_RESPONSES, item))[0].turns(), 300, "o200k_base")
    sent = json.loads(cut.parts[0].opaque.json)
    assert cut.token_count <= 300
    assert "seq 1 " in sent["output"][0].pop("stdout")
    assert sent == {**item, "output": [{"stderr": ""}]}


def test_the_text_that_is_tokenised_does_not_grow_with_the_result(monkeypatch):
    lengths = []
    monkeypatch.setattr(
        excerpts, "count_text", lambda text, name: lengths.append(len(text)) or count_text(text, name)
    )
    excerpt(group("row " * 500_000), 500, "o200k_base")
    assert 0 < sum(lengths) < 20_000
