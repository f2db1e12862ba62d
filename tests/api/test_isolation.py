"""Every RPC, called with someone else's ids and tokens, answers as if that data did not exist."""

import grpc
import pytest

from tests.api.calls import append, get_context, user
from tests.api.chat_calls import POLICIES, Reply, Watch, create, take
from tests.api.memory_calls import SERVICE, call

MARKER = "marker"


def cases(hers):
    """The fields of each RPC, besides the usual ids. A new RPC needs a case here."""
    project = {"project_id": "plan"}
    return {
        "AppendTurn": {"turns": [user("hi", id="first")], "context": {}},
        "GetContext": {},
        "StreamContext": {},
        "Forget": {},
        "ListAuditRecords": {},
        "CreateConversation": {},
        "GetConversation": {},
        "UpdateConversation": {"conversation": {"title": "taken"}},
        "ListConversations": {"page_token": hers["conversations"], "metadata": {"k": MARKER}},
        "ListTurns": {"page_token": hers["turns"]},
        "GetTurn": {"seq": 1},
        "StreamTurn": {"seq": 1},
        "EditTurn": {"seq": 1, "turn": user("taken")},
        "DeleteTurn": {"seq": 1},
        "SetHead": {"seq": 1},
        "ListAlternatives": {"seq": 1},
        "UpdateLease": {"lease": take("taken")},
        "StreamReply": {},
        "WatchConversation": {"resume_token": hers["watch"]},
        "PinTurn": {"seq": 2},
        "UnpinTurn": {"seq": 1},
        "AddDecision": {"text": "taken", "decision_id": "d"},
        "DeleteDecision": {"decision_id": "d"},
        "GetPins": {},
        "PutSummary": {"text": "taken"},
        "GetSummary": {},
        "SearchTurns": {"query": MARKER},
        "SetFactsEnabled": {"enabled": False},
        "AddFact": {"text": "taken", "source": {"conversation_id": "chat", "seq": 1}},
        "UpdateFact": {"fact_id": hers["fact"], "text": "taken"},
        "DeleteFact": {"fact_id": hers["fact"]},
        "ListFacts": {},
        "AddProjectMember": project,
        "RemoveProjectMember": project,
        "ListProjectMembers": project,
        "DeleteProject": project,
        "PromoteFact": {**project, "key": "k", "text": "taken"},
        "DeleteProjectFact": {**project, "key": "k"},
        "ListProjectFacts": project,
        "ExportUser": {},
        "ImportRecords": {
            "records": [
                {"conversation": {"conversation": {"conversation_id": "chat"}, "last_seq": 1}},
                {"turn": user("taken", id="first", seq=1)},
            ]
        },
    }


# These are about the tenant's projects, whichever user the call is made for.
TENANT_WIDE = {"AddProjectMember", "ListProjectMembers", "DeleteProject"}


def populate(stub):
    call(stub, "AddProjectMember", project_id="plan")
    call(stub, "PromoteFact", project_id="plan", key="k", text=MARKER)
    for name in ("older", "chat", "newer"):
        create(
            stub,
            name,
            title=MARKER,
            metadata={"k": MARKER},
            project_id="plan",
            reply_policy=POLICIES["reject"],
        )
    append(stub, user(MARKER, id="first", pinned=True), user(MARKER))
    call(stub, "AddDecision", text=MARKER, decision_id="d")
    call(stub, "PutSummary", text=MARKER)
    call(stub, "SetFactsEnabled", enabled=True)
    return {
        "fact": call(stub, "AddFact", text=MARKER).fact.id,
        "conversations": call(stub, "ListConversations", page_size=1, metadata={"k": MARKER}).next_page_token,
        "turns": call(stub, "ListTurns", page_size=1).next_page_token,
        "watch": Watch(stub).token,
    }


def everything(stub):
    """Also warms the caches."""
    reads = ["ListConversations", "ListTurns", "GetPins", "GetSummary", "ListFacts"]
    return [
        get_context(stub),
        call(stub, "SearchTurns", query=MARKER),
        *(call(stub, method) for method in reads),
        *(call(stub, method, project_id="plan") for method in ("ListProjectFacts", "ListProjectMembers")),
    ]


def answer(stub, method, user_id, fields):
    descriptor = SERVICE.methods_by_name[method]
    if "user_id" in descriptor.input_type.fields_by_name:
        fields = {"user_id": user_id, **fields}
    try:
        if method == "StreamReply":
            return Reply(stub, user_id).write("taken").finish()
        response = call(stub, method, **fields)
        response = next(response) if descriptor.server_streaming else response
    except grpc.RpcError as error:
        if method == "ListAuditRecords":
            # Only for admin keys, whose view test_roles.py checks.
            assert error.code() == grpc.StatusCode.PERMISSION_DENIED
            return error.details()
        assert error.code() in (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.FAILED_PRECONDITION), method
        return error.code(), error.details()
    return [line for line in str(response).splitlines() if not line.lstrip().startswith(("seconds", "nanos"))]


@pytest.mark.parametrize("who", ["another user", "another tenant"])
def test_every_rpc_treats_someone_elses_data_as_absent(server, stub, other_tenant, database, who):
    calls = cases(populate(stub))
    assert set(calls) == set(SERVICE.methods_by_name)
    before = everything(stub)
    intruder, user_id = (stub, "ben") if who == "another user" else (server.stub(other_tenant), "ana")
    alone = server.stub(database.new_tenant())
    for method, fields in calls.items():
        if who == "another user" and method in TENANT_WIDE:
            continue
        answers = []
        for caller in (intruder, alone):
            # With a key of their own, nothing but each statement's WHERE keeps them out.
            append(caller, user("mine", id="mine"), user_id=user_id, conversation_id="own")
            answers.append(answer(caller, method, user_id, fields))
            call(caller, "Forget", user_id=user_id, conversation_id="chat")
        assert answers[0] == answers[1] and MARKER not in str(answers), method
        assert everything(stub) == before, method
