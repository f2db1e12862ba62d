"""What imported records must look like. The limits are those of the RPCs that write the same things."""

import math
from collections.abc import Sequence

from google.protobuf.message import Message

from turnkeep.v1.facts_pb2 import Fact
from turnkeep.v1.transfer_pb2 import ConversationRecord, SharedFact
from turnkeep.v1.turn_pb2 import ROLE_USER, Part, Turn, TurnStatus
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.memory import conversations, notes
from turnkeep_server.memory.facts import FACT_KIB
from turnkeep_server.memory.intake import take_in
from turnkeep_server.memory.requests import checked_seq, checked_text
from turnkeep_server.memory.turn_checks import check_time
from turnkeep_server.records import TOMBSTONE
from turnkeep_server.store.appends import MAX_PINS, NewTurns, too_many_pins
from turnkeep_server.store.catalog import CHANGEABLE
from turnkeep_server.store.ids import ConversationKey, Owner, checked_id
from turnkeep_server.store.imports import Piece

# Leaves room to count on from there in 64 bits.
_MAX_COUNT = 2**53
_INTERRUPTED = Turn(status=TurnStatus.TURN_STATUS_INTERRUPTED).SerializeToString()


async def piece_of(owner: Owner, record: ConversationRecord, turns: Sequence[Turn]) -> Piece:
    """Uses up `turns`."""
    _check_conversation(record)
    first_seq = checked_seq(turns[0].seq, "turns[0].seq") if turns else 1
    if first_seq + len(turns) - 1 > record.last_seq:
        raise InvalidArgument("last_seq", f"is {record.last_seq:,}, but there are turns after that")
    parents, written, unusual = [], _written(record, turns), {}
    for index, turn in enumerate(turns):
        parent, status = turn.parent_seq, turn.status
        if turn.seq != first_seq + index:
            raise InvalidArgument(f"turns[{index}].seq", f"must be {first_seq + index:,}; is a turn missing?")
        if not 0 <= parent < first_seq + index:
            raise InvalidArgument(f"turns[{index}].parent_seq", "must be 0 or the seq of an earlier turn")
        if not turn.id:
            raise InvalidArgument(f"turns[{index}].id", "is empty; an import needs it to be safe to repeat")
        parents.append(parent)
        if status > TurnStatus.TURN_STATUS_COMPLETE:
            unusual[index] = status
            if status == TurnStatus.TURN_STATUS_DELETED:
                # A stand-in, so that its id is checked with the others.
                turn.CopyFrom(Turn(id=turn.id, role=ROLE_USER, parts=[Part(text="")]))
    new = await take_in(turns) if turns else NewTurns([], [], [], [], [], [], 0)
    if sum(new.pinned) > MAX_PINS:
        raise too_many_pins()
    for index, status in unusual.items():
        if status == TurnStatus.TURN_STATUS_DELETED:
            new.kinds[index], new.tokens[index] = TOMBSTONE, 0
        elif status == TurnStatus.TURN_STATUS_INTERRUPTED:
            # Of a field that is encoded twice, the last counts.
            new.bodies[index] += _INTERRUPTED
        else:
            raise InvalidArgument(f"turns[{index}].status", "must be complete, interrupted or deleted")
    key = ConversationKey(*owner, record.conversation.conversation_id)
    return Piece(key, record, first_seq, parents, written, new)


def _written(record: ConversationRecord, turns: Sequence[Turn]) -> list[float]:
    """Turns expire in order, so neither a tombstone nor an undated turn may count as newer than the next."""
    later = record.conversation.active_at.seconds or math.inf
    times = []
    for turn in reversed(turns):
        if turn.status == TurnStatus.TURN_STATUS_DELETED:
            times.append(-math.inf)
        else:
            times.append(later := turn.created_at.seconds or later)
    return times[::-1]


def check_fact(fact: Fact) -> None:
    checked_id(fact.id, "fact.id")
    checked_text(fact.text, "fact.text", FACT_KIB)
    if fact.HasField("source"):
        checked_id(fact.source.conversation_id, "fact.source.conversation_id")
        checked_seq(fact.source.seq, "fact.source.seq")
    _check_times(fact, "fact", "created_at", "updated_at")


def check_shared_fact(shared: SharedFact) -> None:
    checked_id(shared.project_id, "shared_fact.project_id")
    checked_id(shared.fact.key, "shared_fact.fact.key")
    checked_text(shared.fact.text, "shared_fact.fact.text", FACT_KIB)
    _check_times(shared.fact, "shared_fact.fact", "updated_at")


def _check_conversation(record: ConversationRecord) -> None:
    conversation, last_seq = record.conversation, record.last_seq
    checked_id(conversation.conversation_id, "conversation.conversation_id")
    if conversation.project_id:
        checked_id(conversation.project_id, "conversation.project_id")
    conversations._check(conversation, CHANGEABLE)
    _check_times(conversation, "conversation", "created_at", "active_at")
    _check_range(last_seq, "last_seq", 0, _MAX_COUNT)
    _check_range(conversation.version, "conversation.version", 0, _MAX_COUNT)
    _check_range(conversation.head_seq, "conversation.head_seq", 0, last_seq)
    for field in ("decisions", "summaries"):
        if (count := len(getattr(record, field))) > MAX_PINS:
            raise InvalidArgument(field, f"has {count:,} entries; the limit is {MAX_PINS}")
    for index, decision in enumerate(record.decisions):
        checked_id(decision.id, f"decisions[{index}].id")
        checked_text(decision.text, f"decisions[{index}].text", notes._DECISION_KIB)
        _check_range(decision.after_seq, f"decisions[{index}].after_seq", 0, last_seq)
        _check_times(decision, f"decisions[{index}]", "created_at")
    for index, summary in enumerate(record.summaries):
        # The server's own summary of turns that hold no text is empty.
        if summary.text:
            checked_text(summary.text, f"summaries[{index}].text", notes._SUMMARY_KIB)
        _check_range(summary.through_seq, f"summaries[{index}].through_seq", 1, last_seq)


def _check_range(value: int, field: str, low: int, high: int) -> None:
    if not low <= value <= high:
        raise InvalidArgument(field, f"is {value:,}; it must be from {low} to {high:,}")


def _check_times(message: Message, field: str, *names: str) -> None:
    for name in names:
        check_time(getattr(message, name), f"{field}.{name}")
