import asyncio
import random

import pytest
from agents import Agent, Runner, RunState, SessionSettings, SQLiteSession, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call

from tests.integrations.scripted.openai_agents import Scripted
from turnkeep import FailedPrecondition
from turnkeep.integrations.openai_agents import TurnkeepSession

# Not a sendable history, which a faithful read must not mend.
ITEMS = [
    {"role": "user", "content": "Hello"},
    {"role": "system", "content": [{"type": "input_text", "text": "Be brief."}]},
    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"},
    {"type": "function_call", "call_id": "a", "name": "trains", "arguments": "{not json", "status": None},
    {"type": "function_call_output", "call_id": "never made", "output": "09:15"},
    {"type": "not_invented_yet", "number": 2**53 + 1},
]


async def test_any_series_of_operations_answers_as_the_sdks_own_session_does(chat):
    ours, theirs, chance = TurnkeepSession(chat), SQLiteSession("chat"), random.Random(7)
    for _ in range(200):
        [(operation, *arguments)] = chance.choices(
            [
                ("add_items", chance.choices(ITEMS, k=chance.randrange(4))),
                ("get_items", chance.choice([None, 0, 1, 2, 100])),
                ("pop_item",),
                ("clear_session",),
            ],
            [10, 10, 10, 1],
        )
        assert await getattr(ours, operation)(*arguments) == await getattr(theirs, operation)(*arguments)
    theirs.close()


async def test_many_items_and_a_huge_one_come_back_whole(chat):
    session = TurnkeepSession(chat)
    items = [{"role": "user", "content": str(number)} for number in range(1100)]
    image = {"type": "input_image", "image_url": "data:image/png;base64," + "A" * 5_000_000}
    items.append({"role": "user", "content": [image]})
    await session.add_items(items)
    assert await session.get_items() == items
    assert await session.pop_item() == items[-1]


async def test_a_popped_item_is_erased_and_goes_to_one_caller(chat):
    session = TurnkeepSession(chat)
    await session.add_items([{"role": "user", "content": text} for text in "abcd"])
    popped = await asyncio.gather(*(session.pop_item() for _ in range(3)))
    assert sorted(item["content"] for item in popped) == ["b", "c", "d"]
    assert [bool(turn.parts) for turn in chat.list_turns(all_branches=True)] == [True, False, False, False]


async def test_a_limit_reads_what_is_stored_even_under_a_budget(chat):
    await TurnkeepSession(chat).add_items(ITEMS)
    assert await TurnkeepSession(chat, token_budget=20).get_items(limit=6) == ITEMS
    assert await TurnkeepSession(chat, session_settings=SessionSettings(limit=2)).get_items() == ITEMS[-2:]


async def test_a_faithful_read_takes_other_writers_text_and_refuses_their_tool_calls(chat):
    chat.append("Hello")
    assert await TurnkeepSession(chat).get_items() == [{"role": "user", "content": "Hello"}]
    call = {"type": "tool_use", "id": "a", "name": "trains", "input": {}}
    chat.append({"role": "assistant", "content": [call]}, format="anthropic")
    with pytest.raises(FailedPrecondition, match=r"turn 2 .* token_budget"):
        await TurnkeepSession(chat).pop_item()
    assert chat.get_context().head_seq == 2


@pytest.mark.parametrize("budget", [{}, {"token_budget": 4000}])
async def test_a_run_resumed_after_approval_stores_each_item_once(chat, budget):
    @function_tool(needs_approval=True)
    def book():
        return "Booked."

    model = ScriptedModel([[function_call("book", "{}", call_id="a")], [assistant_message("Done.")]])
    agent = Agent("trains", model=model, tools=[book])
    paused = await Runner.run(agent, "Book it.", session=TurnkeepSession(chat, **budget))
    state = await RunState.from_string(agent, paused.to_state().to_string())
    state.approve(*state.get_interruptions())
    await Runner.run(agent, state, session=TurnkeepSession(chat, **budget))
    kinds = [item.get("role") or item["type"] for item in await TurnkeepSession(chat).get_items()]
    assert kinds == ["user", "function_call", "function_call_output", "assistant"]


async def test_a_streamed_run_is_stored(client):
    scripted = Scripted(client)
    result = Runner.run_streamed(scripted.agent, "look up a train", session=scripted.session("ana"))
    async for _ in result.stream_events():
        pass
    assert await scripted.session("ana").get_items() == result.to_input_list()
