"""ImportRecords."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from turnkeep.v1.facts_pb2 import Fact
from turnkeep.v1.projects_pb2 import ProjectFact
from turnkeep.v1.transfer_pb2 import ConversationRecord, ImportRecordsRequest, ImportRecordsResponse, Record
from turnkeep.v1.turn_pb2 import Turn
from turnkeep_server.errors import AlreadyExists, FailedPrecondition, InvalidArgument, TurnkeepError
from turnkeep_server.memory.import_checks import check_fact, check_shared_fact, piece_of
from turnkeep_server.memory.requests import owner_of
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.appends import too_many_pins
from turnkeep_server.store.fact_imports import FactImports, Verdicts
from turnkeep_server.store.ids import ConversationKey, Owner, checked_id
from turnkeep_server.store.imports import Imports, Outcome, Piece

MAX_RECORDS = 10_000
_TURN_FIELD = re.compile(r"turns\[(\d+)\]")


@dataclass
class _Sorted:
    """A request's records by kind, each under its place in the request."""

    conversations: dict[int, tuple[ConversationRecord, list[Turn]]] = field(default_factory=dict)
    facts_enabled: bool = False
    facts: dict[int, Fact] = field(default_factory=dict)
    memberships: dict[int, str] = field(default_factory=dict)
    shared_facts: dict[str, dict[int, ProjectFact]] = field(default_factory=lambda: defaultdict(dict))
    verdicts: Verdicts = field(default_factory=dict)


class Importing:
    def __init__(self, imports: Imports, facts: FactImports) -> None:
        self._imports = imports
        self._facts = facts
        # Threads that count tokens at the same time mostly wait for each other, and crowd out live calls.
        self._encoding = asyncio.Lock()

    async def import_records(self, caller: Caller, request: ImportRecordsRequest) -> ImportRecordsResponse:
        owner, dry_run = owner_of(caller, request), request.dry_run
        given, response = _sort(request.records), ImportRecordsResponse()
        verdicts = given.verdicts
        if pieces := await self._pieces(owner, given):
            write = self._imports.check if dry_run else self._imports.store
            for index, outcome in zip(pieces, await write(owner, list(pieces.values())), strict=True):
                if outcome.outcome == "ok":
                    response.added_conversations += outcome.completed
                    response.added_turns += outcome.added
                    response.expired_turns += outcome.expired
                else:
                    verdicts[index + (outcome.at or 0)] = _refusal(outcome)
        if given.facts or given.facts_enabled:
            verdicts |= await self._facts.add_facts(owner, given.facts, dry_run)
        for index, project_id in given.memberships.items():
            verdicts[index] = await self._facts.add_membership(owner, project_id, dry_run)
        for project_id, shared in given.shared_facts.items():
            verdicts |= await self._facts.add_shared_facts(owner, project_id, shared, dry_run)
        for index, verdict in sorted(verdicts.items()):
            if isinstance(verdict, TurnkeepError):
                message = _TURN_FIELD.sub("turn", str(verdict))
                response.refusals.add(index=index, reason=verdict.reason, message=message)
            else:
                response.added_others += verdict
        return response

    async def _pieces(self, owner: Owner, given: _Sorted) -> dict[int, Piece]:
        pieces = {}
        seen: set[ConversationKey] = set()
        async with self._encoding:
            for index, (record, turns) in given.conversations.items():
                try:
                    piece = await piece_of(owner, record, turns)
                    if piece.key in seen:
                        raise InvalidArgument("conversation.conversation_id", "is in this request twice")
                except TurnkeepError as error:
                    turn = _TURN_FIELD.match(error.facts.get("field", ""))
                    given.verdicts[index + (int(turn[1]) + 1 if turn else 0)] = error
                else:
                    seen.add(piece.key)
                    pieces[index] = piece
                await asyncio.sleep(0)
        return pieces


def _sort(records: Sequence[Record]) -> _Sorted:
    if len(records) > MAX_RECORDS:
        raise InvalidArgument("records", f"has {len(records):,} records; the limit is {MAX_RECORDS:,}")
    given = _Sorted()
    turns: list[Turn] | None = None
    for index, record in enumerate(records):
        kind = record.WhichOneof("kind")
        if kind == "turn" and turns is not None:
            turns.append(record.turn)
            continue
        turns = None
        try:
            match kind:
                case "conversation":
                    turns = []
                    given.conversations[index] = record.conversation, turns
                case "start":
                    given.facts_enabled |= record.start.facts_enabled
                case "fact":
                    check_fact(record.fact)
                    given.facts[index] = record.fact
                case "membership":
                    given.memberships[index] = checked_id(record.membership, "membership")
                case "shared_fact":
                    check_shared_fact(record.shared_fact)
                    given.shared_facts[record.shared_fact.project_id][index] = record.shared_fact.fact
                case "turn":
                    raise InvalidArgument("turn", "must follow a conversation or one of its turns")
                case None | "retract":
                    raise InvalidArgument("record", "is of no kind that can be imported")
        except InvalidArgument as error:
            given.verdicts[index] = error
    return given


def _refusal(outcome: Outcome) -> TurnkeepError:
    differs, way_out = "CONVERSATION_DIFFERS", "give this one another id, or forget the stored one"
    match outcome.outcome:
        case "other_turn":
            return AlreadyExists(
                f"a stored conversation has this id and another turn here; {way_out}", differs
            )
        case "in_use":
            return AlreadyExists(
                f"a stored conversation has this id, and not only imports have written to it; {way_out}",
                differs,
            )
        case "expired":
            return FailedPrecondition(
                "this has been idle for longer than retention allows; leave it out, or raise the limit",
                "CONVERSATION_EXPIRED",
            )
        case "id_reused":
            return InvalidArgument("turn.id", "is also the id of an earlier turn")
        case "too_many_pins":
            return too_many_pins()
    return FailedPrecondition("the turns before these are not stored; import the conversation again", differs)
