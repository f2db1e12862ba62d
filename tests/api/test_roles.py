"""What support keys may do and see, and what admin keys learn of it."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

import turnkeep
from tests.api.calls import MIB, append, forget, get_context, texts, tool_calls, tool_result, user
from tests.api.chat_calls import Reply, Watch, create, pages, text
from tests.api.marked import CONTEXTS, answers, cases, populate, sent, showing
from tests.api.memory_calls import call, chatter
from tests.harness import refused, wait_until
from turnkeep.v1.context_pb2 import LOSS_KIND_EXCERPT
from turnkeep.v1.turn_pb2 import Turn

EMAIL = "zebrafinch@example.com"
DENIED = grpc.StatusCode.PERMISSION_DENIED


@pytest.fixture
def support_key(database, tenant):
    return database.new_tenant(tenant.name, "support")


@pytest.fixture
def support(server, support_key):
    return server.stub(support_key)


@pytest.fixture
def admin(server, database, tenant):
    return server.stub(database.new_tenant(tenant.name, "admin"))


def audit(admin, user_id=None, **fields):
    listed = pages(admin, "ListAuditRecords", user_id=user_id, **fields)
    return [record for page in listed for record in page.records]


@pytest.mark.parametrize(
    ("value", "telltale", "mask"),
    [
        (EMAIL, "zebrafinch", "[email]"),
        ("+44 20 7946 0958", "7946 09", "[phone]"),
        ("4111-1111-1111-1111", "1111-1111", "[card]"),
        ("sk-" + "zebrafinch0123456789", "zebrafinch", "[secret]"),
    ],
)
def test_every_read_that_shows_a_value_to_a_service_key_masks_it_for_support(
    stub, support, value, telltale, mask
):
    reads, _ = cases(value, populate(stub, value))
    shown = showing(stub, value)
    assert shown >= set(reads) - {"ListProjectMembers", "ListAuditRecords"}
    escaped = "".join(f"u{ord(character):04x}" for character in telltale)
    encoded = base64.b64encode(f"Parcel for\n{value} today".encode())
    for method in shown - {"ExportUser"}:
        for fields in reads[method]:
            answer = sent(answers(support, method, **fields))
            assert mask.encode() in answer, method
            assert telltale.encode() not in answer and encoded not in answer, method
            assert escaped.encode() not in answer.replace(b"\\", b""), method
    # The masked copies have not taken the place of the whole ones.
    assert showing(stub, value) == shown


def test_masked_json_is_still_json(stub, support):
    populate(stub, EMAIL)
    for options in CONTEXTS[1:5]:
        assert json.loads(get_context(support, **options).request_json)
    native = json.loads(call(support, "GetTurn", seq=6).turn.native.json)
    assert json.loads(native["tool_calls"][0]["function"]["arguments"]) == {"to": "[email]"}


def test_support_can_only_read_and_each_call_is_recorded(stub, support, support_key, admin):
    reads, writes = cases(EMAIL, populate(stub, EMAIL))
    before = get_context(stub)
    forbidden = {*writes, "ListProjectMembers", "ListAuditRecords", "ExportUser"}
    for method, (fields, *_) in (reads | writes).items():
        answer = answers(support, method, **fields)
        code = answer.code() if isinstance(answer, grpc.RpcError) else None
        assert code == (DENIED if method in forbidden else None), method
    assert get_context(stub) == before
    records = audit(admin, page_size=7)[::-1]
    assert [(each.method, each.refused) for each in records] == [
        (name, name in forbidden) for name in reads | writes
    ]
    assert (records[0].user_id, records[0].conversation_id) == ("ana", "chat")
    assert all(support_key.key.startswith(each.key_id + "_") for each in records)


def test_only_the_tenants_admin_lists_the_records_and_they_outlive_forget(
    server, database, stub, support, admin
):
    for user_id in ("ana", "ben"):
        append(stub, user("hi"), user_id=user_id)
        get_context(support, user_id)
    with refused(grpc.StatusCode.INVALID_ARGUMENT):
        get_context(support, "a\0")
    forget(stub, everything=True)
    assert [each.user_id for each in audit(admin)] == ["", "ben", "ana"]
    assert [each.user_id for each in audit(admin, "ana")] == ["ana"]
    assert audit(server.stub(database.new_tenant(role="admin"))) == []
    with refused(DENIED):
        audit(stub)
    with refused(grpc.StatusCode.INVALID_ARGUMENT):
        audit(admin, "")


def test_the_client_pages_through_the_records(server, database, tenant, support):
    for user_id in ("ana", "ben", "ana"):
        call(support, "ListFacts", user_id=user_id)
    with turnkeep.Client(server.address, api_key=database.new_tenant(tenant.name, "admin").key) as client:
        assert [each.user_id for each in client.list_audit_records(user_id="ana", page_size=1)] == ["ana"] * 2


def test_nothing_is_returned_before_its_record_is_committed(database, stub, support):
    append(stub, user("hi"))
    with ThreadPoolExecutor(1) as pool:
        with database.holding("LOCK turnkeep.audit_records"):
            reading = pool.submit(get_context, support)
            wait_until(database.blocked_statements)
            assert not reading.done()
        assert texts(reading.result()) == ["hi"]


def test_no_query_tells_what_is_masked(stub, support):
    """Two users who differ only in a masked value give support the same answers."""
    for user_id, name in (("ana", "zebrafinch"), ("ben", "zebrafish")):
        ids = {"user_id": user_id}
        create(stub, metadata={"contact": f"{name}@example.com", "plan": "pro"}, **ids)
        append(stub, user(f"Reach me at {name}@example.com"), *chatter(60), **ids)
        call(stub, "SetFactsEnabled", enabled=True, **ids)
        for fact in (f"Uses {name}@example.com", *(f"Likes colour number {n}" for n in range(30))):
            call(stub, "AddFact", text=fact, **ids)

    def probes(caller, user_id):
        hits = call(caller, "SearchTurns", user_id=user_id, query="zebrafinch").hits
        context = get_context(caller, user_id, token_budget=1000, recall_tokens=200, query="zebrafinch")
        return [hit.seq for hit in hits], list(context.recalled_seqs), "Uses" in str(context)

    assert all(hers != his for hers, his in zip(probes(stub, "ana"), probes(stub, "ben"), strict=True))
    assert probes(support, "ana") == probes(support, "ben") == ([], [], False)
    assert text(call(support, "SearchTurns", query="reach").hits[0].turn) == "Reach me at [email]"
    for user_id in ("ana", "ben"):
        with refused(DENIED):
            call(support, "ListConversations", user_id=user_id, metadata={"contact": EMAIL})
    assert call(support, "ListConversations", metadata={"plan": "pro"}).conversations


def test_an_excerpt_never_shows_part_of_a_value(stub, support):
    append(stub, user("List them"), tool_calls("a"), tool_result("a", "4111 1111 1111 1111; " * 2000))
    for budget in range(600, 640, 5):
        context = get_context(support, token_budget=budget)
        assert LOSS_KIND_EXCERPT in [loss.kind for loss in context.losses]
        head, _, tail = context.turns[-1].parts[0].tool_result.parts[0].text.split("\n")
        assert "[card]" in head and not any(map(str.isdigit, head + tail))


def test_values_are_masked_across_the_pieces_of_a_stream(stub, support):
    line = "word " * 200 + f"{EMAIL} "
    count = 5 * MIB // len(line)
    append(stub, user(line * count))
    expected = line.replace(EMAIL, "[email]") * count
    pieces = list(call(support, "StreamTurn", seq=1))
    assert len(pieces) > 1 and text(Turn.FromString(b"".join(each.data for each in pieces))) == expected
    pieces = list(call(support, "StreamContext"))
    assert len(pieces) > 1 and "".join(part for each in pieces for part in texts(each.context)) == expected


def test_a_watch_gets_a_streamed_reply_only_when_it_is_whole(stub, support):
    append(stub, user("hi"))
    masked, whole = Watch(support), Watch(stub)
    reply = Reply(stub).write("zebrafinch@exa")
    assert whole.take(1)[0].chunk.text == "zebrafinch@exa"
    reply.write("mple.com").finish()
    assert [text(event.appended) for event in masked.until(2)] == ["[email]"]
    assert EMAIL in [text(event.appended) for event in whole.until(2)]
