"""Limits move with a conversation, and count from the times that it brings."""

import time

import pytest

from tests.api.calls import append, user
from tests.api.chat_calls import create, list_ids, path_texts
from tests.api.marked import tables_naming
from tests.api.memory_calls import call
from tests.api.test_retention import DAY, lifetime, on_retention
from tests.api.test_transfer import added, chat
from tests.harness import earlier, wait_until
from turnkeep.v1.turn_pb2 import TURN_STATUS_DELETED, Turn
from turnkeep_server.store.retention import Policy


def ago(days):
    return {"seconds": int(time.time() - days * DAY)}


def bring(stub, *turns, others=(), last_seq=None, first_seq=1, dry_run=False, notes=(), **fields):
    last_seq = last_seq or first_seq + len(turns) - 1
    for seq, turn in enumerate(turns, first_seq):
        turn.id, turn.seq, turn.parent_seq = f"t{seq}", seq, seq - 1
    conversation = {"conversation_id": "chat", "head_seq": last_seq, **fields}
    header = {"conversation": {"conversation": conversation, "last_seq": last_seq, **dict(notes)}}
    records = [header, *({"turn": turn} for turn in turns), *others]
    return call(stub, "ImportRecords", records=records, dry_run=dry_run)


@pytest.fixture
def limit(database, tenant):
    return lambda **limits: on_retention(database, lambda each: each.put(tenant.name, Policy(**limits)))


@pytest.fixture
def pass_days(database, tenant):
    """Makes the tenant's turns, decisions and next sweeps that much older."""

    def run(days):
        for table, column in (
            ("turns", "stored_at"),
            ("decisions", "created_at"),
            ("conversations", "sweep_at"),
        ):
            older = f"UPDATE turnkeep.{table} SET {earlier(column, f'{days} days')}"
            database.query(f"{older} WHERE tenant = $1", tenant.name)

    return run


def test_a_conversations_own_limits_and_its_expiry_survive_a_move(
    server,
    stub,
    other_tenant,
    limit,
    load,
    dump,
):
    limit(idle=90 * DAY)
    create(stub, retention={"idle_seconds": DAY, "turn_age_seconds": 2 * DAY})
    append(stub, user("hi"))
    append(stub, user("hi"), conversation_id="other")
    exported, moved = dump(), server.stub(other_tenant)
    assert load(exported, tenant=other_tenant)[0] and dump(tenant=other_tenant) == exported
    assert call(moved, "GetConversation") == call(stub, "GetConversation")
    assert (lifetime(moved), lifetime(moved, "other")) == (DAY, None)


@pytest.mark.parametrize("dry_run", [True, False])
@pytest.mark.parametrize("whose", ["tenant", "own"])
def test_a_conversation_that_has_expired_is_refused(stub, database, tenant, limit, whose, dry_run):
    if whose == "tenant":
        limit(idle=DAY)
    own = {"retention": {"idle_seconds": DAY}} if whose == "own" else {}
    answer = bring(stub, user("old"), title="old", active_at=ago(2), dry_run=dry_run, **own)
    assert [each.reason for each in answer.refusals] == ["CONVERSATION_EXPIRED"] and not answer.added_turns
    assert tables_naming(database, tenant) <= {"users"}


def test_idle_time_counts_from_before_the_import_and_the_id_is_then_free(stub, database, tenant, limit):
    limit(idle=30 * DAY)
    active_at = ago(20)
    bring(stub, user("first"), active_at=active_at)
    due = database.query("SELECT sweep_at FROM turnkeep.conversations WHERE tenant = $1", tenant.name)
    assert due[0][0].timestamp() == active_at["seconds"] + 30 * DAY
    older = f"UPDATE turnkeep.conversations SET {earlier('active_at', '10 days')} WHERE tenant = $1"
    database.query(older, tenant.name)
    assert list_ids(stub) == []
    assert not bring(stub, user("second")).refusals and path_texts(stub) == ["second"]


def test_turns_past_the_limit_arrive_without_text_and_nothing_made_from_them_does(stub, limit):
    limit(turn_age=30 * DAY)
    notes = {
        "summaries": [{"text": "OLD", "through_seq": 3, "from_caller": True}],
        "decisions": [{"id": "a", "text": "OLD", "created_at": ago(40)}, {"id": "b", "text": "recent"}],
    }
    fact = {"fact": {"id": "f", "text": "OLD", "source": {"conversation_id": "chat", "seq": 2}}}
    for dry_run, counts in (True, (3, 2)), (False, (3, 2)), (False, (0, 0)):
        turns = user("OLD, undated"), user("OLD", created_at=ago(40), pinned=True), user("young")
        answer = bring(stub, *turns, notes=notes, others=[fact], dry_run=dry_run)
        assert (answer.added_turns, answer.expired_turns) == counts and not answer.refusals
    held = str(list(call(stub, "ExportUser")))
    assert "OLD" not in held and "recent" in held and path_texts(stub) == ["", "", "young"]


def test_the_command_says_what_retention_left_out(limit, load):
    limit(idle=60 * DAY, turn_age=30 * DAY)
    lines = [chat("a", "b", created_at=ago(days)["seconds"]) for days in (1, 40, 70)]
    succeeded, output = load(lines)
    assert not succeeded and added(2, 4) in output and "without text: 2 turns" in output
    assert "in.jsonl:3: this has been idle for longer than retention allows" in output


def test_an_imported_tombstone_holds_up_neither_the_sweep_nor_a_summary(stub, limit, pass_days):
    limit(turn_age=30 * DAY)
    turns = user("old", created_at=ago(20)), Turn(status=TURN_STATUS_DELETED), user("old", created_at=ago(20))
    turns[0].ClearField("created_at")
    turns[1].created_at.seconds = 2**62
    bring(stub, *turns, user("young"), notes={"summaries": [{"text": "kept", "through_seq": 4}]})
    assert call(stub, "GetSummary").summary.text == "kept"
    pass_days(10)
    wait_until(lambda: path_texts(stub) == ["", "", "", "young"], "the sweep")


def test_an_imported_decision_expires_by_its_own_time(stub, limit, pass_days):
    limit(turn_age=30 * DAY)
    bring(stub, user("young"), notes={"decisions": [{"id": "d", "text": "old", "created_at": ago(20)}]})
    assert call(stub, "GetPins").decisions
    pass_days(10)
    wait_until(lambda: not call(stub, "GetPins").decisions, "the sweep")


def test_a_sweep_between_two_requests_does_not_stop_an_import(stub, limit, pass_days):
    limit(turn_age=30 * DAY)
    bring(stub, user("old", created_at=ago(20)), last_seq=2)
    pass_days(10)
    wait_until(lambda: path_texts(stub) == [""], "the sweep")
    notes = {"summaries": [{"text": "old", "through_seq": 2, "from_caller": True}]}
    assert not bring(stub, user("young"), first_seq=2, notes=notes).refusals
    assert path_texts(stub) == ["", "young"] and not call(stub, "GetSummary").summary.text
