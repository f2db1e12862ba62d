"""The published service config retries only what is safe to repeat."""

import json

import grpc
import pytest
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.message_factory import GetMessageClass

from tests.harness import ROOT, refused
from turnkeep.v1.memory_service_pb2 import DESCRIPTOR

SERVICE = DESCRIPTOR.services_by_name["MemoryService"]
CONFIGS = json.loads((ROOT / "client/turnkeep/service_config.json").read_text())["methodConfig"]

READS = ("Get", "List", "Search", "Watch", "Export", "StreamContext", "StreamTurn")
STATE = (
    "GetConversation",
    "ListConversations",
    "GetContext",
    "GetPins",
    "GetSummary",
    "ListFacts",
    "ListProjectMembers",
    "ListProjectFacts",
)
OWNERS = {"user_id": "ana", "conversation_id": "trip", "project_id": "lisbon"}
TURN = {"role": "ROLE_USER", "parts": [{"text": "Book the early train."}]}
MOVED = {"conversation_id": "moved", "project_id": "lisbon", "head_seq": 1}
# A write may be retried once it has a request here, which changes something in `Account`.
WRITES = {
    "AppendTurn": {"turns": [TURN | {"id": "new"}], "expected_head_seq": 3},
    "Forget": {},
    "UpdateConversation": {"conversation": {"title": "Porto"}, "update_mask": "title"},
    "EditTurn": {"seq": 2, "turn": TURN | {"parts": [{"text": "Book the late train."}]}},
    "DeleteTurn": {"seq": 2},
    "SetHead": {"seq": 2},
    "PinTurn": {"seq": 2},
    "UnpinTurn": {"seq": 1},
    "AddDecision": {"text": "Window seats."},
    "DeleteDecision": {"decision_id": "budget"},
    "PutSummary": {"text": "They chose a train.", "through_seq": 2},
    "SetFactsEnabled": {"enabled": False},
    "AddFact": {"text": "Lives in Braga."},
    "UpdateFact": {"text": "Eats fish."},
    "DeleteFact": {},
    "AddProjectMember": {"user_id": "cy"},
    "RemoveProjectMember": {"user_id": "bo"},
    "DeleteProject": {},
    "PromoteFact": {"key": "hotel", "text": "By the river."},
    "DeleteProjectFact": {"key": "deadline"},
    "ImportRecords": {
        "records": [
            {"conversation": {"conversation": MOVED, "last_seq": 1}},
            {"turn": TURN | {"id": "first", "seq": 1}},
        ]
    },
}


class Account:
    """A user with one of everything."""

    def __init__(self, stub):
        self._stub, self._ids = stub, dict(OWNERS)
        self.call("AddProjectMember")
        self.call("AddProjectMember", user_id="bo")
        self.call("AppendTurn", turns=[TURN | {"pinned": True}, TURN, TURN])
        self.call("AddDecision", decision_id="budget", text="At most 500 euros.")
        self.call("PromoteFact", key="deadline", text="The first of May.")
        self.call("SetFactsEnabled", enabled=True)
        self._ids["fact_id"] = self.call("AddFact", text="Is a vegetarian.").fact.id

    def call(self, method, **fields):
        request = SERVICE.methods_by_name[method].input_type
        ids = {name: value for name, value in self._ids.items() if name in request.fields_by_name}
        return getattr(self._stub, method)(ParseDict(ids | fields, GetMessageClass(request)()))

    def state(self):
        state = {}
        for method in STATE:
            try:
                state[method] = without_clocks(MessageToDict(self.call(method)))
            except grpc.RpcError as error:
                assert error.code() == grpc.StatusCode.NOT_FOUND, error
        return state

    def states_around_a_repeat(self, method, fields):
        states = [self.state()]
        for _ in range(2):
            self.call(method, **fields)
            states.append(self.state())
        return states


def without_clocks(value):
    """A repeat may count as a change, as long as it leaves the same content."""
    if isinstance(value, dict):
        kept = (name for name in value if name != "version" and not name.endswith("At"))
        return {name: without_clocks(value[name]) for name in kept}
    return [without_clocks(each) for each in value] if isinstance(value, list) else value


def test_only_reads_and_writes_that_are_shown_to_be_repeatable_are_retried():
    for config in CONFIGS:
        assert "hedgingPolicy" not in config
        if "retryPolicy" in config:
            assert config["retryPolicy"]["retryableStatusCodes"] == ["UNAVAILABLE"]
            # A name without a method would cover the whole service.
            methods = {name.get("method", "") for name in config["name"]}
            assert {method for method in methods if not method.startswith(READS)} <= {*WRITES, "UpdateLease"}


@pytest.mark.parametrize("method", WRITES)
def test_a_repeated_write_succeeds_and_changes_nothing_more(stub, method):
    before, once, twice = Account(stub).states_around_a_repeat(method, WRITES[method])
    assert before != once == twice


@pytest.mark.parametrize(
    "extra",
    [
        {"parent_seq": 1},
        {"lease": {"id": "mine", "action": "LEASE_ACTION_TAKE"}},
        {"lease": {"id": "mine", "action": "LEASE_ACTION_RELEASE"}},
    ],
    ids=["branch", "take", "release"],
)
def test_an_append_that_branches_or_holds_a_lease_is_safe_to_repeat(stub, extra):
    account = Account(stub)
    account.call(
        "UpdateConversation", conversation={"reply_policy": "REPLY_POLICY_REJECT"}, update_mask="replyPolicy"
    )
    if "lease" in extra:
        account.call("UpdateLease", lease={"id": "mine", "action": "LEASE_ACTION_TAKE"})
    before, once, twice = account.states_around_a_repeat("AppendTurn", WRITES["AppendTurn"] | extra)
    assert before != once == twice


def test_a_lease_is_safe_to_take_and_to_release_twice(stub):
    account = Account(stub)
    account.call(
        "UpdateConversation", conversation={"reply_policy": "REPLY_POLICY_REJECT"}, update_mask="replyPolicy"
    )
    account.states_around_a_repeat("UpdateLease", {"lease": {"id": "mine", "action": "LEASE_ACTION_TAKE"}})
    with refused(grpc.StatusCode.ABORTED):
        account.call("AppendTurn", turns=[TURN])
    account.states_around_a_repeat("UpdateLease", {"lease": {"id": "mine", "action": "LEASE_ACTION_RELEASE"}})
    assert account.call("AppendTurn", turns=[TURN]).seqs == [4]


def test_an_append_without_turn_ids_is_not_safe_to_repeat(stub):
    _, once, twice = Account(stub).states_around_a_repeat("AppendTurn", {"turns": [TURN]})
    assert len(twice["GetContext"]["context"]["turns"]) == len(once["GetContext"]["context"]["turns"]) + 1
