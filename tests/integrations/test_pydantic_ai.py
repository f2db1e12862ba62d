from dataclasses import replace

import pytest
from pydantic_ai import (
    DeferredToolRequests,
    DeferredToolResults,
    InstructionPart,
    ModelMessagesTypeAdapter,
    ModelRetry,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturn,
    UserPromptPart,
    capture_run_messages,
)
from pydantic_ai.capabilities import ProcessHistory

from tests.integrations.scripted import PROMPT
from tests.integrations.scripted.pydantic_ai import PICTURE, Scripted
from turnkeep import text_of
from turnkeep.integrations.pydantic_ai import load_messages

ONE_LOOKUP = ["look up a train", "", "", "", "Done."]


def texts(chat):
    return [text_of(turn) for turn in chat.list_turns()]


async def test_whole_messages_come_back_equal(client, chat):
    own = await Scripted(client).say("ana", "look up a train", image=True)
    assert load_messages(chat) == [replace(own[0], parts=own[0].parts[1:]), *own[1:]]


@pytest.mark.parametrize("which", ["all_messages_json", "new_messages_json"])
async def test_history_that_is_passed_back_is_not_stored_again(client, chat, which):
    agent = Scripted(client).agent
    result = await agent.run("look up a train", deps="ana")
    for _ in range(2):
        history = ModelMessagesTypeAdapter.validate_json(getattr(result, which)())
        result = await agent.run("yes", deps="ana", message_history=history)
    assert texts(chat) == [*ONE_LOOKUP, "yes", "Done.", "yes", "Done."]


async def test_quoted_pins_are_not_imported_with_a_history(client, chat):
    agent = Scripted(client, token_budget=500).agent
    chat.append("I am allergic to peanuts.", pinned=True)
    chat.append(["about trains " * 40] * 10)
    result = await agent.run("Hello", deps="ana")
    assert "peanuts" in str(result.all_messages())
    await agent.run("Again", deps="bo", message_history=result.all_messages())
    imported = str(texts(client.conversation("bo", "chat")))
    assert "Hello" in imported and "peanuts" not in imported


async def test_a_failed_run_that_is_resumed_stores_nothing_twice(client, chat):
    scripted = Scripted(client)
    scripted.script += [TimeoutError(), None, TimeoutError()]
    prompt, history = "look up a train", []
    for _ in range(2):
        with capture_run_messages() as captured, pytest.raises(TimeoutError):
            await scripted.agent.run(prompt, deps="ana", message_history=history)
        prompt, history = None, captured
    await scripted.agent.run(deps="ana", message_history=history)
    assert texts(chat) == ONE_LOOKUP


async def test_retries_of_a_tool_and_of_the_output_are_kept_once(client, chat):
    scripted = Scripted(client)
    scripted.script += [[ToolCallPart("trains", "{")], [TextPart("Perhaps.")]]

    @scripted.agent.output_validator
    def firm(text):
        if text == "Perhaps.":
            raise ModelRetry("Be firm.")
        return text

    own = await scripted.say("ana", "Trains?")
    assert len(texts(chat)) == len(own) == 6
    assert scripted.plain(load_messages(chat)) == scripted.plain(own)


async def test_the_model_gets_the_current_prompt_and_instructions_once(client, chat):
    scripted = Scripted(client)
    for instructions in ("In English.", "In Portuguese."):
        await scripted.agent.run("look up a train", deps="ana", instructions=instructions)
    assert scripted.instructions == ["In English."] * 2 + ["In Portuguese."] * 2
    for request in scripted.seen:
        parts = [part for message in request for part in message.parts]
        assert [part.content for part in parts if isinstance(part, SystemPromptPart)] == [PROMPT]
        assert parts[0].content == PROMPT
    assert texts(chat) == ONE_LOOKUP * 2


async def test_a_deferred_call_is_resumed_from_what_is_stored(client, chat):
    scripted = Scripted(client)
    scripted.script.append([ToolCallPart("book", {}, "a")])

    @scripted.agent.tool_plain(requires_approval=True)
    def book():
        return "Booked."

    await scripted.agent.run("Book it.", deps="ana", output_type=[str, DeferredToolRequests])
    approval = DeferredToolResults(approvals={"a": True})
    await scripted.agent.run(deps="ana", message_history=load_messages(chat), deferred_tool_results=approval)
    assert texts(chat) == ["Book it.", "", "", "Done."]
    assert scripted.seen[-1][-1].parts[0].content == "Booked."


async def test_structured_output_leaves_a_history_that_the_next_run_continues(client, chat):
    scripted, history = Scripted(client), None
    for number in range(3):
        scripted.script.append([ToolCallPart("final_result", {"response": number}, "same")])
        result = await scripted.agent.run("How many?", deps="ana", output_type=int, message_history=history)
        history = result.all_messages() if number else None
    assert texts(chat) == ["How many?", "", ""] * 3


async def test_what_an_earlier_capability_redacts_is_never_stored(client, chat):
    def hidden(part):
        return (
            replace(part, content=part.content.replace("code 4711", "#"))
            if isinstance(part, UserPromptPart)
            else part
        )

    redact = ProcessHistory(lambda messages: [replace(m, parts=[*map(hidden, m.parts)]) for m in messages])
    await Scripted(client, [redact]).say("ana", "look up code 4711")
    assert texts(chat) == ["look up #", *ONE_LOOKUP[1:]]
    assert "code 4711" not in str(list(chat.list_turns()))


async def test_a_streamed_run_is_stored(client, chat):
    async with Scripted(client).agent.run_stream("Hello", deps="ana") as result:
        assert await result.get_output() == "Done."
    assert texts(chat) == ["Hello", "Done."]


async def test_a_run_with_no_prompt_speaks_first(client, chat):
    scripted = Scripted(client)
    scripted.script += [[TextPart("Welcome.")], [TextPart("Still there?")]]
    for _ in range(2):
        await scripted.agent.run(deps="ana")
    assert texts(chat) == ["Welcome.", "Still there?"]


async def test_a_request_that_the_framework_annotated_can_be_sent_again(client, chat):
    scripted = Scripted(client)
    scripted.script.append(TimeoutError())
    options = {"deps": "ana", "model_settings": {"thinking": "high"}}
    options["instructions"] = InstructionPart("In English.", name="language", on_change="append")
    with capture_run_messages() as captured, pytest.raises(TimeoutError):
        await scripted.agent.run("Hello", **options)
    assert "instruction-baseline" in [part.part_kind for part in captured[-1].parts]
    await scripted.agent.run(message_history=captured, **options)
    assert texts(chat) == ["Hello", "Done."]


async def test_a_tools_structured_result_and_extra_content_come_back(client, chat):
    scripted = Scripted(client)
    scripted.script.append([ToolCallPart("ticket", {})])

    @scripted.agent.tool_plain
    def ticket():
        return ToolReturn({"seat": 2**53 + 1, "code": PICTURE}, content=["Show this:", PICTURE], metadata=[1])

    own = await scripted.say("ana", "My ticket?")
    assert load_messages(chat)[1:] == own[1:]
