"""Reply policies, leases and streamed replies."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from grpc import StatusCode

from tests.api.calls import MIB, append, append_request, assistant, forget, get_context, tool_calls, user
from tests.api.chat_calls import POLICIES, Reply, create, keep, list_turns, path_texts, release, take, text
from tests.api.memory_calls import call
from tests.harness import earlier, refused, wait_until
from turnkeep.v1.turn_pb2 import TURN_STATUS_COMPLETE, TURN_STATUS_INTERRUPTED


@pytest.fixture
def rows(database, tenant):
    return lambda table: database.query(f"SELECT * FROM turnkeep.{table} WHERE tenant = $1", tenant.name)


@pytest.fixture
def let_time_pass(database, tenant):
    def run_out():
        leases = f"UPDATE turnkeep.conversations SET {earlier('lease_until', '1 day')} WHERE tenant = $1"
        database.query(leases, tenant.name)
        database.query("UPDATE turnkeep.replies SET due_at = now() WHERE tenant = $1", tenant.name)

    return run_out


def test_under_reject_exactly_one_of_two_racing_tabs_wins(two_stubs):
    for name in map(str, range(20)):
        create(two_stubs[0], name, reply_policy=POLICIES["reject"])
        tabs = [
            stub.AppendTurn.future(append_request(user(tab), conversation_id=name, lease=take(tab)))
            for stub, tab in zip(two_stubs, "ab", strict=True)
        ]
        codes = [tab.code() for tab in tabs]
        assert set(codes) == {StatusCode.OK, StatusCode.ABORTED}
        assert path_texts(two_stubs[0], conversation_id=name) == ["ab"[codes.index(StatusCode.OK)]]


def test_under_queue_tabs_finish_in_order_without_interleaving(two_stubs, rows):
    def exchange(number):
        stub, name = two_stubs[number % 2], str(number)
        append(stub, user(f"q{name}"), lease=take(name))
        Reply(stub, lease=release(name)).write("a", name).finish()

    create(two_stubs[0], reply_policy=POLICIES["queue"])
    call(two_stubs[0], "UpdateLease", lease=take("first"))
    with ThreadPoolExecutor(4) as pool:
        tabs = []
        for number in range(4):
            tabs.append(pool.submit(exchange, number))
            wait_until(lambda: len(rows("waiters")) == len(tabs), "the tab to queue")
        call(two_stubs[1], "UpdateLease", lease=release("first"))
    assert [tab.result() for tab in tabs] == [None] * 4
    assert path_texts(two_stubs[0]) == [kind + str(number) for number in range(4) for kind in "qa"]


def test_a_crashed_holder_blocks_nobody_and_is_refused_when_it_returns(two_stubs, let_time_pass):
    first, second = two_stubs
    create(first, reply_policy=POLICIES["reject"])
    question = user("one", id="one")
    append(first, question, lease=take("a"))
    assert append(second, question, lease=take("a")).seqs == [1]
    for blocked in (
        lambda: append(second, user("two")),
        lambda: call(second, "SetHead", seq=0),
        lambda: Reply(second),
    ):
        with refused(StatusCode.ABORTED) as failure:
            blocked()
        assert failure.reason == "REPLY_IN_PROGRESS"
    let_time_pass()
    append(first, assistant("slow, but nobody else came"), lease=keep("a"))
    let_time_pass()
    append(second, user("two"))
    for late in (
        lambda: append(first, assistant("late"), lease=release("a")),
        lambda: Reply(first, lease=keep("a")),
    ):
        with refused(StatusCode.ABORTED) as failure:
            late()
        assert failure.reason == "LEASE_LOST"
    assert len(path_texts(first)) == 3


def test_a_reply_whose_lease_has_passed_to_another_is_refused_and_kept_aside(two_stubs):
    first, second = two_stubs
    append(first, user("one"))
    reply = Reply(first).write("so far")
    policy = {"reply_policy": POLICIES["reject"]}
    call(first, "UpdateConversation", conversation=policy, update_mask={"paths": list(policy)})
    append(second, user("two"), lease=take("b"))
    with refused(StatusCode.ABORTED) as failure:
        reply.write("more")
    assert failure.reason == "LEASE_LOST"
    assert (path_texts(first), path_texts(first, all_branches=True)[2:]) == (["one", "two"], ["so far"])
    assert call(first, "GetConversation").conversation.replying


@pytest.mark.parametrize("policy", ["reject", "queue"])
def test_a_release_that_overtakes_the_end_of_its_reply_lets_nobody_in_before_it(two_stubs, rows, policy):
    first, second = two_stubs
    create(first, reply_policy=POLICIES[policy])
    append(first, user("one"), lease=take("a"))
    reply = Reply(first, lease=keep("a")).write("so far")
    call(first, "UpdateLease", lease=release("a"))
    request = append_request(user("two", id="two"), lease=take("b"))
    early = second.AppendTurn.future(request)
    wait_until(lambda: early.done() or rows("waiters"), "the second message to be turned away")
    reply.finish()
    assert early.code() == (StatusCode.OK if policy == "queue" else StatusCode.ABORTED)
    second.AppendTurn(request)
    assert path_texts(first) == ["one", "so far", "two"]


def test_a_reply_gets_its_seq_at_the_end_and_is_then_an_ordinary_turn(two_stubs):
    first, second = two_stubs
    append(first, user("one"))
    reply = Reply(first, turn={"id": "r", "model": "m"}).write("Hel", "", "lo\0é")
    assert get_context(second).version == 1 and call(second, "GetConversation").conversation.replying
    with refused(StatusCode.ALREADY_EXISTS):
        Reply(second, turn={"id": "r"})
    append(second, user("two"))
    assert reply.finish(turn={"metadata": {"k": "v"}}).seq == 3
    turn = get_context(second).turns[2]
    assert (text(turn), turn.model, turn.metadata, turn.status) == (
        "Hello\0é",
        "m",
        {"k": "v"},
        TURN_STATUS_COMPLETE,
    )
    assert append(second, assistant("Hello\0é", id="r")).seqs == [3]


def test_the_models_whole_message_replaces_the_chunks(stub):
    append(stub, user("one"))
    Reply(stub).write("Let me look.").finish(turn=tool_calls("a"))
    assert list_turns(stub)[1].parts == tool_calls("a").parts


def test_a_reply_does_not_take_the_head_from_a_branch_chosen_meanwhile(stub):
    append(stub, user("one"))
    reply = Reply(stub).write("to one")
    append(stub, user("edited"), parent_seq=0)
    assert (reply.finish().head_seq, get_context(stub).head_seq) == (2, 2)
    call(stub, "SetHead", seq=1, to_leaf=True)
    assert path_texts(stub) == ["one", "to one"]


@pytest.mark.parametrize("how", ["cancel", "close", "oversized chunk", "bad finish", "silence"])
def test_acknowledged_chunks_survive_their_writer(stub, how):
    create(stub, reply_policy=POLICIES["queue"])
    reply = Reply(stub, lease=take("a", seconds=1 if how == "silence" else 0)).write("a", "b", "c")
    {
        "cancel": reply.call.cancel,
        "close": reply.close,
        "oversized chunk": lambda: reply.send(chunk="x" * (MIB + 1)),
        "bad finish": lambda: reply.send(finish={"turn": user("not a reply")}),
        "silence": lambda: None,
    }[how]()
    append(stub, user("next"))
    assert [(text(turn), turn.status) for turn in list_turns(stub)] == [
        ("abc", TURN_STATUS_INTERRUPTED),
        ("next", TURN_STATUS_COMPLETE),
    ]


def test_acknowledged_chunks_survive_their_server(start_server, stub, tenant, let_time_pass):
    doomed = start_server()
    for name in ("chat", "quiet"):
        create(stub, name, reply_policy=POLICIES["reject"])
    replies = [
        Reply(doomed.stub(tenant), conversation_id=name).write("a", "b", "c") for name in ("chat", "quiet")
    ]
    doomed.kill()
    let_time_pass()
    append(stub, user("next"))
    assert path_texts(stub) == ["abc", "next"]
    (turn,) = wait_until(lambda: list_turns(stub, conversation_id="quiet"), "the sweep")
    assert (turn.id, text(turn), turn.status) == (replies[1].turn_id, "abc", TURN_STATUS_INTERRUPTED)


def test_a_reply_without_text_leaves_nothing_when_interrupted(stub):
    create(stub)
    assert Reply(stub).finish(interrupted=True).seq == 0
    assert not list_turns(stub) and not call(stub, "GetConversation").conversation.replying


def test_chunks_are_encrypted_stored_once_and_deleted_after_the_end(stub, rows, let_time_pass):
    create(stub)
    reply = Reply(stub)
    for _ in range(50):
        reply.write("marker" * 10)
    stored = b"".join(row["body"] for row in rows("chunks"))
    assert b"marker" not in stored and 3000 < len(stored) < 2 * 3000
    reply.finish()
    let_time_pass()
    wait_until(lambda: not rows("chunks") and not rows("replies"), "the sweep")
    assert path_texts(stub) == ["marker" * 500]


def test_a_reply_cannot_write_behind_a_forget(stub, rows):
    create(stub)
    reply = Reply(stub).write("secret")
    forget(stub, conversation_id="chat")
    with refused(StatusCode.NOT_FOUND):
        reply.write("more")
    assert not rows("chunks") and not rows("replies") and not rows("turns")
