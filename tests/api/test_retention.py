"""What has expired cannot be read, and is then deleted."""

import time
from datetime import timedelta

import grpc
import pytest

from tests.api.calls import append, assistant, forget, get_context, texts, user
from tests.api.chat_calls import Watch, create, list_ids, list_turns, path_texts
from tests.api.marked import answers, cases, command, populate, showing, tables_naming
from tests.api.memory_calls import SERVICE, call, chatter
from tests.harness import earlier, refused, run, wait_until
from turnkeep.v1.turn_pb2 import TURN_STATUS_DELETED
from turnkeep_server.store.database import open_database
from turnkeep_server.store.retention import Policy, Retention

MARKER = "zebrafinch"
DAY = 86_400
NOT_FOUND = grpc.StatusCode.NOT_FOUND


@pytest.fixture
def change(database, tenant):
    """Updates the rows of the conversation "chat"."""

    def update(assignments, table="conversations", where="true"):
        own = "user_id = 'ana' AND tenant = $1 AND conversation_id = 'chat'"
        database.query(f"UPDATE turnkeep.{table} SET {assignments} WHERE {own} AND {where}", tenant.name)

    return update


def retain(stub, **limits):
    fields = {"conversation": {"retention": limits}, "update_mask": {"paths": ["retention"]}}
    return call(stub, "UpdateConversation", **fields).conversation


def on_retention(database, work):
    async def opened():
        async with open_database(database.url) as connections:
            return await work(Retention(connections))

    return run(opened())


def lifetime(stub, conversation_id="chat"):
    found = call(stub, "GetConversation", conversation_id=conversation_id).conversation
    return found.expires_at.seconds - found.active_at.seconds if found.HasField("expires_at") else None


def test_an_idle_conversation_is_gone_from_every_rpc_before_any_sweep(two_stubs, database, tenant, change):
    first, _ = two_stubs
    fact_id = populate(first, MARKER)
    call(first, "DeleteProject", project_id="plan")
    retain(first, idle_seconds=DAY)
    assert all(len(showing(stub, MARKER)) >= 13 for stub in two_stubs)
    # The sweep is still a day away. Facts, which servers time for themselves, have a test of their own.
    change(earlier("active_at", "1 day"))
    assert [showing(stub, MARKER) for stub in two_stubs] == [set(), set()]
    _, writes = cases("new", fact_id)
    for method in writes.keys() - {"AppendTurn", "CreateConversation", "Forget"}:
        if "conversation_id" in SERVICE.methods_by_name[method].input_type.fields_by_name:
            assert answers(first, method, **writes[method][0]).code() == NOT_FOUND, method
    assert list_ids(first) == [] and "turns" in tables_naming(database, tenant)

    change("sweep_at = now()")
    wait_until(lambda: tables_naming(database, tenant) == {"users", "erasures"}, "the sweep")


@pytest.mark.parametrize("write", ["append", "create", "forget"])
def test_a_write_to_an_expired_id_starts_afresh(two_stubs, change, write):
    first, second = two_stubs
    create(first, title=MARKER, retention={"idle_seconds": DAY})
    append(first, user(MARKER, id="same"), assistant(MARKER))
    assert len(texts(get_context(second))) == 2
    change(earlier("active_at", "1 day"))
    if write == "create":
        create(second)
    elif write == "forget":
        assert not forget(second, conversation_id="chat")
    answer = append(second, user("new", id="same"), expected_head_seq=0, context={})
    assert (answer.seqs, texts(answer.context)) == ([1], ["new"])
    assert not showing(first, MARKER) and lifetime(first) is None


def test_a_fact_leaves_other_conversations_warm_contexts_when_its_source_expires(two_stubs, change):
    first, _ = two_stubs
    append(first, user("source"))
    append(first, user("hi"), conversation_id="other")
    call(first, "SetFactsEnabled", enabled=True)
    fact = call(first, "AddFact", text=MARKER, source={"conversation_id": "chat", "seq": 1}).fact
    call(first, "AddFact", text="stays")

    def seen():
        return [str(get_context(stub, conversation_id="other")) for stub in two_stubs]

    assert all(MARKER in context for context in seen())
    expires_at = retain(first, idle_seconds=2).expires_at.ToMicroseconds() / 1e6
    change("sweep_at = now() + interval '1 day'")
    seen()
    time.sleep(max(expires_at - time.time(), 0))
    assert all(MARKER not in context and "stays" in context for context in seen())
    assert [each.text for each in call(first, "ListFacts").facts] == ["stays"]
    with refused(NOT_FOUND):
        call(first, "UpdateFact", fact_id=fact.id, text="revived")
    assert not call(first, "AddFact", text=MARKER).merged


def test_activity_puts_expiry_off(stub, database, tenant, change):
    create(stub, retention={"idle_seconds": DAY})
    change(earlier("active_at", "23 hours"))
    append(stub, user("still here"))
    change("sweep_at = now()")
    later = "SELECT FROM turnkeep.conversations WHERE tenant = $1 AND sweep_at = active_at + idle_limit"
    wait_until(lambda: database.query(later, tenant.name), "the next sweep to be set")
    assert path_texts(stub) == ["still here"]


def test_old_turns_go_with_all_that_came_from_them(two_stubs, change):
    first, second = two_stubs
    populate(first, MARKER)
    call(first, "DeleteProject", project_id="plan")
    call(first, "UpdateConversation", update_mask={"paths": ["title", "metadata"]})
    young = append(first, user("young", id="young")).seqs[0]
    before = retain(first, turn_age_seconds=DAY)
    assert showing(second, MARKER)
    watch = Watch(second)
    change(earlier("stored_at", "1 day"), "turns", f"seq < {young}")
    change(earlier("created_at", "1 day"), "decisions")
    change("sweep_at = now()")
    assert [event.deleted_seq for event in watch.take(young - 1)] == list(range(1, young))
    assert [showing(stub, MARKER) for stub in two_stubs] == [set(), set()]
    assert texts(get_context(second)) == ["young"]
    assert {turn.status for turn in list_turns(first, all_branches=True)[:-1]} == {TURN_STATUS_DELETED}
    assert call(first, "GetConversation").conversation.active_at == before.active_at


def test_a_tenants_limit_reaches_old_and_new_conversations_and_the_shorter_wins(
    server, stub, database, tenant, other_tenant, change
):
    stranger = server.stub(other_tenant)
    for caller in (stub, stranger):
        append(caller, user("hi"))
    create(stub, "short", retention={"idle_seconds": DAY})
    create(stub, "long", retention={"idle_seconds": 90 * DAY})
    assert lifetime(stub) is None
    done = command(database, "retention", "set", "--tenant", tenant.name, "--idle", "30d")
    assert done.stdout.split()[4:] == [tenant.name, "30d", "forever", "forever"], done.stderr
    append(stub, user("hi"), conversation_id="new")
    assert [lifetime(stub, name) // DAY for name in ("chat", "short", "long", "new")] == [30, 1, 30, 30]
    assert lifetime(stranger) is None

    change(earlier("active_at", "30 days"))
    on_retention(database, lambda retention: retention.put(tenant.name, Policy()))
    assert (lifetime(stub, "long"), lifetime(stub, "new")) == (90 * DAY, None)
    with refused(NOT_FOUND):
        get_context(stub)


def test_servers_finish_an_interrupted_policy_and_delete_old_audit_records(server, stub, database, tenant):
    append(stub, user("hi"))
    support = server.stub(database.new_tenant(tenant.name, "support"))
    for method in ("GetPins", "ListFacts"):
        call(support, method)
    older = "UPDATE turnkeep.audit_records SET microseconds = 1 WHERE tenant = $1 AND method = 'GetPins'"
    database.query(older, tenant.name)
    database.query(
        "INSERT INTO turnkeep.retention_policies VALUES ($1, $2, NULL, $2, now())", tenant.name, DAY
    )
    on_retention(database, Retention.tend_policies)
    assert lifetime(stub) == DAY
    left = database.query("SELECT method FROM turnkeep.audit_records WHERE tenant = $1", tenant.name)
    assert [row[0] for row in left] == ["ListFacts"]


def test_appends_under_a_limit_change_no_indexed_column(stub, database, tenant):
    """Otherwise PostgreSQL would write to each of the table's indexes for every append."""
    indexed = database.query("""
        SELECT DISTINCT attname
        FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey)
        WHERE indrelid = 'turnkeep.conversations'::regclass
    """)
    values = f"SELECT {', '.join(row[0] for row in indexed)} FROM turnkeep.conversations WHERE tenant = $1"
    create(stub, retention={"idle_seconds": DAY, "turn_age_seconds": DAY})
    before = database.query(values, tenant.name)
    append(stub, *chatter(1))
    assert before[0]["sweep_at"] and database.query(values, tenant.name) == before


def test_the_view_of_live_conversations_has_every_column(database):
    """Functions read its rows as rows of the table, so a missing column would be NULL without any error."""
    columns = (
        "SELECT attname FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 ORDER BY attnum"
    )
    table, view = (database.query(columns, f"turnkeep.{live}conversations") for live in ("", "live_"))
    assert table == view


def test_a_limit_that_could_be_misread_is_refused(stub, client, database, tenant):
    chat = client.conversation("ana", "chat")
    chat.append("hi")
    for seconds in (0, -1, 2**62):
        with refused(grpc.StatusCode.INVALID_ARGUMENT) as failure:
            retain(stub, idle_seconds=seconds)
        assert failure.facts["field"] == "conversation.retention.idle_seconds"
    failed = command(database, "retention", "set", "--tenant", tenant.name, "--idle", "6m")
    assert failed.returncode and "d, h, min or s" in failed.stderr
    assert chat.set_retention(idle=timedelta(days=1)).retention.idle_seconds == DAY
    assert chat.update(title="kept").retention.idle_seconds == DAY
    assert not chat.set_retention().HasField("expires_at")
