"""Creating, describing and listing conversations."""

import pytest
from grpc import StatusCode

from tests.api.calls import append, forget, get_context, user
from tests.api.chat_calls import POLICIES, create, list_ids
from tests.api.memory_calls import call
from tests.harness import earlier, refused


def update(stub, *paths, **fields):
    return call(stub, "UpdateConversation", conversation=fields, update_mask={"paths": paths}).conversation


def test_a_conversation_is_created_once_and_starts_empty(stub):
    created = create(stub, title="Lisbon\0", metadata={"a\0": "b"})
    assert (created.title, created.metadata, created.version) == ("Lisbon\0", {"a\0": "b"}, 0)
    assert not get_context(stub).turns and not call(stub, "ListTurns").turns
    with refused(StatusCode.ALREADY_EXISTS):
        create(stub)
    forget(stub, conversation_id="chat")
    assert create(stub).title == ""


def test_an_update_changes_only_what_its_mask_names(stub):
    create(stub, title="old", metadata={"k": "v"}, reply_policy=POLICIES["queue"])
    implied = update(stub, title="new")
    assert (implied.title, implied.metadata, implied.reply_policy) == ("new", {"k": "v"}, POLICIES["queue"])
    cleared = update(stub, "metadata", title="ignored")
    assert (cleared.title, cleared.metadata, cleared.version) == ("new", {}, 2)
    assert list_ids(stub, metadata={"k": "v"}) == []
    assert update(stub, "*").title == ""


def test_titles_and_metadata_are_encrypted(start_server, fresh_database):
    stub = start_server(database=fresh_database).stub(fresh_database.new_tenant())
    create(stub, title="marker", metadata={"marker": "marker"})
    dump = fresh_database.dump()
    assert b"marker" not in dump and b"marker".hex().encode() not in dump


def test_conversations_with_one_timestamp_are_each_listed_once(stub, database, tenant):
    names = {f"c{number}" for number in range(30)}
    for name in names:
        create(stub, name)
    same_time = "UPDATE turnkeep.conversations SET active_at = now(), listed_at = now() WHERE tenant = $1"
    database.query(same_time, tenant.name)
    first = call(stub, "ListConversations", page_size=7)
    append(stub, user("hello"), conversation_id="c1")
    listed, token = [each.conversation_id for each in first.conversations], first.next_page_token
    while token:
        page = call(stub, "ListConversations", page_size=7, page_token=token)
        listed, token = listed + [each.conversation_id for each in page.conversations], page.next_page_token
    assert sorted(listed) == sorted(names - {"c1"})
    assert list_ids(stub)[0] == "c1"


def test_the_newest_activity_is_first_even_after_the_clock_steps_back(stub, database, tenant):
    create(stub, "a")
    create(stub, "b")
    later = f"UPDATE turnkeep.conversations SET {earlier('listed_at', '-1 day')} WHERE tenant = $1"
    database.query(later, tenant.name)
    append(stub, user("hello"), conversation_id="a")
    append(stub, user("hello"), conversation_id="c")
    assert list_ids(stub) == ["c", "a", "b"]


def test_filters_combine_and_match_exactly(stub):
    call(stub, "AddProjectMember", project_id="p")
    create(stub, "a", metadata={"ab": "c", "x": "1"}, project_id="p")
    create(stub, "b", metadata={"a": "bc", "x": "1"})
    append(stub, user("hello"), conversation_id="c", project_id="p")
    assert list_ids(stub, metadata={"x": "1"}, page_size=1) == ["b", "a"]
    assert list_ids(stub, metadata={"x": "1", "ab": "c"}) == ["a"]
    assert list_ids(stub, project_id="p", page_size=1) == ["c", "a"]
    assert list_ids(stub, project_id="p", metadata={"x": "1"}) == ["a"]
    with refused(StatusCode.NOT_FOUND):
        create(stub, "d", project_id="not hers")


def test_a_filter_finds_matches_behind_thousands_of_others(stub, database, tenant):
    names = [f"old{number}" for number in range(210)]
    for name in names:
        create(stub, name, metadata={"k": "v"})
    database.query(
        """INSERT INTO turnkeep.conversations (user_id, tenant, conversation_id, stamp, epoch, notes_stamp)
           SELECT 'ana', $1, n, 0, 0, 0 FROM generate_series(1, 3990) n""",
        tenant.name,
    )
    assert list_ids(stub, metadata={"k": "v"}, page_size=10) == names[::-1]


@pytest.mark.parametrize(
    ("method", "fields", "field"),
    [
        ("CreateConversation", {"conversation": {"title": "é" * 513}}, "conversation.title"),
        ("CreateConversation", {"conversation": {"metadata": {"k": "v" * 16384}}}, "conversation.metadata"),
        ("CreateConversation", {"conversation": {"reply_policy": 9}}, "conversation.reply_policy"),
        ("UpdateConversation", {"update_mask": {"paths": ["project_id"]}}, "update_mask"),
        ("UpdateConversation", {"conversation": {"project_id": "p"}}, "conversation.project_id"),
        ("ListConversations", {"metadata": {str(number): "" for number in range(65)}}, "metadata"),
        ("ListConversations", {"page_token": "nonsense"}, "page_token"),
        ("ListTurns", {"page_size": -1}, "page_size"),
        ("GetTurn", {}, "seq"),
        ("SetHead", {}, "seq"),
        ("EditTurn", {"seq": 1}, "turn.parts"),
        ("EditTurn", {"seq": 1, "turn": {"role": "ROLE_SYSTEM", "parts": [{"text": ""}]}}, "turn.role"),
        ("UpdateLease", {"lease": {"id": "a"}}, "lease.action"),
        ("UpdateLease", {"lease": {"id": "a", "action": 1, "seconds": 3601}}, "lease.seconds"),
        ("AppendTurn", {"turns": [user("hi")], "parent_seq": -1}, "parent_seq"),
    ],
)
def test_bad_input_names_its_field_and_changes_nothing(stub, method, fields, field):
    append(stub, user("hello"))
    with refused(StatusCode.INVALID_ARGUMENT) as failure:
        call(stub, method, **fields)
    assert failure.facts["field"] == field
    assert call(stub, "GetConversation").conversation.version == 1
