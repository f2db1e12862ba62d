"""WatchConversation."""

import asyncio
import base64
import gc
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc import StatusCode

from tests.api.calls import MIB, append, forget, user
from tests.api.chat_calls import Reply, Watch, create, text
from tests.api.memory_calls import call
from tests.harness import MASTER_KEY, refused, wait_until
from turnkeep.v1.memory_service_pb2_grpc import MemoryServiceStub
from turnkeep.v1.turn_pb2 import TURN_STATUS_DELETED, Turn
from turnkeep.v1.watch_pb2 import WatchConversationRequest
from turnkeep_server.cli.running import running_server
from turnkeep_server.cli.settings import Settings
from turnkeep_server.memory import watching


def kinds(events):
    return [(event.version, event.WhichOneof("change")) for event in events]


@pytest.mark.parametrize("watcher", [0, 1], ids=["same server", "other server"])
def test_each_kind_of_change_arrives_as_it_happens(two_stubs, watcher):
    stub = two_stubs[0]
    append(stub, user("before the watch"))
    watch = Watch(two_stubs[watcher])
    append(stub, user("a"), user("b"))
    assert [text(event.appended) for event in watch.take(2)] == ["a", "b"]
    reply = Reply(stub).write("é")
    assert watch.take(1)[0].chunk.text == "é"
    reply.write("!").finish()
    chunk, turn = watch.take(2)
    assert (chunk.chunk.turn_id, chunk.chunk.offset, chunk.chunk.text) == (turn.appended.id, 2, "!")
    call(stub, "EditTurn", seq=2, turn=user("A"))
    assert text(watch.take(1)[0].edited) == "A"
    call(stub, "DeleteTurn", seq=3)
    assert watch.take(1)[0].deleted_seq == 3
    call(stub, "SetHead", seq=0)
    assert kinds(watch.take(1)) == [(6, "head_seq")]
    call(stub, "UpdateConversation", conversation={"title": "new"})
    assert watch.take(1)[0].updated.title == "new"


def test_racing_writers_and_hopping_watchers_leave_no_gap_or_repeat(two_stubs):
    def write(number):
        stub = two_stubs[number % 2]
        for _ in range(10):
            append(stub, user("a"), user("b"))
            Reply(stub).write("1").write("2").write("3").finish()

    create(two_stubs[0])
    steady = [Watch(stub) for stub in two_stubs * 2]
    hopper, hopped = Watch(two_stubs[0]), []
    with ThreadPoolExecutor(4) as pool:
        writers = pool.map(write, range(4))
        while not (hopped and hopped[-1].version == 80):
            hopper.call.cancel()
            hopper = Watch(two_stubs[len(hopped) % 2], resume_token=hopper.token)
            if not hopper.events:
                hopper.read()
            hopped += hopper.events
        list(writers)
    assert all(watch.until(80) == hopped for watch in steady)
    assert Watch(two_stubs[1], after_version=0).until(80) == hopped
    assert [event.appended.seq for event in hopped if event.HasField("appended")] == list(range(1, 121))
    streamed = {}
    for event in hopped:
        if event.HasField("chunk"):
            streamed[event.chunk.turn_id] = streamed.get(event.chunk.turn_id, "") + event.chunk.text
        elif text(event.appended) == "123":
            assert streamed.pop(event.appended.id) == "123"
    assert not streamed


def test_a_watch_resumes_in_the_middle_of_a_large_append(two_stubs):
    append(two_stubs[0], *(user(str(number)) for number in range(600)))
    first = Watch(two_stubs[0], after_version=0)
    assert len(first.events) < 600
    rest = Watch(two_stubs[1], resume_token=first.token).take(600 - len(first.events))
    assert [event.appended.seq for event in first.events + rest] == list(range(1, 601))


def test_a_new_watcher_gets_a_reply_under_way_but_not_one_that_has_ended(stub):
    create(stub)
    Reply(stub).write("over").finish()
    reply = Reply(stub).write("under way")
    append(stub, user("later"))
    assert [(event.version, event.chunk.text) for event in Watch(stub).events] == [(2, "under way")]
    reply.finish()


def test_a_replay_has_no_deleted_or_edited_text(stub):
    append(stub, user("marker"))
    Reply(stub).write("marker").finish()
    call(stub, "EditTurn", seq=2, turn={"parts": [{"text": "marker again"}]})
    call(stub, "EditTurn", seq=1, turn=user("clean"))
    call(stub, "DeleteTurn", seq=2)
    events = Watch(stub, after_version=0).until(5)
    assert "marker" not in str(events) and events[1].appended.status == TURN_STATUS_DELETED


def test_forget_ends_watches_and_their_tokens_do_not_fit_a_new_conversation(two_stubs):
    watches = []
    for user_id in ("ana", "ben"):
        append(two_stubs[0], user("hello"), user_id=user_id)
        watches += [Watch(stub, user_id=user_id) for stub in two_stubs]
    forget(two_stubs[0], conversation_id="chat")
    forget(two_stubs[0], "ben", everything=True)
    append(two_stubs[0], user("a new life"))
    append(two_stubs[0], user("with the same id"))
    for watch in watches:
        with refused(StatusCode.NOT_FOUND):
            watch.read()
    with refused(StatusCode.NOT_FOUND):
        Watch(two_stubs[1], resume_token=watches[0].token)


def test_a_watch_ends_when_its_key_is_revoked(stub, database, tenant):
    create(stub)
    watch = Watch(stub)
    database.query("UPDATE turnkeep.api_keys SET revoked_at = now() WHERE tenant = $1", tenant.name)
    with refused(StatusCode.UNAUTHENTICATED):
        watch.read()


def test_a_start_that_the_conversation_has_not_reached_is_refused(stub):
    create(stub)
    with refused(StatusCode.FAILED_PRECONDITION):
        Watch(stub, after_version=1)
    with refused(StatusCode.INVALID_ARGUMENT):
        Watch(stub, resume_token="nonsense")


def test_a_watch_outlives_its_row_and_leaves_none_behind(two_stubs, database, tenant):
    create(two_stubs[0])
    watch = Watch(two_stubs[1])
    database.query("DELETE FROM turnkeep.watches WHERE tenant = $1", tenant.name)
    append(two_stubs[0], user("unannounced"))
    assert text(watch.take(1)[0].appended) == "unannounced"
    watch.call.cancel()
    wait_until(lambda: not database.query("SELECT FROM turnkeep.watches WHERE tenant = $1", tenant.name))


async def test_a_stalled_reader_is_told_and_loses_nothing(stub, database, tenant, monkeypatch):
    monkeypatch.setattr(watching, "STALL_SECONDS", 0.1)
    monkeypatch.setattr(gc, "freeze", lambda: None)
    append(stub, *[Turn(role="ROLE_USER", parts=[{"media": {"data": bytes(MIB)}}])] * 20)
    settings = Settings(
        database_url=database.url,
        master_key=base64.b64decode(MASTER_KEY),
        listen="127.0.0.1:0",
        summaries=False,
    )
    request = WatchConversationRequest(user_id="ana", conversation_id="chat", after_version=0)
    responses = []
    # With a fixed window, the channel does not buffer the whole conversation for its reader.
    async with (
        running_server(settings, None) as address,
        grpc.aio.insecure_channel(address, [("grpc.http2.bdp_probe", 0)]) as channel,
    ):
        watch = MemoryServiceStub(channel).WatchConversation(request, metadata=tenant.metadata)
        with pytest.raises(grpc.RpcError) as failure:
            async for response in watch:
                responses.append(response)
                await asyncio.sleep(0.5)
    assert failure.value.code() == StatusCode.RESOURCE_EXHAUSTED and "resume" in failure.value.details()
    events = [event for response in responses for event in response.events]
    events += Watch(stub, resume_token=responses[-1].resume_token).take(20 - len(events))
    assert [event.appended.seq for event in events] == list(range(1, 21))
