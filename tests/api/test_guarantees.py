"""Durable, Ordered, Once, Fresh, Private, Erased and Sealed, with two processes on one database."""

import base64
import contextlib
import itertools
import secrets
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc import StatusCode

from tests.api.calls import (
    append,
    append_request,
    assistant,
    forget,
    get_context,
    seqs,
    texts,
    tool_calls,
    tool_result,
    user,
)
from tests.harness import refused, wait_until
from turnkeep.v1.memory_pb2 import StreamContextRequest
from turnkeep.v1.turn_pb2 import Part


def numbered(count):
    return [user(f"turn {number}") for number in range(1, count + 1)]


def warm(stubs, **ids):
    for stub in stubs:
        get_context(stub, **ids)


def test_durable_every_acknowledged_turn_survives_a_killed_server(start_server, stub, tenant):
    doomed = start_server()
    acknowledged = {f"chat {number}": {} for number in range(8)}

    def write(conversation_id):
        writer = doomed.stub(tenant)
        with contextlib.suppress(grpc.RpcError):
            for text in map(str, itertools.count()):
                seq = append(writer, user(text), conversation_id=conversation_id).seqs[0]
                acknowledged[conversation_id][seq] = text

    with ThreadPoolExecutor(8) as pool:
        writers = pool.map(write, acknowledged)
        try:
            wait_until(lambda: all(len(turns) >= 10 for turns in acknowledged.values()))
        finally:
            doomed.kill()
        list(writers)
    for conversation_id, turns in acknowledged.items():
        context = get_context(stub, conversation_id=conversation_id, token_budget=1_000_000)
        assert turns.items() <= dict(zip(seqs(context), texts(context), strict=True)).items()


async def test_durable_an_append_is_not_acknowledged_before_it_commits(stub, gate):
    append(stub, user("first"))
    await gate.close_at(2)
    held = stub.AppendTurn.future(append_request(user("second")))
    gate.wait_for(1)
    assert texts(get_context(stub)) == ["first"]
    assert not held.done()
    await gate.open()
    assert held.result().seqs == [2]


async def test_ordered_turn_11_waits_for_a_slow_writer_of_turn_10(two_stubs, gate):
    append(two_stubs[0], *numbered(9))
    await gate.close_at(10)
    slow = two_stubs[0].AppendTurn.future(append_request(user("slow")))
    gate.wait_for(1)
    quick = two_stubs[1].AppendTurn.future(append_request(user("quick")))
    gate.wait_for(2)
    for stub in two_stubs:
        assert seqs(get_context(stub)) == list(range(1, 10))
    await gate.open()
    assert (slow.result().seqs, quick.result().seqs) == ([10], [11])
    for stub in two_stubs:
        assert texts(get_context(stub))[9:] == ["slow", "quick"]


def test_ordered_racing_writers_leave_no_gap_and_no_reader_sees_one(two_stubs):
    def write(number):
        pair = user(f"question {number}"), assistant(f"answer {number}")
        response = append(two_stubs[number % 2], *pair, context={})
        first, second = response.seqs
        assert second == first + 1
        assert seqs(response.context) == list(range(1, response.context.head_seq + 1))
        assert texts(response.context)[first - 1 : second] == [f"question {number}", f"answer {number}"]
        return response.seqs

    with ThreadPoolExecutor(12) as pool:
        assert sorted(itertools.chain(*pool.map(write, range(120)))) == list(range(1, 241))
    assert get_context(two_stubs[0]) == get_context(two_stubs[1])


def test_ordered_by_seq_while_the_clock_stands_still_or_steps_back(two_stubs):
    times = [1_700_000_000 - 60 * max(0, number - 50) for number in range(100)]
    for number, seconds in enumerate(times):
        append(two_stubs[number % 2], user(str(number), created_at={"seconds": seconds}))
    context = get_context(two_stubs[0])
    assert texts(context) == [str(number) for number in range(100)]
    assert [turn.created_at.seconds for turn in context.turns] == times


async def test_ordered_of_two_writers_that_expect_one_head_one_commits_whole(two_stubs, gate):
    append(two_stubs[0], *numbered(7))
    await gate.close_at(8)
    racers = []
    for stub, call_id in zip(two_stubs, "ab", strict=True):
        request = append_request(tool_calls(call_id), tool_result(call_id, "ok"), expected_head_seq=7)
        racers.append(stub.AppendTurn.future(request))
        gate.wait_for(len(racers))
    await gate.open()
    assert racers[0].result().seqs == [8, 9]
    with refused(StatusCode.ABORTED) as failure:
        racers[1].result()
    assert (failure.reason, failure.facts["head_seq"]) == ("HEAD_MOVED", "9")
    call, result = get_context(two_stubs[1]).turns[7:]
    assert call.parts[0].tool_call.call_id == result.parts[0].tool_result.call_id == "a"


@pytest.mark.parametrize("earlier_turns", [0, 3])
def test_once_an_append_sent_to_both_servers_at_once_is_stored_once(two_stubs, earlier_turns):
    if earlier_turns:
        append(two_stubs[0], *numbered(earlier_turns))
    request = append_request(user("pay the bill", id="t"), expected_head_seq=earlier_turns)
    copies = [stub.AppendTurn.future(request) for stub in two_stubs * 4]
    assert [copy.result().seqs for copy in copies] == [[earlier_turns + 1]] * 8
    assert get_context(two_stubs[1]).head_seq == earlier_turns + 1


def test_once_a_retry_gets_its_first_seq_after_the_head_has_moved(two_stubs):
    first, second = two_stubs
    append(first, user("one", id="1"), expected_head_seq=0)
    version = append(first, assistant("two")).version
    retry = append(second, user("one", id="1"), expected_head_seq=0)
    assert (retry.seqs, retry.version, retry.head_seq) == ([1], version, 2)
    assert append(second, user("one", id="1"), user("three", id="3")).seqs == [1, 3]
    for stub in two_stubs:
        assert texts(get_context(stub)) == ["one", "two", "three"]


def test_once_an_id_with_other_content_is_refused_with_its_whole_request(two_stubs):
    append(two_stubs[0], user("one", id="1"))
    for stub, other in itertools.product(two_stubs, [user("uno", id="1"), assistant("one", id="1")]):
        with refused(StatusCode.ALREADY_EXISTS) as failure:
            append(stub, user("new"), other)
        assert failure.reason == "TURN_ID_REUSED"
        assert texts(get_context(stub)) == ["one"]


def test_once_a_retry_with_metadata_is_the_same_turn_in_any_key_order(two_stubs):
    labels = [(f"key {number}", "value") for number in range(30)]
    append(two_stubs[0], user("one", id="1", metadata=dict(labels)))
    assert append(two_stubs[1], user("one", id="1", metadata=dict(reversed(labels)))).seqs == [1]


def test_fresh_a_warm_server_shows_each_write_of_the_other(two_stubs):
    def converse(conversation_id):
        said = []
        for number in range(20):
            said.append(f"{conversation_id}, turn {number}")
            append(two_stubs[number // 3 % 2], user(said[-1]), conversation_id=conversation_id)
            for stub in two_stubs:
                assert texts(get_context(stub, conversation_id=conversation_id)) == said

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(converse, "abcdefgh"))


def test_fresh_an_appends_context_holds_what_the_other_server_wrote_before_it(two_stubs):
    append(two_stubs[0], user("one"), context={})
    append(two_stubs[1], assistant("two"))
    assert texts(append(two_stubs[0], user("three"), context={}).context) == ["one", "two", "three"]


@pytest.mark.parametrize("stranger", ["another user", "another tenant"])
def test_private_a_warm_conversation_is_like_none_to(stranger, two_servers, two_stubs, other_tenant):
    append(two_stubs[0], user("ana's secret", id="t"))
    warm(two_stubs)
    user_id = "bo" if stranger == "another user" else "ana"
    stubs = two_stubs if user_id == "bo" else [server.stub(other_tenant) for server in two_servers]
    for stub in stubs:
        with refused(StatusCode.NOT_FOUND) as foreign:
            get_context(stub, user_id)
        with refused(StatusCode.NOT_FOUND) as missing:
            get_context(stub, user_id, "never made")
        assert foreign == missing
        with refused(StatusCode.NOT_FOUND):
            list(stub.StreamContext(StreamContextRequest(user_id=user_id, conversation_id="chat")))
        assert not forget(stub, user_id, conversation_id="chat")
        assert texts(append(stub, user("mine", id="t"), user_id=user_id, context={}).context) == ["mine"]
        assert forget(stub, user_id, everything=True)
    for stub in two_stubs:
        assert texts(get_context(stub)) == ["ana's secret"]


def test_private_ids_are_exact_and_never_run_together(two_stubs):
    owners = [("ana", "c"), ("Ana", "c"), ("ana ", "c"), ("an", "ac"), ("\u00e9", "c"), ("e\u0301", "c")]
    owners += [("a/b", "c"), ("a", "b/c"), ("a:b", "c"), ("a", "b:c"), ("'; --", "%")]
    for owner in owners:
        append(two_stubs[0], user(repr(owner)), user_id=owner[0], conversation_id=owner[1])
    for stub, owner in itertools.product(two_stubs, owners):
        assert texts(get_context(stub, *owner)) == [repr(owner)]


def test_private_calls_that_share_a_round_trip_get_their_own_answers(stub):
    for number in range(0, 40, 2):
        append(stub, user(f"of {number}"), user_id=str(number))

    def read(number):
        if number % 2:
            with refused(StatusCode.NOT_FOUND):
                get_context(stub, str(number))
        else:
            assert texts(get_context(stub, str(number))) == [f"of {number}"]

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(read, list(range(40)) * 10))


TARGETS = pytest.mark.parametrize("target", [{"conversation_id": "chat"}, {"everything": True}], ids=str)


@TARGETS
def test_erased_text_is_not_served_by_another_warm_server(two_stubs, target):
    append(two_stubs[0], user("secret"))
    warm(two_stubs)
    assert forget(two_stubs[0], **target)
    for stub in two_stubs:
        with refused(StatusCode.NOT_FOUND):
            get_context(stub)
        assert not forget(stub, **target)


@TARGETS
@pytest.mark.parametrize("new_turns", [1, 2, 3])
@pytest.mark.parametrize("next_call", ["read", "append"])
def test_erased_text_does_not_return_when_the_ids_are_used_again(two_stubs, target, new_turns, next_call):
    busy, idle = two_stubs
    for number in range(2):
        append(idle, user("secret", id=str(number)), context={})
    forget(busy, **target)
    for number in range(new_turns):
        assert append(busy, user("new", id=str(number))).seqs == [number + 1]
    if next_call == "append":
        assert texts(append(idle, user("new"), context={}).context) == ["new"] * (new_turns + 1)
    for stub in (idle, busy):
        assert texts(get_context(stub)) == ["new"] * (new_turns + (next_call == "append"))


def test_erased_is_only_what_was_named(server, stub, other_tenant):
    foreign = server.stub(other_tenant)
    append(foreign, user("foreign"))
    for user_id, conversation_id in itertools.product(["ana", "anabel", "%"], ["chat", "%"]):
        append(stub, user(user_id), user_id=user_id, conversation_id=conversation_id)
    for user_id, target in [("", {"everything": True}), ("ana", {"conversation_id": ""})]:
        with refused(StatusCode.INVALID_ARGUMENT):
            forget(stub, user_id, **target)
    assert forget(stub, "%", everything=True)
    assert forget(stub, "ana", conversation_id="%")
    assert texts(get_context(stub)) == ["ana"]
    assert forget(stub, "ana", everything=True)
    for user_id in ("ana", "%"):
        with refused(StatusCode.NOT_FOUND):
            get_context(stub, user_id)
    assert texts(get_context(stub, "anabel")) == texts(get_context(stub, "anabel", "%")) == ["anabel"]
    assert texts(get_context(foreign)) == ["foreign"]


def holds(dump, text):
    """pg_dump writes bytes as hex."""
    encoded = text.encode()
    return any(form in dump for form in (encoded, encoded.hex().encode(), base64.b64encode(encoded)[:-4]))


def test_sealed_no_text_or_key_is_in_a_dump_or_a_log_and_forget_leaves_no_row(start_server, fresh_database):
    servers = [start_server(database=fresh_database, wait=False) for _ in range(2)]
    tenant = fresh_database.new_tenant()
    stubs = [server.wait_ready().stub(tenant) for server in servers]
    secret, user_id = secrets.token_hex(12), secrets.token_hex(12)
    for number, stub in enumerate(stubs):
        turns = [
            user(secret, id=str(number), name=secret, metadata={secret: secret}),
            tool_calls("c", arguments=secret),
            tool_result("c", secret, Part(media={"data": secret.encode()})),
        ]
        context = append(stub, *turns, user_id=user_id, context={"instructions": secret}).context
        assert holds(context.SerializeToString(), secret)
        with refused(StatusCode.ALREADY_EXISTS) as failure:
            append(stub, assistant(secret, id=str(number)), user_id=user_id)
        assert secret not in repr(failure)

    dump = fresh_database.dump()
    assert holds(dump, user_id)
    for hidden in (secret, tenant.key):
        assert not holds(dump, hidden)
        assert not any(hidden in server.logs for server in servers)
    forget(stubs[0], user_id, everything=True)
    # The ledger's one entry is all that may still name the user.
    assert len(fresh_database.query("DELETE FROM turnkeep.erasures RETURNING kind")) == 1
    assert not holds(fresh_database.dump(), user_id)


@pytest.mark.parametrize("other", [("chat", 2), ("other chat", 1)], ids=["same", "another conversation"])
def test_sealed_swapped_ciphertexts_are_data_loss_and_never_each_others_text(two_stubs, database, other):
    user_id = secrets.token_hex(8)
    for conversation_id in ("chat", "other chat"):
        turns = user("one", id="1"), user("two", id="2")
        append(two_stubs[0], *turns, user_id=user_id, conversation_id=conversation_id)
    places, where = (("chat", 1), other), "WHERE user_id = $1 AND conversation_id = $2 AND seq = $3"
    bodies = [database.query(f"SELECT body FROM turnkeep.turns {where}", user_id, *at)[0][0] for at in places]
    for at, body in zip(places, reversed(bodies), strict=True):
        database.query(f"UPDATE turnkeep.turns SET body = $4 {where}", user_id, *at, body)
    with refused(StatusCode.DATA_LOSS) as failure:
        get_context(two_stubs[1], user_id)
    assert failure.reason == "DECRYPTION_FAILED"
    assert forget(two_stubs[1], user_id, everything=True)
