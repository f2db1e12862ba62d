"""Listing, editing and deleting turns, and branches."""

import pytest
from grpc import StatusCode

from tests.api.calls import MIB, append, assistant, get_context, system, texts, user, words
from tests.api.chat_calls import Watch, list_turns, path_texts, text
from tests.api.memory_calls import call, chatter, section
from tests.harness import refused, wait_until
from turnkeep.v1.turn_pb2 import FORMAT_OPENAI_CHAT, SOURCE_FACTS, SOURCE_PINS, SOURCE_SUMMARY, Turn


def test_a_listed_turn_is_exactly_what_was_stored(stub):
    native = {"format": FORMAT_OPENAI_CHAT, "json": '{ "role":"user",  "content": "\\u0068i", "x": 1.0 }'}
    labels = {"id": "t", "model": "m", "metadata": {"k": "\0"}, "created_at": {"seconds": 5}, "pinned": True}
    append(stub, Turn(native=native, **labels))
    (turn,) = list_turns(stub)
    assert turn == call(stub, "GetTurn", seq=1).turn
    assert Turn(**{name: getattr(turn, name) for name in ("native", *labels)}) == Turn(
        native=native, **labels
    )

    call(stub, "EditTurn", seq=1, turn={"parts": [{"text": "new"}]})
    (turn,) = list_turns(stub)
    assert text(turn) == "new" and not turn.HasField("native")
    assert Turn(**{name: getattr(turn, name) for name in labels}) == Turn(**labels)


def test_every_response_fits_a_default_client(stub):
    sizes = [2 * MIB, 2 * MIB, 5 * MIB, 10]
    append(stub, *(Turn(role="ROLE_USER", parts=[{"media": {"data": b"x" * size}}]) for size in sizes))
    assert [bool(turn.parts) for turn in list_turns(stub)] == [True, True, False, True]
    assert [event.oversized for event in Watch(stub, after_version=0).take(4)] == [False, False, True, False]
    assert call(stub, "GetTurn", seq=3).oversized
    assert call(stub, "ListAlternatives", seq=3).oversized_seqs == [3]
    whole = Turn.FromString(b"".join(piece.data for piece in call(stub, "StreamTurn", seq=3)))
    assert whole.parts[0].media.data == b"x" * 5 * MIB


def test_a_listing_never_mixes_two_branches(stub):
    append(stub, *chatter(3))
    token = call(stub, "ListTurns", page_size=3).next_page_token
    append(stub, assistant("another answer"), parent_seq=1)
    with refused(StatusCode.ABORTED) as failure:
        call(stub, "ListTurns", page_token=token)
    assert failure.reason == "PATH_CHANGED"
    with refused(StatusCode.INVALID_ARGUMENT):
        call(stub, "ListTurns", page_token=token, newest_first=True)


@pytest.mark.parametrize("method", ["GetTurn", "DeleteTurn", "SetHead", "ListAlternatives", "EditTurn"])
def test_a_turn_that_does_not_exist_is_not_found(stub, method):
    append(stub, user("hello"))
    with refused(StatusCode.NOT_FOUND) as failure:
        call(stub, method, seq=2**63 - 1)
    assert failure.reason == "TURN_NOT_FOUND"


def test_a_refused_branch_leaves_the_head_alone(stub):
    append(stub, *chatter(2))
    with refused(StatusCode.NOT_FOUND):
        append(stub, user("late"), parent_seq=5)
    with refused(StatusCode.ABORTED):
        append(stub, user("late"), parent_seq=1, expected_head_seq=3)
    with refused(StatusCode.ABORTED):
        call(stub, "SetHead", seq=1, expected_head_seq=3)
    assert len(path_texts(stub)) == 4


def test_a_deleted_turn_leaves_the_summary_at_once_and_stays_gone(start_server, fresh_database):
    server = start_server(env={"TURNKEEP_SUMMARIES": "true"}, database=fresh_database)
    stub = server.stub(fresh_database.new_tenant())
    secret = user("The contract with Nordvik AB is worth 4,200 euros.", id="third")
    append(stub, *chatter(1), secret, *chatter(60, 1))

    def summary():
        return section(get_context(stub, token_budget=2000), SOURCE_SUMMARY)

    wait_until(lambda: "Nordvik" in summary(), "the summary")
    call(stub, "DeleteTurn", seq=3)
    assert "Nordvik" not in summary()
    assert append(stub, secret).seqs == [3]
    assert "Nordvik" not in wait_until(summary, "the new summary") + "".join(path_texts(stub))
    assert fresh_database.query("SELECT body, digest FROM turnkeep.turns WHERE seq = 3")[0][:] == (None, None)


@pytest.mark.parametrize("method", ["EditTurn", "DeleteTurn"])
def test_nothing_derived_from_old_text_is_served_by_another_warm_server(two_stubs, method):
    writer, reader = two_stubs
    append(writer, user("My code is marker.", pinned=True), *chatter(40))
    call(writer, "PutSummary", text="She said marker.")
    call(writer, "SetFactsEnabled", enabled=True)
    call(writer, "AddFact", text="Her code is marker.", source={"conversation_id": "chat", "seq": 1})

    def served():
        context = get_context(reader, token_budget=1200, recall_tokens=200, query="code marker")
        found = call(reader, "SearchTurns", query="marker")
        return [str(each).count("marker") for each in (context, found, call(reader, "ListFacts"))]

    assert all(served())
    call(writer, method, seq=1, **({"turn": user("Nothing.")} if method == "EditTurn" else {}))
    assert not any(served())


def test_a_branch_has_only_the_pins_and_summaries_of_its_own_path(two_stubs):
    writer, reader = two_stubs
    turns = list(chatter(20))
    turns[4], turns[29] = user("first pin", pinned=True), assistant("second pin", pinned=True)
    append(writer, *turns)
    call(writer, "PutSummary", text="learned later", through_seq=40)
    call(writer, "AddDecision", text="decided later")
    append(writer, *chatter(20))
    before = get_context(reader, token_budget=700)
    assert "second pin" in section(before, SOURCE_PINS) and "later" in section(before, SOURCE_SUMMARY)

    append(writer, *chatter(20, 100), parent_seq=10)
    for stub in two_stubs:
        branch = "".join(texts(get_context(stub, token_budget=700)))
        assert "first pin" in branch and "second pin" not in branch and "later" not in branch
    call(writer, "SetHead", seq=before.head_seq)
    assert get_context(reader, token_budget=700).turns == before.turns


@pytest.mark.parametrize(("method", "seq"), [("SetHead", 42), ("DeleteTurn", 43)])
def test_a_repeated_prompt_comes_back_when_its_newer_copy_goes(stub, method, seq):
    append(stub, user(words(5)), system("Be brief."), *chatter(20), system("Be brief."))
    call(stub, method, seq=seq)
    context = get_context(stub, token_budget=300)
    assert [turn.seq for turn in context.turns if text(turn) == "Be brief."] == [2]


@pytest.mark.parametrize("field", ["parts", "native"])
def test_a_native_turn_that_is_read_changed_and_sent_back_loses_its_old_text(stub, field):
    append(stub, Turn(native={"format": FORMAT_OPENAI_CHAT, "json": '{"role":"user","content":"secret"}'}))
    turn = call(stub, "GetTurn", seq=1).turn
    call(stub, "EditTurn", seq=1, turn=turn)
    assert list_turns(stub) == [turn]
    if field == "parts":
        turn.parts[0].text = "hidden"
    else:
        turn.native.json = turn.native.json.replace("secret", "hidden")
    call(stub, "EditTurn", seq=1, turn=turn)
    assert path_texts(stub) == ["hidden"] and "secret" not in str(list_turns(stub))


@pytest.mark.parametrize("method", ["EditTurn", "DeleteTurn"])
def test_erasing_a_turn_on_another_branch_takes_only_that_branchs_summary(stub, method):
    change = {"seq": 2, **({"turn": assistant("Nothing.")} if method == "EditTurn" else {})}
    for name, head in (("kept", 3), ("gone", 2)):
        append(stub, user("question"), assistant("first answer"), conversation_id=name)
        append(stub, assistant("second answer"), parent_seq=1, conversation_id=name)
        call(stub, "SetHead", seq=head, conversation_id=name)
        call(stub, "PutSummary", text="mine", conversation_id=name)
        call(stub, "SetHead", seq=3, conversation_id=name)
        call(stub, method, conversation_id=name, **change)
        call(stub, "SetHead", seq=head, conversation_id=name)
        assert call(stub, "GetSummary", conversation_id=name).HasField("summary") == (name == "kept")


def test_a_fact_from_another_branch_is_hidden_until_this_branch_repeats_it(two_stubs):
    writer = two_stubs[0]
    call(writer, "SetFactsEnabled", enabled=True)
    append(writer, user("I am vegan. Any ideas?"))
    append(writer, user("I am vegan. Any recipes?"), parent_seq=0)

    def shown():
        return ["vegan" in section(get_context(stub), SOURCE_FACTS) for stub in two_stubs]

    def learn(seq):
        return call(writer, "AddFact", text="Is vegan", source={"conversation_id": "chat", "seq": seq}).fact

    assert shown() == [False, False]
    first = learn(1)
    assert shown() == [False, False]
    again = learn(2)
    assert (again.id, again.source.seq) == (first.id, 2) and shown() == [True, True]
    assert learn(1).source.seq == 2 and shown() == [True, True]


def test_the_derived_parts_of_a_native_turn_do_not_count_towards_its_size(stub):
    native = {"format": FORMAT_OPENAI_CHAT, "json": '{"role":"user","content":"hi"}'}
    append(stub, Turn(native=native, parts=[{"media": {"data": bytes(16 * MIB)}}]))
    assert path_texts(stub) == ["hi"]
