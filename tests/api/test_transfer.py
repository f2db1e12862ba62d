"""Export and import lose nothing, repeat safely and overwrite nothing."""

import io
import json
import random
import stat

import grpc
import pytest

from tests.api.calls import MIB, append, assistant, forget, get_context, system, user, words
from tests.api.chat_calls import POLICIES, Reply, create
from tests.api.memory_calls import call
from tests.harness import refused, wait_until
from turnkeep.v1.memory_service_pb2_grpc import MemoryServiceStub
from turnkeep.v1.transfer_pb2 import ExportUserRequest, Record
from turnkeep.v1.turn_pb2 import (
    FORMAT_ANTHROPIC,
    FORMAT_GEMINI,
    FORMAT_OPENAI_CHAT,
    FORMAT_OPENAI_RESPONSES,
    ROLE_USER,
    TURN_STATUS_INTERRUPTED,
    Turn,
)
from turnkeep_server.cli import transfer
from turnkeep_server.cli.import_batches import Sender
from turnkeep_server.errors import TurnkeepError


def chat(*texts, **fields):
    roles = ("user", "assistant")
    return {"messages": [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)], **fields}


def added(conversations, turns, verb="Added"):
    return f"{verb} {conversations} conversation{'s' * (conversations != 1)} with {turns:,} turn"


def stored(stub, name="chat"):
    return [
        turn.parts[0].text for turn in call(stub, "ListTurns", conversation_id=name, page_size=1000).turns
    ]


def fill(stub):
    """Some of everything that can be held about a user."""
    for project in ("plan", "left"):
        call(stub, "AddProjectMember", project_id=project)
        call(stub, "PromoteFact", project_id=project, key="deadline", text="Friday")
    labels = dict.fromkeys("qwerty", "v")
    create(stub, "chat", title="Trip", metadata=labels, project_id="left", reply_policy=POLICIES["reject"])
    create(stub, "empty", title="Nothing yet")
    call(stub, "RemoveProjectMember", project_id="left")
    append(stub, system("Be brief."), user("nul \0 and \u2028 😀", pinned=True, metadata=labels, model="m"))
    append(stub, assistant("first answer"), user("deleted"), assistant("edited"))
    call(stub, "DeleteTurn", seq=4)
    call(stub, "EditTurn", seq=5, turn=assistant("better"))
    call(stub, "AddDecision", text="on the side branch")
    call(stub, "PutSummary", text="of the side branch")
    native = {"format": FORMAT_OPENAI_CHAT, "json": '{"role": "assistant",  "content": "again"}'}
    append(stub, Turn(native=native), user("more"), parent_seq=2)
    call(stub, "SetHead", seq=6)
    reply = Reply(stub, "ana").write("cut sh")
    reply.call.cancel()
    wait_until(lambda: not call(stub, "GetConversation").conversation.replying, "the reply to end")
    call(stub, "SetFactsEnabled", enabled=True)
    call(stub, "AddFact", text="Likes trains", source={"conversation_id": "chat", "seq": 2})
    call(stub, "AddFact", text="Lives in Lyon")
    append(stub, *(user(f"turn {n}") for n in range(1000)), conversation_id="long")
    append(stub, user("last"), conversation_id="long")


def test_an_export_imported_into_an_empty_server_exports_the_same(
    stub, load, dump, start_server, fresh_database, tmp_path
):
    fill(stub)
    first = dump()
    assert stat.S_IMODE((tmp_path / "out.jsonl").stat().st_mode) == 0o600
    for text in ("Trip", "first answer", "better", "DELETED", "cut sh", "on the side", "of the side", "Lyon"):
        assert text.encode() in first
    assert first.count(b"Friday") == 2 and first.count(b'"membership"') == 1
    empty = {"tenant": fresh_database.new_tenant(), "server": start_server(database=fresh_database)}

    assert added(3, 1009, "Would add") in load(first, "--dry-run", **empty)[1]
    assert not fresh_database.query("SELECT FROM turnkeep.users")
    succeeded, output = load(first, **empty)
    assert succeeded and added(3, 1009) in output and "5 other records" in output
    assert dump(**empty) == first
    for where in (empty, {}):
        assert load(first, **where) == (True, f"{added(0, 0)}s, of 3 conversations with 1,009 turns sent.\n")
        assert dump(**where) == first
    moved = empty["server"].stub(empty["tenant"])
    assert call(moved, "GetTurn", seq=8).turn.status == TURN_STATUS_INTERRUPTED
    for reading in ({}, {"metadata": {"q": "v"}}):
        assert call(moved, "ListConversations", **reading) == call(stub, "ListConversations", **reading)


@pytest.mark.parametrize("seed", range(3))
def test_an_imported_tree_gives_the_contexts_of_the_original_on_every_branch(
    stub, server, other_tenant, load, dump, seed
):
    chance, last = random.Random(seed), 0
    for step in range(25):
        turns = [
            chance.choice([user, assistant])(words(chance.randint(1, 30)))
            if chance.random() < 0.7
            else system(chance.choice("ab"))
            for _ in range(chance.randint(1, 4))
        ]
        fork = {"parent_seq": chance.randint(last // 2, last)} if chance.random() < 0.3 else {}
        last = append(stub, *turns, **fork).head_seq
        if step == 15:
            call(stub, "PutSummary", text="So far.")
    call(stub, "SetHead", seq=chance.randint(1, last))
    assert load(dump(), tenant=other_tenant)[0]
    moved = server.stub(other_tenant)
    for head in (None, *chance.sample(range(1, last + 1), 12)):
        for each in (stub, moved) if head else ():
            call(each, "SetHead", seq=head)
        for budget in (120, 8000):
            assert get_context(moved, token_budget=budget) == get_context(stub, token_budget=budget)
        assert call(moved, "ListTurns") == call(stub, "ListTurns")


def test_a_default_client_can_receive_a_turn_of_any_size(stub, other_tenant, load, dump):
    image = {"media": {"data": random.Random(0).randbytes(5 * MIB)}}
    append(stub, user("before"), Turn(role=ROLE_USER, parts=[image]), user("after"))
    assert (
        b"".join(response.fragment for response in call(stub, "ExportUser")).count(image["media"]["data"])
        == 1
    )
    first = dump()
    assert load(first, tenant=other_tenant)[0] and dump(tenant=other_tenant) == first


def test_a_conversation_that_changes_during_an_export_is_sent_as_of_one_moment(stub, server, tenant):
    for _ in range(8):
        append(stub, Turn(role=ROLE_USER, parts=[{"media": {"data": bytes(900_000)}}]), user("old"))
    # Without probing, gRPC buffers little, so the server waits here with pages still to read.
    with grpc.insecure_channel(server.address, [("grpc.http2.bdp_probe", 0)]) as channel:
        responses = MemoryServiceStub(channel).ExportUser(
            ExportUserRequest(user_id="ana"), metadata=tenant.metadata
        )
        records = list(next(responses).records)
        for seq in (2, 16):
            call(stub, "EditTurn", seq=seq, turn=user("new"))
        records += [record for response in responses for record in response.records]
    assert sum(record.retract for record in records) == 1
    output = io.BytesIO()
    assert transfer._write(records, output) == (1, 16, 0)
    lines = [json.loads(line) for line in output.getvalue().splitlines()]
    assert len(lines) == 19 and lines[3]["turn"]["parts"] == lines[17]["turn"]["parts"] == [{"text": "new"}]


def test_a_failed_export_leaves_no_file_and_replaces_none(turnkeep, tmp_path):
    (tmp_path / "old").write_text("kept")
    assert not turnkeep("export", "--user", "ana", "old")[0]
    assert not turnkeep("export", "--user", "ana", "-")[0]
    assert not turnkeep("export", "--user", "a" * 300, "old", "--force")[0]
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old", "kept")]


def test_an_export_that_is_cut_short_is_reported_and_the_whole_one_completes_it(
    stub, other_tenant, load, dump
):
    append(stub, *(user(f"turn {n}") for n in range(1000)))
    append(stub, user("a"), user("b"))
    whole = dump()
    succeeded, output = load(b"".join(whole.splitlines(keepends=True)[:-2]), tenant=other_tenant)
    assert not succeeded and "in.jsonl:2: this should have 1,002 turns" in output and "cut short" in output
    assert added(1, 2) in load(whole, tenant=other_tenant)[1]
    assert dump(tenant=other_tenant) == whole


def test_tau_bench_imports_and_a_second_import_adds_nothing(turnkeep, dump, test_data):
    path = test_data / "tau-bench" / "airline.jsonl"
    chats = [json.loads(line)["messages"] for line in path.read_text().splitlines()]
    succeeded, output = turnkeep("import", "--user", "ana", path)
    assert succeeded and added(len(chats), sum(map(len, chats))) in output
    first = dump()
    found = []
    for record in map(json.loads, first.splitlines()):
        if "conversation" in record:
            found.append([])
        elif "turn" in record:
            found[-1].append(json.loads(record["turn"]["native"]["json"]))
    assert sorted(map(json.dumps, found)) == sorted(map(json.dumps, chats))
    assert added(0, 0) in turnkeep("import", "--user", "ana", path)[1] and dump() == first


def test_each_providers_request_is_recognised_and_given_back(stub, load):
    use = {"type": "tool_use", "id": "t1", "name": "f", "input": {}}
    requests = {
        FORMAT_OPENAI_CHAT: chat("hi", "hello"),
        FORMAT_ANTHROPIC: chat("hi", [use], [{"type": "tool_result", "tool_use_id": "t1", "content": "ok"}]),
        FORMAT_OPENAI_RESPONSES: {
            "input": [{"type": "message", "id": "msg_1", "role": "user", "content": "hi"}]
        },
        FORMAT_GEMINI: {"contents": [{"role": "user", "parts": [{"text": "hi"}]}]},
    }
    assert load({"id": format, **request} for format, request in requests.items())[0]
    for format, request in requests.items():
        turns = call(stub, "ListTurns", conversation_id=str(format)).turns
        assert {turn.native.format for turn in turns} == {format}
        assert [[json.loads(turn.native.json) for turn in turns]] == list(request.values())


def test_ids_and_times_are_kept_but_never_sent_to_the_provider(stub, load):
    line = chat("hi", "hello", id="chat", system="Be brief.", title="Trip", metadata={"stars": 5})
    line["messages"][0] |= {"id": 17, "created_at": 86_400}
    line["messages"][1] |= {"created_at": "1970-01-03 01:00:00"}
    succeeded, output = load([line])
    assert not succeeded and "in.jsonl:1:" in output and "--timezone" in output
    assert load([line], "--timezone", "Europe/Paris")[0]
    turns = call(stub, "ListTurns").turns[1:]
    assert [(turn.id, turn.created_at.seconds) for turn in turns] == [("17", 86_400), ("imported-3", 172_800)]
    assert [json.loads(turn.native.json) for turn in turns] == chat("hi", "hello")["messages"]
    about = call(stub, "GetConversation").conversation
    assert (about.title, dict(about.metadata), about.active_at.seconds) == ("Trip", {"stars": "5"}, 172_800)


def test_lines_go_to_the_users_that_they_name_and_never_to_another(stub, turnkeep, load):
    lines = [chat("hers", id="chat", user_id="ana"), chat("his", id="other", user_id="ben")]
    succeeded, output = load(lines)
    assert not succeeded and "in.jsonl:2: `user_id`" in output and added(1, 1) in output
    assert added(1, 1) in turnkeep("import", "in.jsonl")[1]
    assert len(call(stub, "ListTurns", user_id="ben", conversation_id="other").turns) == 1


def test_files_as_people_save_them_give_the_same_result(load, monkeypatch):
    monkeypatch.setattr("turnkeep_server.cli.json_values._CHUNK", 16)
    chats = [chat("héllo", "a\r\nb\u2028"), chat("twin"), chat("twin")]
    lines = [json.dumps(value, ensure_ascii=False) for value in chats]
    assert added(3, 4) in load(chats)[1]
    for text in (
        "\ufeff" + "\n".join(lines),
        "\r\n".join(lines) + "\r\n",
        "\n \n" + "\n\n".join(lines) + "\n\n",
        json.dumps(chats),
        "\ufeff\r\n" + json.dumps(chats, indent=2, ensure_ascii=False).replace("\n", "\r\n"),
        "\n".join(json.dumps(value, indent=1) for value in chats),
    ):
        assert load(text.encode()) == (True, f"{added(0, 0)}s, of 3 conversations with 4 turns sent.\n")


@pytest.mark.parametrize("time", ["2025-01-31 09:30:00Z", "2025-01-31T10:30:00+0100", 1_738_315_800])
def test_an_export_whose_times_another_tool_rewrote_gives_the_same_result(load, dump, other_tenant, time):
    exact = "2025-01-31T09:30:00Z"
    assert load([chat("hi", id="chat", created_at=exact, metadata={"created_at": "soon"})])[0]
    first = dump()
    rewritten = first.replace(json.dumps(exact).encode(), json.dumps(time).encode())
    assert rewritten != first and load(rewritten, tenant=other_tenant)[0]
    assert dump(tenant=other_tenant) == first


def test_an_empty_file_is_a_failure_and_an_empty_array_is_not(load):
    for content in (b"", b"\xef\xbb\xbf\r\n"):
        succeeded, output = load(content)
        assert not succeeded and "in.jsonl:1: the file is empty" in output
    assert load(b"[]")[0]


def test_a_dry_run_names_the_same_lines_as_a_real_one_and_neither_quotes_them(stub, load):
    append(stub, user("live"), conversation_id="taken")
    twins = chat(*["secret"] * 1001, id="twins")
    twins["messages"][0]["id"] = twins["messages"][-1]["id"] = "same"
    late = chat(*["secret"] * 1001)
    late["messages"][-1]["role"] = "secret"
    values = [
        {"messages": [{"role": "secret", "content": "secret"}]},
        {"secret": 1},
        ["secret"],
        chat("secret", id="good"),
        chat("secret", id="taken"),
        chat("secret", created_at=1_700_000_000_000),
        chat("secret", id="x" * 300),
        {"turn": {"role": "secret"}},
        twins,
        late,
    ]
    lines = [json.dumps(value).encode() for value in (chat("fine", id="good"), *values)]
    content = b"\n".join([*lines, b'{"messages": "secret', b'{"input": "secret \xe9"}', b'{"input": NaN}'])
    outputs = [load(content, *flags) for flags in (["--dry-run"], [])]
    for succeeded, output in outputs:
        named = sorted(
            int(line.split(":")[1]) for line in output.splitlines() if line.startswith("in.jsonl:")
        )
        assert not succeeded and "secret" not in output and "1 conversation with 1 turn," in output
        assert named == list(range(2, 15))
    assert outputs[0][1].replace("Would add", "Added") == outputs[1][1]
    assert stored(stub, "good") == ["fine"] and stored(stub, "taken") == ["live"]


def test_a_fault_in_an_array_is_named_by_its_line(load):
    succeeded, output = load(b'[\n{"input": "a"},\n{"input":\n  oops}\n]')
    assert not succeeded and "in.jsonl:4: this is not valid JSON" in output
    assert "cut short" in load(b'[\n{"input": "a"},\n')[1]


def test_a_killed_import_is_finished_by_the_next(stub, load, monkeypatch):
    lines = [chat("short"), chat(*map(str, range(2500))), chat("short")]
    add = Sender.add

    def add_until_killed(sender, parcel):
        add(sender, parcel)
        if parcel.follows:
            raise TurnkeepError("killed")

    with monkeypatch.context() as patch:
        patch.setattr(Sender, "add", add_until_killed)
        assert not load(lines)[0]
    assert added(2, 1501) in load(lines)[1]
    listed = call(stub, "ListConversations").conversations
    assert sorted(each.turn_count for each in listed) == [1, 1, 2500]


def test_only_a_conversation_that_nobody_else_wrote_to_is_extended(stub, load):
    assert load([chat("a", id="chat")])[0]
    assert get_context(stub).head_seq == 1
    assert added(1, 1) in load([chat("a", "b", id="chat")])[1]
    assert get_context(stub).head_seq == 2
    assert "turn 2: a stored conversation has this id" in load([chat("a", "other", "c", id="chat")])[1]
    call(stub, "DeleteTurn", seq=2)
    assert load([chat("a", "b", id="chat")])[0] and not call(stub, "GetTurn", seq=2).turn.parts
    assert not load([chat("a", "b", "c", id="chat")])[0]
    create(stub, "empty")
    assert not load([chat("a", id="empty")])[0] and stored(stub, "empty") == []
    forget(stub, everything=True)
    assert load([chat("z", id="chat")])[0] and stored(stub) == ["z"]


def test_a_shared_fact_with_other_text_is_not_replaced(stub, load, dump):
    call(stub, "AddProjectMember", project_id="plan")
    call(stub, "PromoteFact", project_id="plan", key="deadline", text="Friday")
    earlier = dump()
    call(stub, "PromoteFact", project_id="plan", key="deadline", text="Monday")
    for flags in (["--dry-run"], []):
        assert "in.jsonl:3: the project has other text" in load(earlier, *flags)[1]
    assert call(stub, "ListProjectFacts", project_id="plan").facts[0].text == "Monday"


def test_records_that_would_break_a_conversation_are_refused(stub):
    header = {"conversation": {"conversation_id": "chat", "head_seq": 1}, "last_seq": 1}
    turn = {"id": "a", "seq": 1, "role": "ROLE_USER", "parts": [{"text": "hi"}]}
    for header_change, turn_change, index in [
        ({"last_seq": 0}, {}, 0),
        ({"summaries": [{"text": "s", "through_seq": 2}]}, {}, 0),
        ({"decisions": [{"id": "d", "text": "d", "after_seq": 2}]}, {}, 0),
        ({"last_seq": 2}, {"seq": 2}, 0),
        ({}, {"parent_seq": 1}, 1),
        ({}, {"id": ""}, 1),
        ({}, {"status": 4}, 1),
        ({}, {"parts": []}, 1),
    ]:
        records = [Record(conversation=header | header_change), Record(turn=turn | turn_change)]
        assert [refusal.index for refusal in call(stub, "ImportRecords", records=records).refusals] == [index]
        with refused(grpc.StatusCode.NOT_FOUND):
            call(stub, "GetConversation")
