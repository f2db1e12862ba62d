"""Promises about every table and every RPC. One that is added fails these until it is covered."""

import contextlib
import re
import urllib.request

import grpc
import pytest
from google.protobuf.message_factory import GetMessageClass

from tests.api.calls import append, forget, user
from tests.api.chat_calls import POLICIES, Reply, Watch, create, take
from tests.api.marked import answers, cases, populate, sent, showing, tables_naming, user_tables
from tests.api.memory_calls import SERVICE, call
from tests.harness import Server, refused, wait_until
from tests.model_stand_in import ModelStandIn, Pause
from tests.model_stand_in import Reply as ModelReply

MARKER = "zebrafinch"
# They hold ids and no text, and are there to outlive what they name.
EVIDENCE = {"erasures", "audit_records"}
# Copied to every node of a Citus cluster. None names a user, apart from the author of a shared fact.
UNSHARDED = {
    *("migrations", "master_keys", "api_keys", "rate_limits", "retention_policies", "ledger_start"),
    *("projects", "project_facts"),
}


@pytest.fixture(scope="module")
def model():
    with ModelStandIn() as model:
        yield model


@pytest.fixture(scope="module")
def talkative(postgres, model):
    """Two servers that log all they can, serve metrics, and embed turns."""
    flags = ["--log-level", "debug", "--metrics-listen", "127.0.0.1:0"]
    flags += ["--embedding-url", model.url, "--embedding-model", "m"]
    with (
        postgres.new_database() as database,
        Server(database, *flags) as one,
        Server(database, *flags) as two,
    ):
        one.launch(), two.launch()
        yield one.wait_ready(), two.wait_ready()


def test_every_table_of_users_data_has_keys_that_citus_can_shard(talkative):
    database = talkative[0].database
    tables = database.query("SELECT tablename FROM pg_tables WHERE schemaname = 'turnkeep'")
    sharded = {table for table, column in user_tables(database).items() if column == "user_id"}
    assert {row[0] for row in tables} - sharded == UNSHARDED
    unique = database.query("""
        SELECT tablename, indexdef FROM pg_indexes
        WHERE schemaname = 'turnkeep' AND indexdef LIKE 'CREATE UNIQUE%'
    """)
    assert {table for table, _ in unique} >= sharded
    assert [index for table, index in unique if table in sharded and "(user_id, tenant" not in index] == []
    references = database.query("""
        SELECT origin.relname, target.relname, pg_get_constraintdef(k.oid) FROM pg_constraint k
        JOIN pg_class origin ON origin.oid = conrelid JOIN pg_class target ON target.oid = confrelid
        WHERE connamespace = 'turnkeep'::regnamespace
    """)
    for origin, target, definition in references:
        assert target not in sharded or (origin in sharded and "KEY (user_id, tenant" in definition), origin


def test_forget_empties_every_table_and_every_rpc_and_ends_every_stream(talkative, model):
    database = talkative[0].database
    tenant = database.new_tenant()
    first, second = stubs = [server.stub(tenant) for server in talkative]
    populate(first, MARKER)
    wait_until(lambda: not call(first, "SearchTurns", query="parcel").unembedded_turns, "the embeddings")
    everywhere = cases(MARKER, "")[0].keys() - {"ListProjectMembers", "ListAuditRecords"}
    assert [showing(stub, MARKER) for stub in stubs] == [everywhere, everywhere]
    wait_until(lambda: "jobs" not in tables_naming(database, tenant), "the jobs to end")

    # A job that has read the text and will finish after Forget.
    model.script(pause := Pause())
    append(first, user(MARKER), conversation_id="busy")
    call(first, "SearchTurns", conversation_id="busy", query="parcel")
    assert pause.reached.wait(60)
    watches = [Watch(stub) for stub in stubs]
    replies = [Reply(stub).write(MARKER) for stub in stubs]
    create(first, "queued", reply_policy=POLICIES["queue"])
    call(first, "UpdateLease", conversation_id="queued", lease=take("one"))
    waiting = second.UpdateLease.future(
        GetMessageClass(SERVICE.methods_by_name["UpdateLease"].input_type)(
            user_id="ana", conversation_id="queued", lease=take("two")
        )
    )
    call(talkative[0].stub(database.new_tenant(tenant.name, "support")), "GetPins")
    filled = set(user_tables(database)) - {"erasures"}
    wait_until(lambda: tables_naming(database, tenant) == filled, "a row in every table of users' data")

    assert forget(second, everything=True, shared_facts=True)
    assert [showing(stub, MARKER) for stub in stubs] == [set(), set()]
    pause.resume.set()
    for stream in (*watches, *replies):
        with refused(grpc.StatusCode.NOT_FOUND):
            list(stream.call)
    assert waiting.code() == grpc.StatusCode.NOT_FOUND
    assert tables_naming(database, tenant) == EVIDENCE


def fill(message, text, depth=3):
    """Puts `text` in every string of a message that is not an id of the user or the conversation."""
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if isinstance(value, str):
            setattr(message, field.name, value if field.name in ("user_id", "conversation_id") else text)
        elif field.message_type and field.message_type.GetOptions().map_entry:
            value[text] = text
        elif field.message_type and depth:
            fill(value.add() if hasattr(value, "add") else value, text, depth - 1)
        elif field.type == field.TYPE_STRING:
            value.append(text)


def test_no_log_metric_error_or_dump_holds_a_users_text_or_a_key(talkative, model):
    server = talkative[0]
    database, user_id = server.database, "kingfisher"
    tenant = database.new_tenant()
    keys = [database.new_tenant(tenant.name, role) for role in ("support", "admin")]
    stubs = [server.stub(key) for key in (*keys, tenant)]
    reads, writes = cases(MARKER, populate(stubs[-1], MARKER, user_id))
    stored = database.dump().decode()
    # An endpoint's error may quote what it was sent.
    model.script(ModelReply({"error": MARKER}, status=400))

    errors = {}
    for method, calls in (reads | writes).items():
        request = GetMessageClass(SERVICE.methods_by_name[method].input_type)
        ids = {"user_id": user_id} if "user_id" in request.DESCRIPTOR.fields_by_name else {}
        attempts = [calls[0] | ids]
        for text in (MARKER, f"{MARKER}\0" * 500):
            fill(marked := request(), text)
            given = {field.name: value for field, value in marked.ListFields() if value != ""}
            attempts += [
                given | ids,
                *(calls[0] | ids | {name: given[name]} for name in given if len(given) > 1),
            ]
        attempts.append({"user_id": f"{user_id}\0"} if ids else {})
        for stub in stubs:
            for fields in attempts:
                if isinstance(answer := answers(stub, method, **fields), grpc.RpcError):
                    assert answer.code() != grpc.StatusCode.INTERNAL, method
                    errors[method] = errors.get(method, "") + sent(answer).decode()
    assert set(errors) == set(SERVICE.methods_by_name)

    address = re.search(r"http://127\.0\.0\.1:\d+/metrics", server.logs)[0]

    def counted():
        with contextlib.closing(urllib.request.urlopen(address)) as page:
            metrics = page.read().decode()
        return all(f'method="{method}"' in metrics for method in errors) and metrics

    metrics, logs = wait_until(counted, "the metrics"), talkative[0].logs + talkative[1].logs
    assert all(f'"{method}"' in logs for method in errors)
    for secret in (MARKER, MARKER.encode().hex(), *(key.key for key in (*keys, tenant))):
        assert secret not in stored + logs + metrics + str(errors)
    assert user_id not in logs + metrics + str(errors)
