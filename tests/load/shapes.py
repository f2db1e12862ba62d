"""Conversations of the usual kind, and of kinds that are ten times larger in some way."""

import functools
import json
import random
from collections.abc import Callable
from typing import NamedTuple

from tests.load.text import Writer
from turnkeep.v1.turn_pb2 import ROLE_ASSISTANT, ROLE_TOOL, Part, Turn
from turnkeep_server.context.tokens import DEFAULT_ENCODING, encoding

_CALLS_A_STEP = 10


class Shape(NamedTuple):
    turns: list[Turn]
    budget: int
    # For questions, edits and notes.
    text: Callable[[], str]


class ChineseWriter(Writer):
    def sentence(self) -> str:
        return "".join(self._chance.choices(_chinese_words(), k=self._chance.randint(5, 19))) + "。"


@functools.cache
def _chinese_words() -> list[str]:
    tokens = (encoding(DEFAULT_ENCODING).decode([rank]) for rank in range(100_000))
    return [token for token in tokens if all("一" <= character <= "鿿" for character in token)]


def shapes(*, quick: bool) -> dict[str, Shape]:
    def chat(writer: Writer, turns: int = 100, budget: int = 4000) -> Shape:
        return Shape(writer.turns(turns), budget, functools.partial(writer.text, 0))

    return {
        "usual": chat(Writer("usual")),
        "long turns": chat(Writer("long", scale=10), budget=40_000),
        "tool calls": _agent(Writer("agent")),
        "Chinese": chat(ChineseWriter("chinese")),
        "128,000 tokens": chat(Writer("wide"), 300 if quick else 3000, 128_000),
    }


def _agent(writer: Writer) -> Shape:
    """Each question is answered after three steps of parallel calls."""
    chance = random.Random(0)
    turns = []
    for exchange in range(10):
        turns.append(writer.turn(0))
        for step in range(3):
            ids = [f"call_{exchange}_{step}_{index}" for index in range(_CALLS_A_STEP)]
            arguments = json.dumps({"query": writer.sentence()})
            calls = [Part(tool_call={"call_id": id, "name": "look_up", "arguments": arguments}) for id in ids]
            turns.append(Turn(role=ROLE_ASSISTANT, parts=calls))
            for id in ids:
                found = json.dumps({"order": chance.getrandbits(40), "note": writer.text(1)})
                result = Part(tool_result={"call_id": id, "parts": [Part(text=found)]})
                turns.append(Turn(role=ROLE_TOOL, parts=[result]))
        turns.append(writer.turn(1))
    return Shape(turns, 16_000, functools.partial(writer.text, 0))
