"""The ledger of erasures, and what it does to a restored backup."""

import codecs
import contextlib
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.api.calls import append, forget, get_context, texts, user
from tests.api.chat_calls import Reply, list_ids, path_texts
from tests.api.marked import command, populate, showing, tables_naming
from tests.api.memory_calls import call
from tests.harness import Server, environment, wait_until
from turnkeep_server.cli.ledger_lines import entries_in, line_of
from turnkeep_server.store.database import open_database
from turnkeep_server.store.ledger import KINDS, Ledger

ENTRY = {
    "cursor": 7,
    "id": "5b0e3f0c-8d53-4c6a-9a51-0c5d7f1f2a10",
    "erased_at": "2026-01-31T09:30:00.000000+00:00",
    "kind": "conversation",
    "cause": "request",
    "tenant": "acme",
    "user_id": "zoë",
    "conversation_id": "007",
}


def printed(database, *arguments):
    done = command(database, "erasures", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def erase_one_of_each_kind(stub):
    """Writes them, and returns a function that erases every text that says GONE."""
    cam = {"user_id": "cam"}
    append(stub, user("kept"), user("GONE"), user("GONE"), user("typo"), **cam)
    call(stub, "EditTurn", seq=4, turn=user("edited before the backup"), **cam)
    append(stub, user("GONE"), conversation_id="secret", **cam)
    call(stub, "AddDecision", text="GONE", decision_id="d", **cam)
    reply = Reply(stub, "cam").write("GONE")
    for user_id in ("cam", "dev"):
        call(stub, "SetFactsEnabled", enabled=True, user_id=user_id)
    facts = [call(stub, "AddFact", text=text, **cam).fact.id for text in ("GONE 1", "GONE 2", "kept")]
    call(stub, "AddFact", text="GONE", user_id="dev")
    # An edit makes the first a twin of another fact. The second came from a machine whose clock is ahead.
    call(stub, "AddFact", text="GONE twin", **cam)
    ahead = {"id": "ahead", "text": "GONE ahead", "updated_at": {"seconds": 2**33}}
    call(stub, "ImportRecords", records=[{"fact": ahead}], **cam)
    for user_id, project_id, key in (("cam", "plan", "a"), ("cam", "old", "b"), ("eli", "plan", "c")):
        call(stub, "AddProjectMember", user_id=user_id, project_id=project_id)
        call(stub, "PromoteFact", user_id=user_id, project_id=project_id, key=key, text="GONE")

    def erase():
        call(stub, "DeleteTurn", seq=2, **cam)
        call(stub, "EditTurn", seq=3, turn=user("edited after"), **cam)
        call(stub, "DeleteTurn", seq=reply.finish().seq, **cam)
        forget(stub, "cam", conversation_id="secret")
        call(stub, "DeleteDecision", decision_id="d", **cam)
        call(stub, "DeleteFact", fact_id=facts[0], **cam)
        call(stub, "UpdateFact", fact_id=facts[1], text="GONE twin", **cam)
        for fact_id in (facts[1], "ahead"):
            call(stub, "DeleteFact", fact_id=fact_id, **cam)
        call(stub, "SetFactsEnabled", enabled=False, user_id="dev")
        call(stub, "DeleteProjectFact", project_id="plan", key="a", **cam)
        call(stub, "DeleteProject", project_id="old")
        forget(stub, "eli", everything=True, shared_facts=True)

    return erase


@pytest.fixture(scope="module")
def restored(postgres, tmp_path_factory):
    """A backup from before some erasures, restored, with the ledger replayed onto it."""
    file = tmp_path_factory.mktemp("ledger") / "erasures.jsonl"
    with contextlib.ExitStack() as stack:
        original = stack.enter_context(postgres.new_database())
        copy = stack.enter_context(postgres.new_database(distributed=False))
        tenant, other = original.new_tenant(), original.new_tenant()
        with Server(original) as server:
            stub = server.start().stub(tenant)
            populate(stub, "zebrafinch")
            populate(stub, "kingfisher", "ben")
            append(server.stub(other), user("another ana"))
            append(stub, user("first life"), user_id="fay")
            forget(stub, "fay", everything=True)
            append(stub, user("second life"), user_id="fay")
            erase = erase_one_of_each_kind(stub)
            backup = original.dump()
            erase()
            forget(stub, everything=True)
            whole = get_context(stub, "ben")
        file.write_text(printed(original))
        copy.restore(backup)
        copy.distribute()
        assert "turns" in tables_naming(copy, tenant)
        report = printed(copy, "replay", file)
        server = stack.enter_context(Server(copy)).start()
        stubs = {"stub": server.stub(tenant), "stranger": server.stub(other)}
        yield SimpleNamespace(database=copy, tenant=tenant, file=file, report=report, whole=whole, **stubs)


def test_after_a_restore_and_a_replay_that_user_is_gone_and_the_others_are_whole(restored):
    assert tables_naming(restored.database, restored.tenant) == {"erasures"}
    assert not showing(restored.stub, "zebrafinch")
    assert get_context(restored.stub, "ben") == restored.whole
    assert texts(get_context(restored.stranger)) == ["another ana"]
    assert path_texts(restored.stub, user_id="fay") == ["second life"]


def test_a_replay_erases_each_kind_of_text_and_no_more(restored):
    stub, lines = restored.stub, restored.file.read_text()
    assert {json.loads(line)["kind"] for line in lines.splitlines()} == set(KINDS)
    assert "GONE" not in lines and "zebrafinch" not in lines
    assert path_texts(stub, user_id="cam") == ["kept", "", "", "edited before the backup"]
    assert list_ids(stub, user_id="cam") == ["chat"]
    assert not restored.database.query("SELECT FROM turnkeep.chunks WHERE user_id = 'cam'")
    assert not call(stub, "GetPins", user_id="cam").decisions
    assert [fact.text for fact in call(stub, "ListFacts", user_id="cam").facts] == ["kept"]
    assert not call(stub, "ListFacts", user_id="dev").enabled
    shared = call(stub, "ListProjectFacts", user_id="cam", project_id="plan").facts
    assert sorted(fact.author_id for fact in shared) == ["", "ben"]
    assert not restored.database.query("SELECT FROM turnkeep.projects WHERE project_id = 'old'")
    assert restored.report == "entries: 17; applied now: 15; applied before: 2\n"
    assert printed(restored.database) == lines


def test_a_replay_spares_what_was_written_under_the_same_ids_since(restored):
    stub, database = restored.stub, restored.database
    append(stub, user("back"), user_id="eli")
    append(stub, user("reused"), user_id="cam", conversation_id="secret")
    call(stub, "AddDecision", text="again", decision_id="d", user_id="cam")
    call(stub, "PromoteFact", user_id="cam", project_id="plan", key="a", text="again")
    call(stub, "AddProjectMember", user_id="cam", project_id="old")

    def intact():
        assert path_texts(stub, user_id="eli") == ["back"]
        assert path_texts(stub, user_id="cam", conversation_id="secret") == ["reused"]
        assert call(stub, "GetPins", user_id="cam").decisions
        assert "again" in str(call(stub, "ListProjectFacts", user_id="cam", project_id="plan"))
        assert call(stub, "ListProjectMembers", project_id="old").user_ids == ["cam"]
        assert "edited before the backup" in path_texts(stub, user_id="cam")

    # As if all this had been written between the restore and the first replay.
    cursors = [json.loads(line)["cursor"] for line in restored.file.read_text().splitlines()]
    database.query("DELETE FROM turnkeep.erasures WHERE position > $1", cursors[1])
    assert "applied now: 15" in printed(database, "replay", restored.file)
    intact()
    assert printed(database, "prune", "--through", cursors[5]) == "entries deleted: 6\n"
    assert "applied now: 0" in printed(database, "replay", restored.file)
    intact()
    assert "pruned" in command(database, "erasures", "--after", cursors[0]).stderr


async def test_a_reader_never_skips_an_erasure_that_commits_late(stub, sql, database, tenant):
    async with open_database(database.url) as connections:
        cursor = 0

        async def news():
            nonlocal cursor
            found = []
            while entries := await Ledger(connections).after(cursor):
                found += [entry.user_id for entry in entries if entry.tenant == tenant.name]
                cursor = entries[-1].cursor
            return found

        for user_id in ("slow", "quick"):
            append(stub, user("hi"), user_id=user_id)
        async with sql.transaction():
            await sql.execute(
                "SELECT turnkeep.mark_conversation('slow', $1, 'chat', 1, 'request')", tenant.name
            )
            forget(stub, "quick", conversation_id="chat")
            assert await news() == ["quick"]
        assert await news() == ["slow"]
        assert await news() == []


def test_a_follower_prints_erasures_and_expiries_as_they_happen(stub, database, tenant, tmp_path):
    output = tmp_path / "followed"

    def own():
        lines = output.read_text().split("\n")[:-1]
        return [
            (each["kind"], each["cause"]) for each in map(json.loads, lines) if each["tenant"] == tenant.name
        ]

    append(stub, user("hi"), user("there"))
    call(stub, "DeleteTurn", seq=1)
    follow = [sys.executable, "-m", "turnkeep_server", "erasures", "--follow", "--database-url", database.url]
    with output.open("w") as file, subprocess.Popen(follow, stdout=file, env=environment()) as follower:
        try:
            wait_until(own)
            call(stub, "UpdateConversation", conversation={"retention": {"idle_seconds": 1}})
            wait_until(lambda: len(own()) > 1)
        finally:
            follower.kill()
    assert own() == [("turn", "request"), ("conversation", "retention")]


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + b"\r\n" + json.dumps(ENTRY, ensure_ascii=False).encode() + b"\r\n\r\n",
        json.dumps([ENTRY], indent=2, sort_keys=True).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "saved").write_bytes(saved)
    assert [line_of(entry) for entry in entries_in(tmp_path / "saved")] == [json.dumps(ENTRY)]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("conversation_id", 7),
        ("conversation_id", ""),
        ("user_id", "\ud800"),
        ("item_id", "narrower"),
        ("erased_at", "2026-01-31T09:30:00"),
        ("cursor", 2**63),
        ("cursor", True),
        ("kind", "everything"),
        ("id", None),
    ],
)
def test_a_doubtful_entry_is_named_and_never_guessed_at(tmp_path, field, value):
    (tmp_path / "file").write_text("\n".join(map(json.dumps, (ENTRY, ENTRY | {field: value}, ENTRY))))
    first, fault, last = entries_in(tmp_path / "file")
    assert first == last and f"file:2: {field} " in str(fault)


def test_a_replay_of_a_file_that_is_cut_short_fails(database, tmp_path):
    (tmp_path / "file").write_text(json.dumps(ENTRY)[:-9])
    done = command(database, "erasures", "replay", tmp_path / "file")
    assert done.returncode == 1 and "file:1: this is not valid JSON" in done.stderr
