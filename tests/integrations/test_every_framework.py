"""The promises that all three integrations make."""

import asyncio
import importlib
import json
import subprocess
import sys

import pytest

from tests.harness import environment
from tests.integrations.scripted import SIGNATURE
from turnkeep import AsyncClient, ConfigurationError, text_of
from turnkeep.v1.turn_pb2 import ROLE_USER
from turnkeep_server.testing import throwaway_server

FRAMEWORKS = ("openai_agents", "langchain", "pydantic_ai")


@pytest.fixture(params=FRAMEWORKS)
def scripted(request):
    return importlib.import_module(f"tests.integrations.scripted.{request.param}").Scripted


def questions(chat):
    return [text_of(turn) for turn in chat.list_turns() if turn.role == ROLE_USER]


def last_request(agent):
    return str(agent.plain(agent.seen[-1]))


@pytest.fixture(scope="module")
def runs_around_a_restart():
    def run_each(text):
        variables = environment(TURNKEEP_ADDRESS=server.address, TURNKEEP_API_KEY=server.api_key)
        command = [sys.executable, "-m", "tests.integrations.scripted"]
        return {
            name: json.loads(subprocess.check_output([*command, name, text], env=variables))
            for name in FRAMEWORKS
        }

    with throwaway_server() as server:
        before = run_each("look up my train")
        server.restart()
        return before, run_each("Which was it?")


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_new_process_on_a_restarted_server_gets_every_message_back(runs_around_a_restart, framework):
    before, after = (runs[framework] for runs in runs_around_a_restart)
    assert SIGNATURE in str(before["own"]) and "Porto 09:15" in str(before["own"])
    assert after["seen"] == before["own"] + after["own"][:1]


async def test_each_message_is_stored_once_and_a_repeated_one_each_time(scripted, client, chat):
    agent = scripted(client, token_budget=100_000)
    asked = ["look up a train", "yes", "yes", "look up a train", "look up a train"]
    own = [message for text in asked for message in agent.plain(await agent.say("ana", text))]
    assert questions(chat) == asked
    assert agent.plain(agent.seen[-1]) == own[:-1]


async def test_one_agent_keeps_concurrent_users_apart(scripted, client):
    agent = scripted(client)
    users = [f"user-{number}" for number in range(6)]
    for text in ("look up a train for", "thanks from"):
        await asyncio.gather(*(agent.say(user, f"{text} {user}") for user in users))
    assert len(agent.seen) == 3 * len(users)
    for request in agent.seen:
        assert sum(user in str(request) for user in users) == 1
    for user in users:
        assert questions(client.conversation(user, "chat")) == [
            f"look up a train for {user}",
            f"thanks from {user}",
        ]


async def test_a_budget_trims_what_is_sent_and_what_the_server_adds_is_never_stored(scripted, client, chat):
    agent = scripted(client, token_budget=600)
    chat.append("I am allergic to peanuts.", pinned=True)
    asked = [f"question {number} " + "about trains " * 40 for number in range(12)]
    for text in asked:
        await agent.say("ana", text)
    assert "peanuts" in last_request(agent) and "question 10" in last_request(agent)
    assert "question 2" not in last_request(agent)
    assert questions(chat)[1:] == asked
    assert len(list(chat.list_turns())) == 25


async def test_a_huge_result_is_sent_as_an_excerpt_and_stored_whole(scripted, client, chat):
    agent = scripted(client, token_budget=12_000)
    await agent.say("ana", "look up everything")
    await agent.say("ana", "thanks")
    assert last_request(agent).count("characters left out") == 2
    results = [
        part.tool_result for turn in chat.list_turns() for part in turn.parts if part.tool_result.call_id
    ]
    assert [result.parts[0].text.count("09:15") for result in results] == [5000, 5000]


async def test_another_service_reads_the_agents_turns_in_its_own_format(scripted, client, chat):
    await scripted(client).say("ana", "look up a train", image=True)
    messages = chat.get_context(format="anthropic", token_budget=20_000).request["messages"]
    kinds = [[block["type"] for block in message["content"]] for message in messages]
    assert kinds == [["text", "image"], ["tool_use"] * 2, ["tool_result"] * 2, ["text"]]
    assert [block["type"] for block in messages[2]["content"][0]["content"]] == ["text", "image"]


async def test_the_agent_continues_another_services_broken_conversation(scripted, client, chat):
    calls = [{"type": "function_call", "call_id": name, "name": "trains", "arguments": "{}"} for name in "ab"]
    result = {"type": "function_call_output", "call_id": "a", "output": "the 09:15"}
    chat.append(
        {"role": "system", "content": "Be brief."},
        "Trains?",
        calls,
        result,
        "Hello?",
        format="openai_responses",
    )
    agent = scripted(client, token_budget=8000)
    await agent.say("ana", "look up a train")
    for text in ("Be brief.", "Trains?", "the 09:15", "outcome of this call is unknown", "Hello?"):
        assert last_request(agent).count(text) == 1
    assert questions(chat) == ["Trains?", "Hello?", "look up a train"]


async def test_a_forgotten_conversation_is_not_remembered(scripted, client, chat):
    agent = scripted(client)
    await agent.say("ana", "My code is 4711.")
    chat.forget()
    await agent.say("ana", "Hello")
    assert "code is" not in last_request(agent)
    assert questions(chat) == ["Hello"]


async def test_any_text_comes_back_unchanged(scripted, client):
    agent = scripted(client)
    own = await agent.say("ana", 'NUL \0, <|endoftext|>, {"langchain": 1}, 🚆 and half of one, \ud83d')
    await agent.say("ana", "thanks")
    assert agent.plain(agent.seen[-1])[:-1] == agent.plain(own)


async def test_an_async_client_is_refused_by_name(scripted, server, tenant):
    async with AsyncClient(server.address, tenant.key) as client:
        with pytest.raises(ConfigurationError, match="not AsyncConversation"):
            await scripted(client).say("ana", "Hello")


def test_importing_turnkeep_loads_no_installed_framework_and_nothing_of_the_servers():
    def loaded(module):
        program = f"import sys, {module}; print(*sys.modules)"
        return set(
            subprocess.check_output([sys.executable, "-c", program], env=environment(), text=True).split()
        )

    frameworks = {"agents", "langchain", "langchain_core", "langgraph", "pydantic_ai", "pydantic", "openai"}
    servers = {
        "turnkeep_server",
        "asyncpg",
        "cachetools",
        "cryptography",
        "httpx",
        "numpy",
        "tiktoken",
        "typer",
        "uvloop",
        "Stemmer",
    }
    assert loaded("turnkeep, turnkeep.integrations") & (frameworks | servers) == set()
