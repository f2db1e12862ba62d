"""ExportUser."""

from collections.abc import AsyncIterator

from turnkeep.v1.transfer_pb2 import ExportStart, ExportUserRequest, ExportUserResponse, Record
from turnkeep_server.errors import Aborted, NotFound
from turnkeep_server.memory.requests import owner_of
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.exports import Exports
from turnkeep_server.store.facts import UserFacts
from turnkeep_server.store.history import History
from turnkeep_server.store.ids import ConversationKey, Owner

_MESSAGE_BYTES = 1 << 20
_PAGE_TURNS = 1000
_ATTEMPTS = 5


class Exporting:
    def __init__(self, exports: Exports, history: History, facts: UserFacts) -> None:
        self._exports = exports
        self._history = history
        self._facts = facts

    async def export_user(
        self, caller: Caller, request: ExportUserRequest
    ) -> AsyncIterator[ExportUserResponse]:
        message, size = ExportUserResponse(), 0
        async for record in self._records(owner_of(caller, request)):
            record_size = record.ByteSize()
            if size and size + record_size > _MESSAGE_BYTES:
                yield message
                message, size = ExportUserResponse(), 0
            if record_size <= _MESSAGE_BYTES:
                message.records.append(record)
                size += record_size
                continue
            encoded = record.SerializeToString()
            for start in range(0, record_size, _MESSAGE_BYTES):
                end = start + _MESSAGE_BYTES
                yield ExportUserResponse(fragment=encoded[start:end], last_fragment=end >= record_size)
        yield message

    async def _records(self, owner: Owner) -> AsyncIterator[Record]:
        key_id = await self._exports.key_id(owner)
        stamp, facts, _ = await self._facts.all(owner)
        yield Record(start=ExportStart(user_id=owner.user_id, facts_enabled=stamp is not None))
        async for key in self._exports.conversations(owner):
            async for record in self._conversation(key):
                yield record
        # One that was added since may come from a turn that is not in the export. One that has gone may
        # have been erased.
        earlier = {fact.id for fact in facts}
        facts = (await self._facts.all(owner)).facts
        for fact in sorted(facts, key=lambda fact: (fact.created_at.ToMicroseconds(), fact.id)):
            if fact.id in earlier:
                yield Record(fact=fact)
        async for project_id in self._exports.memberships(owner):
            yield Record(membership=project_id)
        async for shared in self._exports.shared_facts(owner):
            yield Record(shared_fact=shared)
        if key_id not in (None, await self._exports.key_id(owner)):
            raise Aborted("the user was forgotten during the export; discard what came", "USER_FORGOTTEN")
        yield Record(end=True)

    async def _conversation(self, key: ConversationKey) -> AsyncIterator[Record]:
        for _ in range(_ATTEMPTS):
            try:
                record, epoch, pins = await self._exports.outline(key)
            except NotFound:
                return
            yield Record(conversation=record)
            sent = 0
            while sent < record.last_seq:
                limit = min(record.last_seq - sent, _PAGE_TURNS)
                try:
                    page = await self._history.turns(key, "all", after=sent, limit=limit)
                except NotFound:
                    break
                if page.epoch != epoch:
                    break
                for turn in page.turns:
                    turn.pinned = turn.seq in pins
                    yield Record(turn=turn)
                sent = page.turns[-1].seq
            else:
                return
            yield Record(retract=True)
        raise Aborted(
            "a conversation is edited faster than it can be exported; try again", "EXPORT_OVERTAKEN"
        )
