"""The Python client's history, exchanges, streamed replies, watches, notes, facts and projects."""

import asyncio

import pytest

import turnkeep
from turnkeep import Turn, text_of
from turnkeep.v1.turn_pb2 import TURN_STATUS_COMPLETE, TURN_STATUS_INTERRUPTED


def texts(turns):
    return [text_of(turn) for turn in turns]


def test_conversations_are_described_and_listed_across_pages(client):
    for name in "abc":
        client.conversation("ana", name).create(title=name, metadata={"odd": str(name != "b")})
    chat = client.conversation("ana", "a")
    assert chat.create(title="other", exist_ok=True).title == "a"
    updated = chat.update(title="")
    assert (updated.title, updated.metadata) == ("", {"odd": "True"})
    listing = client.user("ana").list_conversations(metadata={"odd": "True"}, page_size=1)
    assert [each.conversation_id for each in listing] == ["a", "c"]
    assert len(list(listing.pages())) == 2 and listing.page().next_page_token


def test_regenerate_edit_and_undo(client):
    chat = client.conversation("ana", "trip")
    chat.append("Where to?")
    chat.append("Lisbon.", role="assistant")
    chat.append("Porto.", role="assistant", parent_seq=1)
    assert texts(chat.list_alternatives(3, page_size=1)) == ["Lisbon.", "Porto."]
    chat.set_head(2)
    chat.edit_turn(2, "Faro.")
    chat.delete_turn(1)
    assert texts(chat.list_turns(newest_first=True, page_size=1)) == ["Faro.", ""]
    assert text_of(chat.get_turn(3)) == "Porto."


def test_a_turn_over_4_mib_arrives_whole_by_every_route(client):
    chat = client.conversation("ana", "trip")
    large = Turn(role="ROLE_USER", parts=[{"text": "scan"}, {"media": {"data": bytes(5 << 20)}}])
    chat.append(large)
    routes = [chat.get_turn(1), *chat.list_turns(), next(chat.watch(0)).appended, chat.search("scan")[0].turn]
    assert [turn.parts == large.parts for turn in routes] == [True] * 4


def test_an_exchange_holds_the_conversation_until_it_ends(two_clients):
    chat, other_tab = (client.conversation("ana", "trip") for client in two_clients)
    chat.create(reply_policy="reject")
    with chat.exchange() as mine:
        mine.append_and_get_context("Where to?")
        with mine.stream_reply(model="m") as reply:
            for piece in ("x" * 100, None, "é" * 600_000):
                reply.write(piece)
        mine.renew()
        with pytest.raises(turnkeep.Aborted), other_tab.exchange() as theirs:
            theirs.append("Hello?")
    other_tab.append("Hello?")
    assert texts(chat.list_turns()) == ["Where to?", "x" * 100 + "é" * 600_000, "Hello?"]
    assert (chat.get_turn(reply.seq).id, chat.get_turn(reply.seq).model) == (reply.turn_id, "m")


def test_a_reply_ends_with_the_providers_message_or_as_interrupted(client):
    chat = client.conversation("ana", "trip", format="openai_chat")
    chat.create()
    with chat.stream_reply() as reply:
        reply.write("Lis")
        reply.finish({"role": "assistant", "content": "Lisbon."})
    with pytest.raises(ZeroDivisionError), chat.stream_reply() as reply:
        reply.write("Por")
        raise ZeroDivisionError
    assert [(text_of(turn), turn.status) for turn in chat.list_turns()] == [
        ("Lisbon.", TURN_STATUS_COMPLETE),
        ("Por", TURN_STATUS_INTERRUPTED),
    ]
    with pytest.raises(turnkeep.NotFound), chat.stream_reply() as reply:
        chat.forget()
        reply.write("late")
        reply.flush()


def test_a_watch_resumes_by_itself_after_a_restart(start_server, tenant, client):
    server, chat = start_server(), client.conversation("ana", "trip")
    chat.append("one")
    with turnkeep.Client(server.address, api_key=tenant.key) as watcher:
        events = watcher.conversation("ana", "trip").watch(0)
        assert text_of(next(events).appended) == "one"
        server.kill()
        chat.append("two")
        server.launch()
        assert text_of(next(events).appended) == "two"
        chat.forget()
        with pytest.raises(turnkeep.NotFound):
            next(events)


async def test_a_cancelled_task_interrupts_its_reply_and_frees_the_queue(async_client):
    chat = async_client.conversation("ana", "trip")
    await chat.create(reply_policy="queue")

    async def answer():
        async with chat.exchange() as mine:
            await mine.append("Where to?")
            async with mine.stream_reply() as reply:
                for _ in range(100):
                    await reply.write("x")
                await asyncio.Event().wait()

    task = asyncio.create_task(answer())
    async for event in chat.watch(0):
        if event.chunk.offset + len(event.chunk.text) == 100:
            break
    waiting = asyncio.create_task(chat.append("Stop."))
    task.cancel()
    await waiting
    await asyncio.wait([task])
    assert [text_of(turn) async for turn in chat.list_turns()] == ["Where to?", "x" * 100, "Stop."]


def test_pins_decisions_and_summaries(client):
    chat = client.conversation("ana", "trip")
    chat.append("Lisbon", "Porto")
    chat.pin(1)
    chat.pin(2)
    chat.unpin(1)
    decision = chat.add_decision("Go by train.")
    pins = chat.get_pins()
    assert (pins.pinned_seqs, pins.decisions[0].text) == ([2], "Go by train.")
    assert chat.delete_decision(decision.id) and chat.get_summary() is None
    assert chat.put_summary("Two cities.", through_seq=1) == chat.get_summary()
    assert client.user("ana").search("Porto")[0].seq == 2


def test_facts_and_projects(client):
    ana, project = client.user("ana"), client.project("launch")
    client.conversation("ana", "trip").append("I am vegan.")
    ana.set_facts_enabled(True)
    diet, seat = ana.add_fact("Vegan.", source=("trip", 1)), ana.add_fact("Aisle seat.")
    ana.update_fact(seat.id, "Window seat.")
    assert [fact.text for fact in ana.list_facts(page_size=1)] == ["Vegan.", "Window seat."]
    assert diet.source.seq == 1 and ana.delete_fact(diet.id)

    for name in ("ana", "ben"):
        project.add_member(name)
    project.promote_fact("ana", "deadline", "3 May")
    assert list(project.list_members(page_size=1)) == ["ana", "ben"]
    assert [fact.text for fact in project.list_facts("ben")] == ["3 May"]
    assert project.delete_fact("ben", "deadline") and project.remove_member("ben") and project.delete()


def test_a_streamed_answer_of_several_items_is_appended_and_then_finished(client):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": []}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "content": "Because."}
    chat = client.conversation("ana", "chat", format="openai_responses")
    chat.create(reply_policy="reject")
    with chat.exchange() as mine:
        mine.append("Why?")
        with mine.stream_reply() as reply:
            reply.write("Because.")
            mine.append(reasoning)
            reply.finish(message)
    assert chat.get_context().request["input"][1:] == [reasoning, message]
