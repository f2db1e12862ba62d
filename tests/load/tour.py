"""Every RPC about one user, in an order in which each write changes something."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple

from tests.load.shapes import Shape
from turnkeep.v1.lease_pb2 import LEASE_ACTION_TAKE
from turnkeep.v1.transfer_pb2 import Record
from turnkeep.v1.turn_pb2 import FORMAT_ANTHROPIC, ROLE_USER, Part, Turn

CONVERSATION = "chat"
CHUNKS = 20


class Stop(NamedTuple):
    """The same call in two forms. A label's first word is the RPC."""

    label: str
    # The request, less the ids that it has fields for. A streamed request is a list.
    fields: dict[str, Any] | list[dict[str, Any]]
    # None if the clients make this call only for themselves.
    through_client: Callable[[], Any] | None


def tour(shape: Shape, client, admin, user_id: str, blocks) -> Generator[Stop, Any, None]:
    """`client` is sync or async, and `blocks` runs its context managers. Send each stop's answer back."""
    chat, user = client.conversation(user_id, CONVERSATION), client.user(user_id)
    other, project = client.conversation(user_id, "other"), client.project(user_id)
    text, query, budget = shape.text(), shape.text(), {"token_budget": shape.budget}
    turn, last = Turn(role=ROLE_USER, parts=[Part(text=text)]), len(shape.turns)
    recall = budget | {"recall_tokens": shape.budget // 4}

    yield Stop("GetContext", {"options": budget}, lambda: chat.get_context(**budget))
    yield Stop("StreamContext", {"options": budget}, None)
    yield Stop(
        "GetContext for Anthropic",
        {"options": budget | {"format": FORMAT_ANTHROPIC}},
        lambda: chat.get_context(**budget, format="anthropic"),
    )
    yield Stop("GetContext with recall", {"options": recall}, lambda: chat.get_context(**recall))
    yield Stop("SearchTurns", {"query": query}, lambda: chat.search(query))
    yield Stop("GetConversation", {}, chat.get)
    yield Stop("ListConversations", {"project_id": ""}, lambda: user.list_conversations().page())
    yield Stop("ListTurns", {"page_size": 50}, lambda: chat.list_turns(page_size=50).page())
    yield Stop("GetTurn", {"seq": 2}, lambda: chat.get_turn(2))
    yield Stop("StreamTurn", {"seq": 2}, None)
    yield Stop("ListAlternatives", {"seq": 2}, lambda: chat.list_alternatives(2).page())
    yield Stop("GetSummary", {}, chat.get_summary)
    yield Stop("ExportUser", {}, user.export)
    yield Stop("ListAuditRecords", {}, lambda: admin.list_audit_records(user_id=user_id).page())

    append = {"turns": [turn], "project_id": ""}
    appended = yield Stop("AppendTurn", append, lambda: chat.append(text))
    yield Stop(
        "AppendTurn with context",
        append | {"context": budget},
        lambda: chat.append_and_get_context(text, **budget),
    )
    after = appended.version
    yield Stop("WatchConversation, first event", {"after_version": after}, lambda: blocks.watch(chat, after))
    yield Stop(
        f"StreamReply of {CHUNKS} chunks",
        [{"start": {}}, *[{"chunk": text[:20]}] * CHUNKS, {"finish": {}}],
        lambda: blocks.reply(chat, [text[:20]] * CHUNKS),
    )
    yield Stop("UpdateLease", {"lease": {"id": "tab", "action": LEASE_ACTION_TAKE}}, None)
    title = {"title": text[:50]}
    yield Stop(
        "UpdateConversation",
        {"conversation": title, "update_mask": {"paths": ["title"]}},
        lambda: chat.update(**title),
    )
    yield Stop(
        "CreateConversation",
        {"conversation_id": "other", "conversation": title},
        lambda: other.create(**title),
    )
    yield Stop("PinTurn", {"seq": 1}, lambda: chat.pin(1))
    note = text[:200]
    yield Stop("AddDecision", {"decision_id": "d", "text": note}, lambda: chat.add_decision(note, id="d"))
    yield Stop("GetPins", {}, chat.get_pins)
    yield Stop("UnpinTurn", {"seq": 1}, lambda: chat.unpin(1))
    yield Stop("DeleteDecision", {"decision_id": "d"}, lambda: chat.delete_decision("d"))
    yield Stop("PutSummary", {"text": text}, lambda: chat.put_summary(text))
    yield Stop("EditTurn", {"seq": 1, "turn": turn}, lambda: chat.edit_turn(1, text))
    yield Stop("DeleteTurn", {"seq": 1}, lambda: chat.delete_turn(1))
    yield Stop("SetHead", {"seq": last}, lambda: chat.set_head(last))

    yield Stop("SetFactsEnabled", {"enabled": True}, lambda: user.set_facts_enabled(True))
    added = yield Stop("AddFact", {"text": note}, lambda: user.add_fact(note))
    fact_id = getattr(added, "fact", added).id
    yield Stop(
        "UpdateFact", {"fact_id": fact_id, "text": "Moved."}, lambda: user.update_fact(fact_id, "Moved.")
    )
    yield Stop("ListFacts", {}, lambda: user.list_facts().page())
    yield Stop("DeleteFact", {"fact_id": fact_id}, lambda: user.delete_fact(fact_id))
    yield Stop("AddProjectMember", {}, lambda: project.add_member(user_id))
    yield Stop("ListProjectMembers", {}, lambda: project.list_members().page())
    yield Stop("PromoteFact", {"key": "k", "text": note}, lambda: project.promote_fact(user_id, "k", note))
    yield Stop("ListProjectFacts", {}, lambda: project.list_facts(user_id).page())
    yield Stop("DeleteProjectFact", {"key": "k"}, lambda: project.delete_fact(user_id, "k"))
    yield Stop("RemoveProjectMember", {}, lambda: project.remove_member(user_id))
    yield Stop("DeleteProject", {}, project.delete)

    moved = {"conversation": {"conversation_id": "moved", "head_seq": 100}, "last_seq": 100}
    records = [Record(conversation=moved), *(Record(turn=each) for each in shape.turns[:100])]
    for seq, record in enumerate(records[1:], 1):
        record.turn.MergeFrom(Turn(id=str(seq), seq=seq, parent_seq=seq - 1))
    yield Stop("ImportRecords of 100 turns", {"records": records}, lambda: user.import_records(records))
    yield Stop("Forget", {}, chat.forget)
