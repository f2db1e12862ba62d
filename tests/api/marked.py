"""A user whose every stored text holds a marker, and a call of every RPC about her."""

import json
import subprocess
import sys

import grpc
from google.protobuf.message_factory import GetMessageClass

from tests.api.calls import append, assistant, system, tool_calls, tool_result, user
from tests.api.chat_calls import Reply, create, take
from tests.api.memory_calls import SERVICE, call, chatter
from tests.harness import PATIENCE, environment
from turnkeep.v1.turn_pb2 import FORMAT_ANTHROPIC, FORMAT_OPENAI_CHAT, ROLE_USER, Format, Part, Turn

CONTEXTS = [
    {"token_budget": 100_000},
    *({"format": format, "token_budget": 100_000} for format in Format.values() if format),
    *({"format": format, "token_budget": 3000, "recall_tokens": 500} for format in Format.values()),
]


def populate(stub, marker, user_id="ana"):
    """Returns the id of a fact."""
    text, ids = f"Parcel for\n{marker} today", {"user_id": user_id}
    escaped = '{"to": "' + "".join(f"\\u{ord(character):04x}" for character in marker) + '"}'
    labels = {"owner": marker, marker: "key"}
    call(stub, "AddProjectMember", project_id="plan", **ids)
    call(stub, "PromoteFact", project_id="plan", key=f"{user_id} {marker}", text=text, **ids)
    create(stub, title=text, metadata=labels, project_id="plan", **ids)
    media = [
        Part(media={"url": f"https://files.example/?for={marker}", "filename": marker}),
        Part(media={"data": text.encode(), "mime_type": "text/plain"}),
    ]
    native_call = {"id": "b", "type": "function", "function": {"name": "mail", "arguments": escaped}}
    natives = [
        (FORMAT_OPENAI_CHAT, {"role": "assistant", "content": text, "tool_calls": [native_call]}),
        (FORMAT_OPENAI_CHAT, {"role": "tool", "tool_call_id": "b", "content": escaped}),
        (FORMAT_ANTHROPIC, {"role": "user", "content": [{"type": "text", "text": text}]}),
    ]
    append(
        stub,
        system(text),
        user(text, name=marker, metadata=labels, pinned=True, model=marker, prompt_version=marker),
        tool_calls("a", arguments=escaped),
        tool_result("a", text),
        Turn(role=ROLE_USER, parts=media),
        *(Turn(native={"format": format, "json": json.dumps(message)}) for format, message in natives),
        *chatter(80),
        **ids,
    )
    call(stub, "PutSummary", text=text, **ids)
    call(stub, "AddDecision", text=text, decision_id="d", **ids)
    asked = append(stub, user("Who is the parcel for?"), assistant(f"Side branch: {text}"), **ids).seqs[0]
    Reply(stub, user_id, parent_seq=asked).write(text[:15], text[15:]).finish()
    call(stub, "SetFactsEnabled", enabled=True, **ids)
    source = {"conversation_id": "chat", "seq": 2}
    return call(stub, "AddFact", text=text, source=source, **ids).fact.id


def cases(marker, fact_id):
    """(reads, writes): the fields of each RPC's calls, besides the usual ids. A new RPC needs a case here."""
    project = {"project_id": "plan"}
    reads = {
        "GetContext": [{"options": options} for options in CONTEXTS],
        "StreamContext": [{"options": options} for options in CONTEXTS],
        "GetConversation": [{}],
        "ListConversations": [{}],
        "ListTurns": [{"all_branches": True, "page_size": 1000}],
        "GetTurn": [{"seq": 2}],
        "StreamTurn": [{"seq": seq} for seq in (2, 5, 6)],
        "ListAlternatives": [{"seq": 170}],
        "WatchConversation": [{"after_version": 0}],
        "GetPins": [{}],
        "GetSummary": [{}],
        "SearchTurns": [
            {"query": "parcel"},
            {"query": "parcel", "conversation_id": None, "all_conversations": True},
        ],
        "ListFacts": [{}],
        "ListProjectFacts": [project],
        "ListProjectMembers": [project],
        "ListAuditRecords": [{}],
        "ExportUser": [{}],
    }
    imported = [
        {"conversation": {"conversation": {"conversation_id": "moved", "title": marker}, "last_seq": 1}},
        {"turn": user(marker, id="moved", seq=1)},
        {"fact": {"id": "moved", "text": marker}},
        {"shared_fact": {**project, "fact": {"key": "moved", "text": marker}}},
    ]
    writes = {
        "AppendTurn": [
            {"turns": [user(marker, id="again")], "context": {"instructions": marker, "query": marker}}
        ],
        "CreateConversation": [{"conversation_id": "other", "conversation": {"title": marker}}],
        "UpdateConversation": [{"conversation": {"title": marker, "metadata": {marker: marker}}}],
        "EditTurn": [{"seq": 9, "turn": user(marker)}],
        "DeleteTurn": [{"seq": 10}],
        "UpdateLease": [{"lease": take("lease")}],
        "StreamReply": [{"start": {"turn": {"name": marker}}}],
        "PinTurn": [{"seq": 9}],
        "UnpinTurn": [{"seq": 9}],
        "AddDecision": [{"text": marker}],
        "DeleteDecision": [{"decision_id": "d"}],
        "PutSummary": [{"text": marker}],
        "SetHead": [{"seq": 9}],
        "AddFact": [{"text": marker}],
        "UpdateFact": [{"fact_id": fact_id, "text": marker}],
        "DeleteFact": [{"fact_id": fact_id}],
        "SetFactsEnabled": [{"enabled": False}],
        "AddProjectMember": [project],
        "PromoteFact": [{**project, "key": marker, "text": marker}],
        "DeleteProjectFact": [{**project, "key": marker}],
        "RemoveProjectMember": [project],
        "DeleteProject": [project],
        "ImportRecords": [{"records": imported}],
        "Forget": [{}],
    }
    assert {*reads, *writes} == set(SERVICE.methods_by_name)
    return reads, writes


def answers(stub, method, **fields):
    """The responses of any RPC, or its error. Of a watch, only the first response."""
    descriptor = SERVICE.methods_by_name[method]
    try:
        if descriptor.client_streaming:
            ids = {"user_id": "ana", "conversation_id": "chat"}
            known = {
                name: value for name, value in ids.items() if name in descriptor.input_type.fields_by_name
            }
            response = getattr(stub, method)(iter([GetMessageClass(descriptor.input_type)(**known | fields)]))
        else:
            response = call(stub, method, **fields)
        if method == "WatchConversation":
            first = next(response)
            response.cancel()
            return [first]
        return list(response) if descriptor.server_streaming else [response]
    except grpc.RpcError as error:
        return error


def sent(answer):
    """The bytes that reached the caller."""
    if isinstance(answer, grpc.RpcError):
        return repr((answer.details(), answer.trailing_metadata())).encode()
    return b"".join(response.SerializeToString() for response in answer)


def showing(stub, marker, fact_id="none"):
    """The reads that return the marker. It also warms the caches."""
    return {
        method
        for method, calls in cases(marker, fact_id)[0].items()
        for fields in calls
        if marker.encode() in sent(answers(stub, method, **fields))
    }


def user_tables(database):
    """Every table with a column that names a user, and that column."""
    return dict(
        database.query("""
            SELECT relname::text, attname::text FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
            WHERE relnamespace = 'turnkeep'::regnamespace AND relkind = 'r'
              AND attname IN ('user_id', 'author_id')
        """)
    )


def tables_naming(database, tenant, user_id="ana"):
    selects = (
        f"(SELECT '{table}' FROM turnkeep.{table} WHERE {column} = $1 AND tenant = $2 LIMIT 1)"
        for table, column in user_tables(database).items()
    )
    return {row[0] for row in database.query(" UNION ALL ".join(selects), user_id, tenant.name)}


def command(database, *arguments):
    """Runs `turnkeep` on a database, to its end."""
    return subprocess.run(
        [sys.executable, "-m", "turnkeep_server", *map(str, arguments)],
        env=environment(TURNKEEP_DATABASE_URL=database.url),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
