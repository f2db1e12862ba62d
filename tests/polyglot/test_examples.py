"""The programs under examples/, built and run with the commands in docs/languages.md."""

import json
import random
import re
from dataclasses import dataclass

import grpc
import pytest

from tests.harness import refused
from tests.manual import blocks, output_of, run_shell, shell_blocks
from tests.polyglot.lossy_proxy import LossyProxy
from turnkeep._context import join_pieces
from turnkeep.v1.context_pb2 import ContextOptions
from turnkeep.v1.memory_pb2 import AppendTurnRequest, GetContextRequest, StreamContextRequest
from turnkeep.v1.turn_pb2 import ROLE_ASSISTANT, ROLE_TOOL, ROLE_USER, Turn

# A first build downloads its dependencies.
pytestmark = [pytest.mark.toolchains, pytest.mark.timeout(900)]

PAGE = "docs/languages.md"
QUESTION, REPLY = "Is Porto rainy in May?", "Now and then. Pack a coat."


@dataclass
class Example:
    command: str
    chat: dict

    def lines(self, address, tenant, **variables):
        variables |= {"TURNKEEP_ADDRESS": address, "TURNKEEP_API_KEY": tenant.key}
        # Maven resets the terminal's colours even when it prints nothing.
        return output_of(self.command, **variables).replace("\x1b[0m", "").splitlines()

    def stored(self, stub):
        turns = stub.GetContext(GetContextRequest(**self.chat)).context.turns
        return [(turn.role, turn.parts[0].text) for turn in turns]


@pytest.fixture(scope="module", params=["go", "typescript", "java"])
def example(request):
    (block,) = shell_blocks(PAGE, rf"^cd examples/{request.param}$")
    enter, *build, start = block.splitlines()
    output_of("\n".join([enter, *build]))
    return Example(f"{enter}\n{start}", {"user_id": f"example-{request.param}", "conversation_id": "trip"})


def without_size(lines):
    """The size depends on the language's ids and on the time."""
    return [re.sub(r"\d+ bytes", "N bytes", line) for line in lines]


def documented_output():
    return without_size(blocks(PAGE, "text")[0].splitlines())


def test_it_prints_what_the_docs_show_and_forgets_its_user(example, server, tenant, stub):
    assert without_size(example.lines(server.address, tenant)) == documented_output()
    with refused(grpc.StatusCode.NOT_FOUND):
        example.stored(stub)


def test_it_retries_lost_answers_and_stores_each_turn_once(example, server, tenant, stub):
    proxy = LossyProxy(server.channel(), ["AppendTurn", "GetContext", "StreamContext"])
    with proxy.listening() as address:
        lines = example.lines(address, tenant, KEEP="1")
    assert not proxy.yet_to_lose
    assert without_size(lines) == documented_output()[:-1]
    assert json.loads(lines[1].removeprefix("request: "))["messages"][-1]["content"] == QUESTION
    assert example.stored(stub) == [(ROLE_USER, QUESTION), (ROLE_ASSISTANT, REPLY)]


def test_it_joins_turns_that_are_larger_than_a_message(example, server, tenant, stub):
    text = "Here is every timetable that I could find, in one file. " + "departures " * 450_000
    scan = {
        "media": {"mime_type": "image/png", "data": random.Random(1).randbytes(5 << 20), "token_count": 0}
    }
    result = {"call_id": "1", "is_error": True, "parts": [{"text": "before"}, scan, {"text": ""}]}
    turns = [
        Turn(role=ROLE_USER, parts=[{"text": text}, {"text": "after"}], metadata={"device": "phone"}),
        Turn(role=ROLE_ASSISTANT, parts=[{"tool_call": {"call_id": "1", "name": "scan"}}]),
        Turn(role=ROLE_TOOL, parts=[{"tool_result": result}]),
        Turn(role=ROLE_ASSISTANT, parts=[{"text": "The scan failed."}]),
    ]
    stub.AppendTurn(AppendTurnRequest(**example.chat, turns=turns))

    lines = example.lines(server.address, tenant, KEEP="1")

    request = StreamContextRequest(**example.chat, options=ContextOptions(token_budget=2_000_000))
    whole = join_pieces(stub.StreamContext(request))
    assert [turn.parts for turn in whole.turns[:4]] == [turn.parts for turn in turns]
    assert lines[-1] == f"streamed 6 turns, {whole.ByteSize()} bytes, from: {text[:40]}"


def test_it_fails_with_the_servers_reason_when_the_key_is_wrong(example, server):
    result = run_shell(example.command, TURNKEEP_ADDRESS=server.address, TURNKEEP_API_KEY="wrong")
    assert result.returncode != 0
    assert "unauthenticated" in (result.stdout + result.stderr).lower()
