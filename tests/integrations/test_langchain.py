import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, ModelRetryMiddleware, PIIMiddleware
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from tests.integrations.scripted.langchain import Scripted
from turnkeep import text_of

THREAD = {"configurable": {"thread_id": "1"}}
ONE_LOOKUP = ["look up a train", "", "", "", "Done."]


def texts(chat):
    return [text_of(turn) for turn in chat.list_turns()]


def run(scripted, *messages):
    return scripted.agent.invoke({"messages": list(messages)}, THREAD, context="ana")["messages"]


def test_a_retried_model_call_stores_nothing_twice(client, chat):
    scripted = Scripted(client, [ModelRetryMiddleware(initial_delay=0)])
    scripted.script += [TimeoutError(), None, TimeoutError()]
    run(scripted, "look up a train")
    assert len(scripted.seen) == 4
    assert texts(chat) == ONE_LOOKUP


def test_a_failed_run_can_be_sent_again_or_resumed(client, chat):
    scripted = Scripted(client, checkpointer=InMemorySaver())
    scripted.script += [TimeoutError(), None, TimeoutError()]
    for _ in range(2):
        with pytest.raises(TimeoutError):
            run(scripted, HumanMessage("look up a train", id="from-the-browser"))
    scripted.agent.invoke(None, THREAD, context="ana")
    assert texts(chat) == ONE_LOOKUP


@pytest.mark.parametrize(
    "passed_back",
    [list, lambda own: [(m.type, m.text) for m in own if m.text and m.type != "tool"]],
    ids=["as returned", "as a browser holds it"],
)
def test_history_that_is_passed_back_is_not_stored_again(client, chat, passed_back):
    scripted = Scripted(client)
    messages = run(scripted, "look up a train")
    for _ in range(2):
        messages = run(scripted, *passed_back(messages), "yes")
    assert texts(chat) == [*ONE_LOOKUP, "yes", "Done.", "yes", "Done."]


def test_a_system_message_that_comes_with_every_run_is_paid_for_once(client, chat):
    scripted = Scripted(client)
    prompt = "Be brief. " * 100
    for question in ("one", "two", "three"):
        run(scripted, ("system", prompt), question)
    shown = [text_of(turn) for turn in chat.get_context(token_budget=800).turns]
    assert shown.count(prompt) == 1 and "one" in shown


@pytest.mark.parametrize("deleted", [[3], [4], [3, 4], [1, 2, 3, 4]])
def test_history_that_is_passed_back_brings_no_deleted_turn_back(client, chat, deleted):
    scripted = Scripted(client)
    copy = [("user", "one"), ("assistant", "Done."), ("user", "two"), ("assistant", "Done.")]
    run(scripted, *copy[:3])
    for seq in deleted:
        chat.delete_turn(seq)
    left = texts(chat)
    run(scripted, *copy, "three")
    assert texts(chat) == [*left, "three", "Done."]


def test_history_that_turnkeep_lacks_is_imported_however_long(client, chat):
    history = [(role, f"{role} {number}") for number in range(600) for role in ("user", "assistant")]
    run(Scripted(client), *history, "Hello")
    assert texts(chat) == [text for _, text in history] + ["Hello", "Done."]


def test_a_checkpointer_neither_repeats_turns_nor_brings_forgotten_ones_back(client, chat):
    scripted = Scripted(client, checkpointer=InMemorySaver())
    run(scripted, "look up a train")
    run(scripted, "yes")
    assert texts(chat) == [*ONE_LOOKUP, "yes", "Done."]
    chat.forget()
    run(scripted, "Hello")
    assert texts(chat) == ["Hello", "Done."]


def test_replies_that_share_an_id_are_all_kept(client, chat):
    scripted = Scripted(client)
    scripted.script += [AIMessage(text, id="chatcmpl-1") for text in ("One.", "Two.")]
    run(scripted, "a")
    run(scripted, "b")
    assert texts(chat) == ["a", "One.", "b", "Two."]


def test_what_other_middleware_redacts_is_never_stored(client, chat):
    scripted = Scripted(client, [PIIMiddleware("email", apply_to_output=True)])
    scripted.script.append(AIMessage("Sent to ana@example.com."))
    run(scripted, "I am ana@example.com.")
    assert len(texts(chat)) == 2
    assert "example.com" not in str(list(chat.list_turns()))


def test_a_call_is_stored_as_its_reviewer_left_it(client, chat):
    scripted = Scripted(client, [HumanInTheLoopMiddleware({"trains": True})], InMemorySaver())
    run(scripted, "look up a train")
    edit = {"type": "edit", "edited_action": {"name": "trains", "args": {"city": "Faro", "question": ""}}}
    resumed = scripted.agent.invoke(
        Command(resume={"decisions": [edit, {"type": "approve"}]}), THREAD, context="ana"
    )
    assert texts(chat) == ONE_LOOKUP
    assert "Faro 09:15" in str(scripted.seen[-1])
    assert scripted.plain(scripted.seen[-1]) == scripted.plain(resumed["messages"][:-1])


def test_a_call_with_broken_arguments_is_answered_before_the_next_request(client):
    scripted = Scripted(client)
    good = {"name": "trains", "args": {"city": "Faro", "question": ""}, "id": "good"}
    scripted.script.append(
        AIMessage("", tool_calls=[good], invalid_tool_calls=[good | {"args": "{", "id": "bad"}])
    )
    run(scripted, "Trains?")
    run(scripted, "thanks")
    for request in scripted.seen[1:]:
        assert sorted(message.tool_call_id for message in request if message.type == "tool") == [
            "bad",
            "good",
        ]


def test_a_streamed_run_shows_only_its_own_messages(client, chat):
    scripted = Scripted(client)
    run(scripted, "look up a train")
    stream = scripted.agent.stream({"messages": ["yes"]}, context="ana", stream_mode="messages")
    assert [message.text for message, _ in stream] == ["Done."]
    assert texts(chat) == [*ONE_LOOKUP, "yes", "Done."]
